"""What a gripper is doing: whether it holds something, and whether its goal is done."""

import numpy as np

from superdex_ros.arrays import Array, largest
from superdex_ros.motion.base import Goal, Motion
from superdex_ros.motion.reference import GroupReference
from superdex_ros.motion.status import GoalStatus, Obstruction, blocked

_TOLERANCE = 0.03  # of the stroke. A thinner object cannot be told from none
_STILL, _STILL_NS = 0.005, 150_000_000  # fingers that keep within this share of the stroke for this long have stopped
_USUAL_STROKE = (1.0, 0.04)  # rad, m: for a joint that has no limits
_SQUEEZING = 0.05  # of the effort limit, in a gripper that is found closed on something


class Grip:
    """One gripper. Arrays are for its joints, and times are in ns on the loop's clock.

    A gripper that `is_slow` moves by itself, to goals that are sent to its driver. Its reference only follows it.
    """

    def __init__(self, reference: GroupReference) -> None:
        robot, dofs, jaws = reference.robot, reference.group.dofs, reference.group.jaws
        assert jaws
        self.reference, self.jaws = reference, jaws
        self.is_slow = bool(robot.mask(robot.on_action)[dofs].any())
        self.closing: Array | None = np.sign(np.subtract(jaws.closed, jaws.open)) if jaws.open else None
        stroke = abs(np.subtract(jaws.closed, jaws.open)) if jaws.open else (robot.upper - robot.lower)[dofs]
        self.stroke: Array = np.where(np.isfinite(stroke), stroke.clip(1e-9), robot.by_kind(_USUAL_STROKE)[dofs])
        self._tolerance = _TOLERANCE * self.stroke
        self.reset()

    def reset(self) -> None:
        """Forget what it has held, as after a reset of the simulation."""
        self.is_holding = False
        self.force = self.jaws.force or 0.0  # N. Zero leaves it to the controller or the driver
        self.target: Array = self.reference.position  # where the fingers are being driven
        self.is_at_force = False  # whether a servo has been stopped because it presses with `force`
        # For a slow gripper:
        self.request: Array | None = None  # the newest goal, until the driver has been told
        self.is_moving = False  # whether the driver is working on a goal
        self.failure = ""  # of its last goal

        self._is_short = self.is_settled = False
        self._still_at: Array = self.reference.position
        self._still_since_ns: int | None = None

    @property
    def effort_limit(self) -> Array:
        """The efforts at which the fingers press with `force`."""
        return np.multiply(self.jaws.levers, self.force or np.inf)

    def begin(self, motion: Motion, measured: Array) -> None:
        """Take the motion of a new input."""
        goal = motion.goal.position
        # A script that sends back the positions that it has read means to leave the grip alone. A policy's
        # small steps are another matter, since they must add up to an opening.
        is_echo = self.is_near(goal, measured) and not self._opens_to(goal, measured)
        if self.is_holding and is_echo and not motion.load:
            motion.goal = Goal(self.target)
        if motion.grip_force is not None:
            self.force = motion.grip_force
        if self.is_slow:
            self.request, self.failure = self.reference.setpoint.within_limits(motion.goal.position), ""

    def update(self, now_ns: int, motion: Motion, measured: Array) -> None:
        """Judge the fingers' position. Call it in each control step."""
        if not self.is_slow:
            aims_further = (self.is_holding or self.is_at_force) and motion.has_final_goal
            self.target = motion.goal.position if aims_further else self.reference.position
        was_short, self._is_short = self._is_short, self.is_short_of(self.target, measured)
        has_moved = largest(abs(measured - self._still_at) / self.stroke) > _STILL
        if self._still_since_ns is None or has_moved or self.is_moving or (self._is_short and not was_short):
            self._still_at, self._still_since_ns = measured, now_ns
        self.is_settled = now_ns - self._still_since_ns >= _STILL_NS
        self.is_holding = self._is_short and (self.is_holding or (self.is_settled and not self.failure))

    def is_short_of(self, target: Array, measured: Array) -> bool:
        """Whether the fingers would have to close further to get there. Any way is closing, where that is unknown."""
        left = abs(target - measured) if self.closing is None else (target - measured) * self.closing
        return largest(left / self._tolerance) > 1

    def is_near(self, position: Array, other: Array) -> bool:
        return largest(abs(position - other) / self._tolerance) <= 1

    def verdict(self, goal_id: int, motion: Motion, measured: Array) -> GoalStatus | None:
        """How a goal has ended, once the fingers have stopped. None also where only `Settling` can tell."""
        if self.request is not None or not self.is_settled:
            return None
        if self.is_holding or self.is_near(motion.goal.position, measured):
            return GoalStatus(goal_id, "reached")
        if not self.is_slow:
            return None
        obstruction = Obstruction("load", self.failure or "something is in the fingers' way")
        return blocked(goal_id, motion.shortfall(measured), motion.destination, obstruction)

    def restart(self, measured: Array, effort: Array) -> Array:
        """Where the reference must be when the loop starts, so that what is held is not dropped.

        A loop that has not run before can only tell that from the measured `effort`.
        """
        self.request, self.is_moving, self._still_since_ns = None, False, None
        if not self.is_slow and not self.is_holding and self._is_found_squeezing(measured, effort):
            self.target, self.is_holding = np.array(self.jaws.closed), True
            self.force = largest(abs(effort) / self.jaws.levers)
        self.is_holding = self._is_short = self.is_holding and self.is_short_of(self.target, measured)
        if not self.is_holding:
            self.target = measured
        # A servo that was stopped at its force must not be sent further.
        return self.reference.position if self.is_holding and self.is_at_force else self.target

    def _opens_to(self, goal: Array, measured: Array) -> bool:
        way = abs(goal - measured) if self.closing is None else (measured - goal) * self.closing
        return largest(way / self.stroke) > _STILL

    def _is_found_squeezing(self, measured: Array, effort: Array) -> bool:
        if self.closing is None or not self.is_short_of(np.array(self.jaws.closed), measured):
            return False
        limit = self.reference.robot.effort_limit[self.reference.dofs]
        return bool((effort * self.closing > _SQUEEZING * limit).all())
