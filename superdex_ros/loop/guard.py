"""The checks on the measured state. Each raises a `Fault`."""

import math

import numpy as np

from superdex_ros.arrays import Array, Indices, finite, selector, within
from superdex_ros.goals.maker import describe_outside, distance_outside
from superdex_ros.loop.records import Fault, StepRecord
from superdex_ros.loop.state import NEVER, State, source_timeouts_ns, wrench_sensors
from superdex_ros.model.robot import LIMIT_TOLERANCE, Robot
from superdex_ros.model.transform import TransformRT

DEFAULT_TRACKING_ERROR = (0.2, 0.05)  # rad, m
_MOVING = (0.05, 0.01)  # rad/s, m/s: a joint this fast cannot keep the very same position
_STOPPING_S = 0.1  # after a stop a joint goes about as far as it would have in this time
_WAY_BACK = 0.005  # m that a tool outside the workspace may stray further
# A stiff arm that is blocked stores a lunge in a small error. So above this share of an effort limit,
# only this share of the tracking limits is allowed.
_STRAINING, _STRAINED_SHARE = 0.4, 0.25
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
        self._groups = [selector(robot.indices(names)) for names in robot.driver_joints.values()]
        self._frozen_after_ns = [max(np.array(self._timeouts)[group].tolist()) for group in self._groups]
        self.reset()

    def reset(self) -> None:
        self._last_seen = [(b"", 0)] * len(self._groups)  # each driver's state, and since when
        self._allowed_outside = math.inf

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


class TrackingGuard:
    """An error past its limit is a fault once it has lasted `tracking_time`, and at once at twice the limit."""

    def __init__(self, robot: Robot, tracked: Indices, allowed: Array, *, follows_pose: bool) -> None:
        """`allowed` is the default limit for each joint."""
        self._robot, self._limits, self._follows_pose = robot, robot.settings.limits, follows_pose
        limit = robot.per_joint(self._limits.tracking_error, "limits.tracking_error", allowed)
        self.joint_limit = np.where(np.isin(np.arange(robot.size), tracked), limit, np.inf)
        self._strained_limit = _STRAINED_SHARE * self.joint_limit
        self._any_joint = bool(len(tracked))
        self._patience_ns = round(self._limits.tracking_time * 1e9)
        self.reset()

    def reset(self) -> None:
        self._since_ns: int | None = None

    def check(self, record: StepRecord, aim: Array, *, steps: bool) -> None:
        """`steps` says that the reference moves in steps, which are meant to make large errors and efforts."""
        limits, tool, pose = self._limits, record.tool_pose, record.reference_pose
        assert record.position is not None
        assert record.actuated is not None
        distance, angle = tool.distance_to(pose) if self._follows_pose and tool and pose else (0.0, 0.0)
        joints_keep_up = (
            not self._any_joint or b"\1" not in (abs(aim - record.position) > self._strained_limit).tobytes()
        )
        if (
            joints_keep_up
            and max(distance / limits.tracking_distance, angle / limits.tracking_angle) <= _STRAINED_SHARE
        ):
            self._since_ns = None
            return
        straining = (abs(record.actuated) > _STRAINING * self._robot.effort_limit) & (not steps)
        error, joint_limit = abs(aim - record.position), np.where(straining, self._strained_limit, self.joint_limit)
        joint, share = int((error / joint_limit).argmax()), _STRAINED_SHARE if straining.any() else 1.0
        name, unit, size, limit, key = max(
            (self._robot.joint_names[joint], self._robot.unit(joint), error[joint], joint_limit[joint], "error"),
            ("the tool", "m", distance, share * limits.tracking_distance, "distance"),
            ("the tool", "rad", angle, share * limits.tracking_angle, "angle"),
            key=lambda entry: entry[2] / entry[3],
        )
        if size <= limit:
            self._since_ns = None
            return
        self._since_ns = record.now_ns if self._since_ns is None else self._since_ns
        if size > 2 * limit or record.now_ns - self._since_ns >= self._patience_ns:
            strain = " under this much effort" * bool(straining[joint] if key == "error" else straining.any())
            problem = f"{name} is {size:.3g} {unit} from its reference"
            raise Fault("tracking", f"{problem}; limits.tracking_{key} allows {limit:g} {unit}{strain}")
