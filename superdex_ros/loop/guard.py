"""The checks on the measured state. Each raises a `Fault`."""

import math

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp, finite, selector, within
from superdex_ros.goals.maker import describe_outside, distance_outside
from superdex_ros.loop.records import Fault
from superdex_ros.loop.state import State, source_timeouts_ns, wrench_sensors
from superdex_ros.model.robot import LIMIT_TOLERANCE, Robot
from superdex_ros.model.transform import TransformRT

_MOVING = (0.05, 0.01)  # rad/s, m/s: a joint this fast cannot keep the very same position
_STOPPING_S = 0.1  # after a stop a joint goes about as far as it would have in this time
_WAY_BACK = 0.005  # m that a tool outside the workspace may stray further
_LARGE = 1e9
# How far outside its limits a joint may start, in rad and m. Hand guiding can leave an FR3 0.16 rad outside.
_MAX_START_OUTSIDE = (0.2, 0.02)
_ENVELOPE_TOLERANCE = 0.05  # rad/s: near a limit the envelope is zero, and a measured velocity never is
_CALM_SPEED_SHARE = 0.4  # of the velocity limit


class StateGuard:
    """Judges the measured positions, velocities and wrenches."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._driven = np.isin(np.arange(robot.size), robot.driven)
        self._tolerance = robot.by_kind(LIMIT_TOLERANCE)
        self._moving = np.where(self._driven, robot.by_kind(_MOVING), np.inf)
        self._groups = [selector(robot.indices(names)) for names in robot.driver_joints.values()]
        timeouts = np.array(source_timeouts_ns(robot))
        self._frozen_after_ns = [max(timeouts[group].tolist()) for group in self._groups]
        # Inside this box every check on the motion passes, so most steps need only one comparison.
        lower, upper, speed = robot.lower, robot.upper, robot.velocity_limit
        if robot.speed_envelope:
            speed = _CALM_SPEED_SHARE * np.minimum(speed, robot.speed_envelope.top_speed)
            inner_lower, inner_upper = robot.speed_envelope.position_range(speed)
            lower, upper = np.maximum(lower, inner_lower), np.minimum(upper, inner_upper)
        self._calm_low, self._calm_high = self._bounds(lower, upper, speed)
        self.reset()

    def reset(self) -> None:
        self._last_seen = [(b"", 0)] * len(self._groups)  # each driver's state, and since when
        self._allowed_outside = math.inf
        self._past_limits = self._robot.by_kind(_MAX_START_OUTSIDE)  # how far each joint may be outside them

    def note_stall(self) -> None:
        """A state that stood still because none arrived was not frozen."""
        self._last_seen = [(b"", 0)] * len(self._groups)

    def check_wrenches(self, state: State) -> None:
        if state.wrenches.size and not finite(state.wrenches):
            source = wrench_sensors(self._robot)[int(np.isfinite(state.wrenches).all(axis=1).argmin())]
            raise Fault("state", f"the wrench of {source} is not finite")

    def check_start(self, motion: Array) -> None:
        """As `check_motion`, but a joint may be a little outside its limits."""
        self._check_limits(motion, self._robot.by_kind(_MAX_START_OUTSIDE))

    def allow_start_at(self, position: Array) -> None:
        """A joint that is outside its limits may come back from here, and go no further out."""
        outside = np.maximum(np.maximum(self._robot.lower - position, position - self._robot.upper), 0.0)
        self._past_limits = np.minimum(self._past_limits, outside + self._tolerance)

    def check_motion(self, motion: Array) -> None:
        """`motion` is positions and velocities, 2 x n."""
        if not within(self._calm_low, motion, self._calm_high):
            self._check_limits(motion, self._past_limits)
            self.allow_start_at(motion[0])

    def _bounds(self, lower: Array, upper: Array, speed: Array) -> tuple[Array, Array]:
        """For a motion. They bind only the driven joints, and exclude infinity for all."""
        low = np.where(self._driven, [lower, -speed], -np.inf).clip(-_LARGE)
        high = np.where(self._driven, [upper, speed], np.inf).clip(None, _LARGE)
        return low, high

    def _check_limits(self, motion: Array, past_limits: Array) -> None:
        robot = self._robot
        low, high = self._bounds(robot.lower - past_limits, robot.upper + past_limits, robot.velocity_limit)
        if not within(low, motion, high):
            raise self._describe(motion, low, high)
        if robot.speed_envelope:
            allowed = clamp(motion[1], *robot.speed_envelope.velocity_range(motion[0]))
            excess = abs(motion[1] - allowed) * self._driven
            if excess.max() > _ENVELOPE_TOLERANCE:
                joint = int(excess.argmax())
                raise Fault(
                    "limit",
                    f"the velocity of {robot.joint_names[joint]} is {abs(motion[1, joint]):.3g} rad/s; at "
                    f"{motion[0, joint]:.3f} rad the arm's speed envelope allows {abs(allowed[joint]):.3g} rad/s",
                )

    def _describe(self, motion: Array, low: Array, high: Array) -> Fault:
        robot = self._robot
        if not finite(motion):
            row, joint = np.argwhere(~np.isfinite(motion))[0].tolist()
            problem = f"of {robot.joint_names[joint]} is {motion[row, joint]}"
            if row == 0:
                return Fault("state", f"the position {problem}")
            remedy = "If the driver reports none, estimate it with state.velocity_from"
            return Fault("state", f"the velocity {problem}. {remedy}")
        row, joint = np.argwhere((motion < low) | (motion > high))[0].tolist()
        if row == 0:
            return Fault("limit", f"the position {robot.describe_range(joint, motion[0, joint])}")
        speed, unit = abs(motion[1, joint]), f"{robot.unit(joint)}/s"
        limit = f"its limit is {robot.velocity_limit[joint]:g} {unit}"
        return Fault("limit", f"the velocity of {robot.joint_names[joint]} is {speed:.3g} {unit}; {limit}")

    def check_alive(self, now_ns: int, motion: Array) -> None:
        """A broadcaster goes on repeating its last values, with fresh stamps, when the hardware has stopped."""
        for index, group in enumerate(self._groups):
            seen, (before, since_ns) = motion[:, group].tobytes(), self._last_seen[index]
            if seen != before:
                self._last_seen[index] = (seen, now_ns)
            elif now_ns - since_ns > self._frozen_after_ns[index]:
                for joint in np.arange(self._robot.size)[group][(abs(motion[1]) > self._moving)[group]]:
                    name, still = self._robot.joint_names[joint], (now_ns - since_ns) / 1e6
                    raise Fault(
                        "state", f"the state is frozen: {name} reports motion but has not moved for {still:.0f} ms"
                    )

    def check_room_to_stop(self, joints: Indices, position: Array, velocity: Array) -> None:
        """For joints that follow a pose, whose reference knows nothing of their limits."""
        robot = self._robot
        ahead = position + velocity * (_STOPPING_S + 1 / robot.settings.rates.goal)
        closing = ((ahead > robot.upper) & (velocity > self._moving / 5)) | (
            (ahead < robot.lower) & (velocity < -self._moving / 5)
        )
        for joint in joints[closing[joints]]:
            raise Fault("limit", f"the pose goal is driving {robot.joint_names[joint]} into its position limit")

    def check_workspace(self, root_from_tool: TransformRT) -> None:
        """A stop can leave the tool outside, with the driver holding it there. From there it may only come back."""
        if (box := self._robot.settings.limits.workspace) is None:
            return
        distance = distance_outside(box, root_from_tool.p)
        if distance > self._allowed_outside:
            raise Fault("limit", f"the tool is at {describe_outside(box, root_from_tool.p)}")
        self._allowed_outside = min(self._allowed_outside, distance + _WAY_BACK if distance else 0.0)
