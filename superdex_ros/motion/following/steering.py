"""Steering a setpoint after a target that moves. As in `Setpoint`, a velocity is a step: the distance in one period."""

import math

import numpy as np

from superdex_ros.arrays import Array, clamp, largest
from superdex_ros.motion.limits import Bound
from superdex_ros.motion.reference import GroupReference
from superdex_ros.motion.setpoint import braking_share

_CORRECTION_S = 0.06  # the time constant with which a small error is removed
_MOST_CORRECTION = 0.5  # of the error in one period, at a low control rate


class Steering:
    """Finds one group's next step within the limits for following."""

    def __init__(self, reference: GroupReference) -> None:
        self.jacobian: Array | None = None  # of the tool, if its own linear and angular limits apply
        self.is_at_top_speed = False  # whether the last step that was wanted was faster than is allowed
        self._reference, self._setpoint, self._dt = reference, reference.setpoint, reference.robot.dt
        self._gain = min(self._dt / _CORRECTION_S, _MOST_CORRECTION)
        self._correction: Array = np.zeros(len(reference.position))

    def correction(self, error: Array, *, is_last: bool = False) -> Array:
        """The step to add to a target's own, so as to close this displacement of the joints from it.

        It keeps to the gentle limits of a move, since a jump of the target is no part of its motion.
        If `is_last`, the target is at rest for good, and is met exactly.
        """
        setpoint = self._setpoint
        change = setpoint.share_change(error)
        so_far = max(float(self._correction.dot(error)), 0.0) / (float(error.dot(error)) or 1.0)
        share = min(1.0 if is_last else self._gain, braking_share(change), so_far + change)
        self._correction = share * error
        self._correction /= max(largest(abs(self._correction) / setpoint.max_step), 1.0)
        return self._correction

    def next_step(self, wanted: Array) -> Array:
        """The step that is nearest to `wanted`. It keeps its direction, except for a joint at the end of its range."""
        limits = self._reference.limits
        in_range = self._setpoint.within_room(wanted)
        excess = max(self._excess(in_range, limits.following_velocity) / self._dt, 1.0)
        self.is_at_top_speed = excess > 1 or (in_range is not wanted and not np.array_equal(in_range, wanted))
        return self._changed_toward(in_range / excess, limits.following_acceleration)

    def stop_position(self) -> Array:
        """About where steering for a step of zero would bring the joints to rest."""
        setpoint = self._setpoint
        periods = self._excess(setpoint.step, self._reference.limits.following_acceleration) / self._dt**2
        return setpoint.position + setpoint.step * (periods / 2)

    def braking_s(self) -> float:
        """How far the hardest stop would take the group, as the time that this takes at its present speed."""
        return self._excess(self._setpoint.step, self._reference.limits.stopping_acceleration) / self._dt / 2

    def short_of(self, step: Array, way: Array, overrun: float) -> Array:
        """The step, or a slower one from which the group can stop at most `overrun` past the displacement `way`.

        `overrun` is a length in joint space.
        """
        if not (length := math.hypot(*step.tolist())):
            return step
        bound = self._reference.limits.stopping_acceleration
        left = float(way.dot(step)) / length + overrun
        change = length * self._dt**2 / self._excess(step, bound)
        longest = left * braking_share(change / left) if left > 0 else 0.0
        return step if length <= longest else self._changed_toward(step * (longest / length), bound)

    def _changed_toward(self, wanted: Array, acceleration: Bound) -> Array:
        setpoint, change = self._setpoint, wanted - self._setpoint.step
        periods = self._excess(change, acceleration) / self._dt**2
        step = wanted if periods <= 1 else setpoint.step + change / periods
        if (in_range := setpoint.within_room(step)) is step:
            return step
        most = acceleration.joints[self._reference.dofs] * self._dt**2
        return clamp(in_range, setpoint.step - most, setpoint.step + most)

    def _excess(self, change: Array, bound: Bound) -> float:
        """How many times the bound this change of the joints is, for the part that is furthest past it."""
        excess = largest(abs(change) / bound.joints[self._reference.dofs])
        if self.jacobian is None or (math.isinf(bound.linear) and math.isinf(bound.angular)):
            return excess
        twist = self.jacobian.dot(change).tolist()
        return max(excess, math.hypot(*twist[:3]) / bound.linear, math.hypot(*twist[3:]) / bound.angular)
