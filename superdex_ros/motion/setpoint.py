"""A joint position that moves within its limits, one control period at a time.

Velocities are kept as *steps*, the distance covered in one period, and accelerations as changes of step.
"""

import math

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp, largest, within
from superdex_ros.model.robot import RobotModel
from superdex_ros.motion.limits import MotionLimits

_FAR = 1e9  # stands in for an unlimited joint's limit
_TINY = 1e-100
_NEGLIGIBLE = 1e-9  # rad or m
# Of the arm's speed envelope. The rest is for the arm, which runs ahead of a reference that is braking.
_ENVELOPE_SHARE = 0.6
_ROOM_PERIODS = 5  # for which the room is kept, while no joint could use it up in that time
_CLEAR_SPEED = 1.5  # times the top speed: a joint that could go this fast is clear of its limits


def braking_share(change: float) -> float:
    """The largest share of a distance to cover in this period, if that share can shrink by `change` in each.

    In units of `change`, a step of m + f (m whole, 0 <= f < 1) and the braking steps after it cover
    m (m + 1) / 2 + (m + 1) f.
    """
    count = math.floor(math.sqrt(2 / change + 0.25) + 0.5)  # m + 1
    return 1 / count + (count - 1) * change / 2


class Setpoint:
    """The position of some joints, in rad or m. It obeys their speed and acceleration limits and their range."""

    def __init__(self, robot: RobotModel, dofs: Indices, limits: MotionLimits) -> None:
        self.lower = np.maximum(robot.reachable_lower[dofs], -_FAR)
        self.upper = np.minimum(robot.reachable_upper[dofs], _FAR)
        self.position = robot.home[dofs]
        self.step: Array = np.zeros(len(dofs))
        self._dofs, self._dt = dofs, robot.dt
        self._envelope = robot.speed_envelope.of(dofs.tolist()) if robot.speed_envelope else None
        self.max_change: Array = np.zeros(len(dofs))
        self._room: tuple[Array, Array] | None = None  # the longest steps down and up
        self._room_periods_left = 1
        self.set_limits(limits)

    @property
    def is_at_rest(self) -> bool:
        return not np.count_nonzero(self.step)

    def set_limits(self, limits: MotionLimits, *, is_following: bool = False) -> None:
        """Use these limits from now on. Joints that are moving keep the braking that they may be counting on.

        If `is_following`, it will be given steps within the limits for following. It still plans its stops, and so
        keeps its distance from the ends of its range, by the gentle limits of a move.
        """
        self.max_step = limits.velocity.joints[self._dofs] * self._dt
        max_change = limits.acceleration.joints[self._dofs] * self._dt**2
        self.max_change = max_change if self.is_at_rest else np.maximum(max_change, self.max_change)
        top_step, self.top_change = self.max_step, self.max_change  # the most that it will be given
        if is_following:
            top_step = limits.following_velocity.joints[self._dofs] * self._dt
            self.top_change = np.maximum(
                limits.following_acceleration.joints[self._dofs] * self._dt**2, self.max_change
            )
        fast = _CLEAR_SPEED * np.maximum(top_step, abs(self.step))
        braking = fast * fast / (2 * self.max_change) + fast
        self._clear_lower, self._clear_upper = self.lower + braking, self.upper - braking
        if self._envelope:
            lower, upper = self._envelope.position_range(fast / self._dt / _ENVELOPE_SHARE)
            self._clear_lower = np.maximum(self._clear_lower, lower)
            self._clear_upper = np.minimum(self._clear_upper, upper)
        self._find_room()

    def jump(self, position: Array, velocity: Array | None = None) -> None:
        """Be there at once: at rest, or as near to this velocity as its limit allows."""
        self.position = position
        if velocity is None:
            self.step = np.zeros(len(position))
        else:
            self.step = clamp(velocity * self._dt, -self.max_step, self.max_step)
        self._find_room()

    def take(self, step: Array) -> None:
        """Move by a step that is within the limits."""
        self.step = step
        self.position = self.position + step
        self._room_periods_left -= 1
        if not self._room_periods_left:
            self._find_room()

    def within_limits(self, position: Array) -> Array:
        """The nearest position in range. A joint that is just past a limit may stay there, and go no further."""
        return clamp(position, np.minimum(self.lower, self.position), np.maximum(self.upper, self.position))

    def room(self, way: Array) -> Array | None:
        """The longest step that each joint's range allows in the direction of `way`. None if all are clear of it."""
        return None if self._room is None else np.where(way < 0, *self._room)

    def within_room(self, step: Array) -> Array:
        """The step, shortened for each joint that could not stop in range after it."""
        return step if self._room is None else clamp(step, -self._room[0], self._room[1])

    def share_within_room(self, step: Array) -> float:
        """The largest share of this step, up to 1, after which every joint can stop in range."""
        room = self.room(step)
        return 1.0 if room is None else 1 / max(largest(abs(step) / (room + _NEGLIGIBLE)), 1.0)

    def top_share(self, way: Array, room_share: float = 1.0) -> float:
        """The largest share of this displacement that the joints may cover in one period."""
        room = self.room(way)
        longest = self.max_step if room is None else clamp(room * room_share, _TINY, self.max_step)
        return 1 / max(largest(abs(way) / longest), _TINY)

    def share_change(self, way: Array) -> float:
        """By how much the share of this displacement that is covered in one period may change from the last."""
        return 1 / max(largest(abs(way) / self.max_change), _TINY)

    def present_share(self, way: Array) -> float:
        """The share of this displacement that the last step would cover. Zero if it leads away."""
        return max(float(self.step.dot(way)), 0.0) / max(float(way.dot(way)), _TINY)

    def fastest_steps(self, way: Array) -> Array:
        """For each joint alone, the longest step along this displacement from which it can stop at the end."""
        return np.copysign(self._braking_steps(np.minimum(abs(way), _FAR)), way)

    def nearest_step(self, wanted: Array) -> Array:
        """The next step, as near to `wanted` as the limits allow. All joints change speed in proportion."""
        change = wanted - self.step
        periods = largest(abs(change) / self.max_change)
        return self._braked_for_limits(wanted if periods <= 1 else self.step + change / periods)

    def step_toward(self, wanted: Array) -> Array:
        """As `nearest_step`, for slowing a motion that follows its sender, and so may change its speed more quickly."""
        change = wanted - self.step
        return self.step + change / max(largest(abs(change) / self.top_change), 1.0)

    def braking_step(self) -> Array:
        """The next step of the quickest stop along the joints' present direction."""
        return self._braked_for_limits(self.step * (1 - 1 / max(largest(abs(self.step) / self.max_change), 1.0)))

    def stop_position(self, step: Array | None = None) -> Array:
        """Where braking would end: from here, or after one more step."""
        position = self.position if step is None else self.position + step
        step = self.step if step is None else step
        periods = max(largest(abs(step) / self.max_change), 1.0)
        whole = math.floor(periods)
        return position + step * (whole - whole * (whole + 1) / (2 * periods))

    def _braked_for_limits(self, step: Array) -> Array:
        """The step, except that a joint which is closing on the end of its range brakes, whatever the others do."""
        if self._room is None:
            return step
        return clamp(self.within_room(step), self.step - self.max_change, self.step + self.max_change)

    def _find_room(self) -> None:
        """Find the longest steps down and up from which each joint can stop in range, within the speed envelope."""
        self._room, self._room_periods_left = None, _ROOM_PERIODS
        if within(self._clear_lower, self.position, self._clear_upper):
            return
        down, up = self._braking_steps(np.maximum([self.position - self.lower, self.upper - self.position], 0.0))
        if self._envelope:
            low, high = self._envelope.velocity_range(self.position)
            down = np.minimum(down, -low * (_ENVELOPE_SHARE * self._dt))
            up = np.minimum(up, high * (_ENVELOPE_SHARE * self._dt))
        self._room = (down, up)
        # Within those periods a joint can speed up, and its room can shrink, each by at most its acceleration.
        slack = 2 * _ROOM_PERIODS * self.top_change
        if not within(slack - down, self.step, up - slack):
            self._room_periods_left = 1

    def _braking_steps(self, distance: Array) -> Array:
        """`braking_share` times the distance, for each joint."""
        count = np.floor(np.sqrt(2.0 * distance / self.max_change + 0.25) + 0.5)
        steps: Array = distance / count + (count - 1.0) * (0.5 * self.max_change)
        return steps
