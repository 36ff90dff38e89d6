"""The checks on the measured state. Each raises a `Fault`."""

import numpy as np

from superdex_ros.arrays import Array, Indices, finite, within
from superdex_ros.goals.maker import describe_outside, inside
from superdex_ros.loop.records import Fault
from superdex_ros.loop.state import NEVER, State, source_timeouts_ns, wrench_sensors
from superdex_ros.model.robot import LIMIT_TOLERANCE, Robot
from superdex_ros.model.transform import TransformRT

DEFAULT_TRACKING_ERROR = (0.2, 0.05)  # rad, m
_MOVING = (0.05, 0.01)  # rad/s, m/s: a joint this fast cannot keep the very same position
_LARGE = 1e9


class StateGuard:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._timeouts = source_timeouts_ns(robot)
        self._sources = [robot.settings.prefix + name for name in robot.joint_names] + wrench_sensors(robot)
        driven = np.isin(np.arange(robot.size), robot.driven)
        tolerance = robot.by_kind(LIMIT_TOLERANCE)
        low = np.where(driven, [robot.lower - tolerance, -robot.velocity_limit], -np.inf).clip(-_LARGE)
        high = np.where(driven, [robot.upper + tolerance, robot.velocity_limit], np.inf).clip(None, _LARGE)
        self._low, self._high = low, high
        self._moving = np.where(driven, robot.by_kind(_MOVING), np.inf)
        self._frozen_after_ns = max(self._timeouts[joint] for joint in robot.driven)
        self.reset()

    def reset(self) -> None:
        self._last_seen, self._changed_ns = b"", 0

    def check_fresh(self, now_ns: int, state: State) -> None:
        age_ns = now_ns - state.received_ns
        if age_ns > self._timeouts[state.oldest]:
            source, limit = self._sources[state.oldest], self._timeouts[state.oldest] / 1e6
            if state.received_ns == NEVER:
                raise Fault("stale", f"no state has arrived for {source}")
            raise Fault("stale", f"the state of {source} is {age_ns / 1e6:.0f} ms old; the limit is {limit:.0f} ms")
        if state.wrenches.size and not finite(state.wrenches):
            source = self._sources[self._robot.size + int(np.isfinite(state.wrenches).all(axis=1).argmin())]
            raise Fault("state", f"the wrench of {source} is not finite")

    def check_motion(self, motion: Array) -> None:
        """`motion` is positions and velocities, 2 x n."""
        if within(self._low, motion, self._high):
            return
        robot = self._robot
        for row, joint in np.argwhere(~np.isfinite(motion)).tolist():
            remedy = ". If the driver reports none, estimate it with state.velocity_from" * row
            what = ("position", "velocity")[row]
            raise Fault("state", f"the {what} of {robot.joint_names[joint]} is {motion[row, joint]}{remedy}")
        row, joint = np.argwhere((motion < self._low) | (motion > self._high))[0].tolist()
        if row == 0:
            raise Fault("limit", f"the position {robot.describe_range(joint, motion[0, joint])}")
        speed, unit = abs(motion[1, joint]), f"{robot.unit(joint)}/s"
        limit = f"its limit is {robot.velocity_limit[joint]:g} {unit}"
        raise Fault("limit", f"the velocity of {robot.joint_names[joint]} is {speed:.3g} {unit}; {limit}")

    def check_alive(self, now_ns: int, motion: Array) -> None:
        """A broadcaster goes on repeating its last values, with fresh stamps, when the hardware has stopped."""
        seen = motion.tobytes()
        if seen != self._last_seen:
            self._last_seen, self._changed_ns = seen, now_ns
        elif now_ns - self._changed_ns > self._frozen_after_ns:
            for joint in np.flatnonzero(abs(motion[1]) > self._moving):
                name, still = self._robot.joint_names[joint], (now_ns - self._changed_ns) / 1e6
                raise Fault("state", f"the state is frozen: {name} reports motion but has not moved for {still:.0f} ms")

    def check_workspace(self, root_from_tool: TransformRT) -> None:
        box = self._robot.settings.limits.workspace
        if box and not inside(box, root_from_tool.p):
            raise Fault("limit", f"the tool is at {describe_outside(box, root_from_tool.p)}")


class TrackingGuard:
    """An error past its limit is a fault once it has lasted `tracking_time`, and at once at twice the limit."""

    def __init__(self, robot: Robot, tracked: Indices, allowed: Array) -> None:
        """`allowed` is the default limit for each joint."""
        self._robot, self._limits = robot, robot.settings.limits
        limit = robot.per_joint(self._limits.tracking_error, "limits.tracking_error", allowed)
        self.joint_limit = np.where(np.isin(np.arange(robot.size), tracked), limit, np.inf)
        self._any_joint = bool(len(tracked))
        self._patience_ns = round(self._limits.tracking_time * 1e9)
        self.reset()

    def reset(self) -> None:
        self._since_ns: int | None = None

    def check(
        self, now_ns: int, position: Array, aim: Array, tool: TransformRT | None, pose: TransformRT | None
    ) -> None:
        """`tool` and `pose` are the measured and the reference pose, where a controller follows one."""
        limits = self._limits
        distance, angle = tool.distance_to(pose) if tool is not None and pose is not None else (0.0, 0.0)
        joints_keep_up = not self._any_joint or b"\1" not in (abs(aim - position) > self.joint_limit).tobytes()
        if joints_keep_up and distance <= limits.tracking_distance and angle <= limits.tracking_angle:
            self._since_ns = None
            return
        error = abs(aim - position)
        joint = int((error / self.joint_limit).argmax())
        name, unit, size, limit, key = max(
            (self._robot.joint_names[joint], self._robot.unit(joint), error[joint], self.joint_limit[joint], "error"),
            ("the tool", "m", distance, limits.tracking_distance, "distance"),
            ("the tool", "rad", angle, limits.tracking_angle, "angle"),
            key=lambda entry: entry[2] / entry[3],
        )
        self._since_ns = now_ns if self._since_ns is None else self._since_ns
        if size > 2 * limit or now_ns - self._since_ns >= self._patience_ns:
            raise Fault(
                "tracking", f"{name} is {size:.3g} {unit} from its reference; limits.tracking_{key} is {limit:g} {unit}"
            )
