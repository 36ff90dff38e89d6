"""An ONNX network with one observation in and one action out, and any recurrent state between calls."""

from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.settings.onnx_file import open_onnx

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class Network:
    """An input `x_in` with an output `x_out` is recurrent state, as mjlab and Isaac Lab name it."""

    def __init__(self, path: Path) -> None:
        self._session = open_onnx(path)
        inputs = {one.name: one for one in self._session.get_inputs()}
        outputs = {one.name: one for one in self._session.get_outputs()}
        self._recurrent = {
            name: f"{name[:-3]}_out" for name in inputs if name.endswith("_in") and f"{name[:-3]}_out" in outputs
        }
        observed = [one for name, one in inputs.items() if name not in self._recurrent]
        if len(observed) != 1 or any(one.type not in _TYPES for one in inputs.values()):
            listed = ", ".join(f"{one.name} ({one.type})" for one in inputs.values())
            raise InputError(f"{path}: expected one float observation and any x_in states, but its inputs are {listed}")
        self._input = observed[0].name
        acting = [name for name in outputs if name not in self._recurrent.values()]
        self._output = "actions" if "actions" in acting else acting[0]
        # A dimension with no fixed size is the batch.
        self._blank: dict[str, Any] = {
            name: np.zeros([size if isinstance(size, int) else 1 for size in one.shape], _TYPES[one.type])
            for name, one in inputs.items()
        }
        self.observation_width = int(self._blank[self._input].size)
        self.reset()
        self.action_width = len(self.act(np.zeros(self.observation_width)))
        self.reset()

    def reset(self) -> None:
        self._feed = dict(self._blank)

    def act(self, observation: Array) -> Array:
        blank = self._blank[self._input]
        self._feed[self._input] = observation.astype(blank.dtype).reshape(blank.shape)
        action, *states = self._session.run([self._output, *self._recurrent.values()], self._feed)
        self._feed.update(zip(self._recurrent, states, strict=True))
        return np.asarray(action, dtype=np.float64).ravel()
