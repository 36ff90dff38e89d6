"""A speed limit that shrinks toward the ends of a joint's range, as a Franka's firmware enforces it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array, clamp

_DIRECTIONS = np.array([-1.0, 1.0]).reshape(2, 1, 1)


class SpeedCurve(NamedTuple):
    """At a distance x from an end of the range, the speed toward it may be sqrt(2 deceleration x) - offset."""

    lower: float  # rad
    upper: float  # rad
    deceleration: float  # rad/s^2
    offset: float  # rad/s
    top_speed: float  # rad/s


_UNLIMITED = SpeedCurve(-np.inf, np.inf, 1.0, 0.0, np.inf)


class SpeedEnvelope:
    """The speed limits of all DOFs. Where a joint has several curves, the lowest one counts."""

    def __init__(self, size: int, curves: Mapping[int, Sequence[SpeedCurve]]) -> None:
        """`curves` is by DOF. A DOF that is left out has no limit."""
        self.curves = curves
        table = np.tile(_UNLIMITED, (max(map(len, curves.values())), size, 1))
        for dof, own in curves.items():
            table[: len(own), dof] = own
        lower, upper, self._deceleration, self._offset, top_speed = np.moveaxis(table, 2, 0)
        self._ends = np.array([lower, upper])
        self.top_speed: Array = top_speed.min(axis=0)

    def of(self, dofs: Sequence[int]) -> "SpeedEnvelope | None":
        """The envelope of these DOFs alone, in this order. None if none of them has a limit."""
        curves = {index: self.curves[dof] for index, dof in enumerate(dofs) if dof in self.curves}
        return SpeedEnvelope(len(dofs), curves) if curves else None

    def velocity_range(self, position: Array) -> tuple[Array, Array]:
        """The lowest and the highest velocity that each joint may have at this position, in rad/s."""
        distance = np.maximum(_DIRECTIONS * (self._ends - position), 0.0)
        speeds = (np.sqrt(2 * self._deceleration * distance) - self._offset).min(axis=1)
        down, up = clamp(speeds, 0.0, self.top_speed)
        return -down, up

    def position_range(self, speed: Array | float) -> tuple[Array, Array]:
        """The lowest and the highest position at which each joint's curves allow this speed, in rad."""
        distance = (speed + self._offset) ** 2 / (2 * self._deceleration)
        lower, upper = self._ends - _DIRECTIONS * distance
        return lower.max(axis=0), upper.min(axis=0)
