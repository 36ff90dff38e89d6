"""WRIST_WRENCH: what the surroundings exert on a link, in that link's frame."""

import math
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.components.base import BuiltinSensor
from superdex_ros.components.params import Ceiling, Params


@dataclass
class WristWrenchParams(Params):
    # Without it the tool's weight and the sensor's offset would read as a push from the first step.
    zero_on_reset: bool = True
    cutoff: Ceiling = math.inf  # Hz


@dataclass
class WristWrenchObsv:
    wrench: Array  # force in N, then torque in N m about the link's origin
    dt: float  # s


class WristWrench(BuiltinSensor[WristWrenchParams]):
    """The force in N and the torque in N m that the surroundings exert, in the link's frame."""

    Params = WristWrenchParams

    def reset(self) -> None:
        self._zero: Array | None = None
        self._signal = np.zeros(6)

    def compute_signal(self, obsv: WristWrenchObsv) -> Array:
        if self._zero is None:
            self._zero = np.array(obsv.wrench) if self.params.zero_on_reset else np.zeros(6)
        kept = math.exp(-2 * math.pi * self.params.cutoff * obsv.dt)
        self._signal = kept * self._signal + (1 - kept) * (obsv.wrench - self._zero)
        return self._signal.copy()
