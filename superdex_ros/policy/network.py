"""An ONNX network: observations in, an action or a chunk out, and any recurrent state between calls."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from superdex_ros.errors import InputError
from superdex_ros.policy.model import Model
from superdex_ros.policy.observations import ImageTerm, Observed, Term
from superdex_ros.settings.onnx_file import open_onnx

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}


class Network(Model):
    """An input `x_in` with an output `x_out` is recurrent state, as mjlab and Isaac Lab name it.

    Of several other inputs, each takes the observation of its name, and one may take the rest, joined.
    """

    def __init__(self, path: Path, terms: Sequence[Term], action_width: int) -> None:
        self.name, self._session = path.name, open_onnx(path)
        inputs = {one.name: one for one in self._session.get_inputs()}
        outputs = {one.name: one for one in self._session.get_outputs()}
        self._recurrent = {
            name: f"{name[:-3]}_out" for name in inputs if name.endswith("_in") and f"{name[:-3]}_out" in outputs
        }
        if odd := [f"{one.name} ({one.type})" for one in inputs.values() if one.type not in _TYPES]:
            raise InputError(f"{path}: its inputs must be float or uint8, and it has {odd[0]}", "policy.file")
        acting = [name for name in outputs if name not in self._recurrent.values()]
        self._output = "actions" if "actions" in acting else acting[0]
        # A dimension with no fixed size is the batch.
        self._blank: dict[str, NDArray[Any]] = {
            name: np.zeros([size if isinstance(size, int) else 1 for size in one.shape], _TYPES[one.type])
            for name, one in inputs.items()
        }
        self._terms = _terms_by_input([name for name in inputs if name not in self._recurrent], terms)
        for name, own in self._terms.items():
            _check_size(name, self._blank[name].shape, own)
        shape = self._session.run([self._output], self._blank)[0].shape
        self.gives_chunks = math.prod(shape) != action_width
        if self.gives_chunks and (shape[-1:] != (action_width,) or math.prod(shape[:-2]) != 1):
            given = math.prod(shape) if math.prod(shape[:-1]) == 1 else f"the shape {shape}"
            raise InputError(f"these take {action_width} values, and the network gives {given}", "actions.parts")
        self.reset()

    def reset(self) -> None:
        self._feed = dict(self._blank)

    def infer(self, observed: Observed, prompt: str | None) -> Any:
        for name, terms in self._terms.items():
            blank = self._blank[name]
            if isinstance(terms[0], ImageTerm):
                values = _as_image_input(observed[terms[0].name], blank)
            else:
                values = np.concatenate([observed[term.name] for term in terms])
            self._feed[name] = values.astype(blank.dtype).reshape(blank.shape)
        actions, *states = self._session.run([self._output, *self._recurrent.values()], self._feed)
        self._feed.update(zip(self._recurrent, states, strict=True))
        return actions if self.gives_chunks else actions.ravel()


def _terms_by_input(inputs: Sequence[str], terms: Sequence[Term]) -> dict[str, list[Term]]:
    named = {term.name: [term] for term in terms if term.name in inputs and len(inputs) > 1}
    free, rest = [name for name in inputs if name not in named], [term for term in terms if term.name not in named]
    joins_an_image = len(rest) > 1 and any(isinstance(term, ImageTerm) for term in rest)
    if len(free) != bool(rest) or joins_an_image:
        problem = f"the network's inputs are {', '.join(inputs)}, and these are {', '.join(one.name for one in terms)}"
        remedy = "Name each after its input. One input may take all the rest, except images"
        raise InputError(f"{problem}. {remedy}", "policy.observations")
    return named | dict.fromkeys(free, rest)


def _check_size(name: str, shape: tuple[int, ...], terms: Sequence[Term]) -> None:
    first, sizes = terms[0], [math.prod(term.shape) for term in terms]
    if isinstance(first, ImageTerm):
        height, width, _ = first.shape[-3:]
        if shape[-3:] not in ((height, width, 3), (3, height, width)) or math.prod(shape) != sizes[0]:
            raise InputError(f"it has the shape {first.shape}, and the network's input {name} has {shape}", first.key)
    elif sum(sizes) != math.prod(shape):
        listed = ", ".join(f"{term.name} {size}" for term, size in zip(terms, sizes, strict=True))
        problem = f"these give {sum(sizes)} values ({listed}), and the network takes {math.prod(shape)}"
        raise InputError(problem, "policy.observations")


def _as_image_input(pixels: NDArray[Any], blank: NDArray[Any]) -> NDArray[Any]:
    """The picture with its channels where the input has them, and from 0 to 1 unless that is uint8."""
    if blank.shape[-3:] != pixels.shape[-3:]:
        pixels = np.moveaxis(pixels, -1, -3)
    return pixels if blank.dtype == np.uint8 else pixels / np.float32(255)
