"""The spring on the tool that the compliant laws share, and the wrench goal that acts through it."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.components.params import Error, Params
from superdex_ros.model.wrench import LEVER
from superdex_ros.settings.parse import NOT_NEGATIVE
from superdex_ros.settings.values import Positive

PerAxis = Annotated[float | tuple[float, ...], NOT_NEGATIVE]  # one value, or x, y and z in world axes

_SEEK_RANGE = 0.05  # m that a force may take the tool toward a surface, beyond where it would on the spring alone
_SEEK_PER_FORCE = 0.01  # m/N, so that a small force takes it only a little way
_LEAST_RATE = (10.0, 2.0)  # N/s, N m/s
_RELEASE_FACTOR = 2.0  # a wrench goes this much faster than it comes


@dataclass
class SpringParams(Params):
    stiffness: PerAxis = (1000.0, 1000.0, 1000.0)  # N/m
    rotational_stiffness: PerAxis = (50.0, 50.0, 50.0)  # N m/rad
    max_force: Positive = 60.0  # N
    max_torque: Positive = 8.0  # N m

    def stiffnesses(self) -> Array:
        """For all six axes. Raises `Error` for a list that does not have three values."""
        if {np.size(self.stiffness), np.size(self.rotational_stiffness)} - {1, 3}:
            raise Error("stiffness and rotational_stiffness each take one value, or three for x, y and z")
        stiffnesses = np.empty(6)
        stiffnesses[:3], stiffnesses[3:] = self.stiffness, self.rotational_stiffness
        return stiffnesses

    def capped(self, wrench: Array) -> Array:
        """The wrench, with its force and its torque each shortened to its maximum."""
        values = wrench.tolist()
        force, torque = math.hypot(*values[:3]) / self.max_force, math.hypot(*values[3:]) / self.max_torque
        if force <= 1 and torque <= 1:
            return wrench
        capped: Array = wrench / np.repeat([max(force, 1.0), max(torque, 1.0)], 3)
        return capped


class ToolSpring:
    """Along a wrench goal's direction the spring gives way to that goal, so the force does not depend on the pose.

    It does so by a preload that changes slowly, which is the same as moving the spring's far end.
    """

    def __init__(self, seek_speed: float) -> None:
        """`seek_speed` is that at which a force takes the tool toward a surface, in m/s."""
        self._seek_speeds = (seek_speed, seek_speed / LEVER)
        self._preload = np.zeros(6)

    def wrench(
        self, params: SpringParams, stiffness: Array, error: Array, twist: Array, goal: Array | None, dt: float
    ) -> Array:
        """What the tool should exert while it is `error` away from a reference that moves at `twist`."""
        pull = stiffness * error
        if goal is None and not self._preload.any():
            return params.capped(pull)
        wanted = np.zeros(6) if goal is None else goal.copy()
        if goal is not None and (force := math.hypot(*goal[:3].tolist())):
            direction = goal[:3] / force
            most = stiffness[:3].dot(direction**2) * min(_SEEK_RANGE, _SEEK_PER_FORCE * force)
            along = float(direction.dot(pull[:3]))
            wanted[:3] -= direction * min(max(along, -most), most)
            if abs(along) < most:  # what the reference does along the force must not show in it
                self._preload[:3] -= stiffness[:3] * along_force(twist, goal)[:3] * dt

        for axes, speed, least_rate in zip((slice(0, 3), slice(3, 6)), self._seek_speeds, _LEAST_RATE, strict=True):
            change = wanted[axes] - self._preload[axes]
            if size := math.hypot(*change.tolist()):
                rate = max(stiffness[axes].dot((change / size) ** 2) * speed, least_rate)
                most = rate * dt * (_RELEASE_FACTOR if goal is None else 1.0)
                self._preload[axes] = wanted[axes] if size <= most else self._preload[axes] + change * (most / size)
        return params.capped(pull + self._preload)


def along_force(twist: Array, wrench: Array | None) -> Array:
    """The part of a twist that is a translation along this wrench's force."""
    part = np.zeros(6)
    if wrench is not None and (squared := wrench[:3].dot(wrench[:3])):
        part[:3] = wrench[:3] * (wrench[:3].dot(twist[:3]) / squared)
    return part
