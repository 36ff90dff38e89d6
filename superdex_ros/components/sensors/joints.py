"""JOINT_ENCODER and VELOCITY_ESTIMATOR. Each gives a value for every DOF."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.components.base import BuiltinSensor
from superdex_ros.components.params import Gains, Params, empty, sized
from superdex_ros.settings.parse import NOT_NEGATIVE
from superdex_ros.settings.values import Positive


@dataclass
class JointSensorObsv:
    dof_positions: Array
    dt: float = 0.0  # s


@dataclass
class JointEncoderParams(Params):
    """An encoder's errors, in rad or m. Each may be left out."""

    bias: Array = empty()  # reading - true position
    resolution: Gains = empty()  # 0 is exact
    noise: Gains = empty()  # standard deviation
    seed: Annotated[int, NOT_NEGATIVE] = 0


class JointEncoder(BuiltinSensor[JointEncoderParams]):
    """Joint positions with bias, noise and a resolution. On a link it alters that link's joint only."""

    Params = JointEncoderParams

    def reset(self) -> None:
        self._random = np.random.default_rng(self.params.seed)

    def compute_signal(self, obsv: JointSensorObsv) -> Array:
        params, size = self.params, len(obsv.dof_positions)
        reading = np.array(obsv.dof_positions, dtype=np.float64)
        if len(params.bias):
            reading += sized(params.bias, size, "bias")
        if len(params.noise):
            reading += sized(params.noise, size, "noise") * self._random.standard_normal(size)
        if len(params.resolution):
            step = sized(params.resolution, size, "resolution")
            coarse = step > 0
            reading[coarse] = np.round(reading[coarse] / step[coarse]) * step[coarse]
        if self.actor and self.actor.dof is not None:
            return np.where(np.arange(size) == self.actor.dof, reading, obsv.dof_positions)
        return reading


@dataclass
class VelocityEstimatorParams(Params):
    cutoff: Positive = 50.0  # Hz


class VelocityEstimator(BuiltinSensor[VelocityEstimatorParams]):
    """A finite difference through a first-order low-pass filter. It starts from rest."""

    Params = VelocityEstimatorParams

    def reset(self) -> None:
        self._previous: Array | None = None
        self._velocity = np.zeros(0)

    def compute_signal(self, obsv: JointSensorObsv) -> Array:
        position = np.array(obsv.dof_positions, dtype=np.float64)
        if self._previous is None:
            self._velocity = np.zeros(len(position))
        else:
            kept = math.exp(-2 * math.pi * self.params.cutoff * obsv.dt)
            self._velocity = kept * self._velocity + (1 - kept) * (position - self._previous) / obsv.dt
        self._previous = position
        return self._velocity.copy()
