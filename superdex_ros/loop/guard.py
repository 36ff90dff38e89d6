"""The checks on the measured state. Each raises a `Fault`."""

import math

import numpy as np

from superdex_ros.arrays import Array, Indices, finite, selector, within
from superdex_ros.goals.maker import describe_outside, distance_outside
from superdex_ros.loop.records import Fault
from superdex_ros.loop.state import NEVER, State, source_timeouts_ns, wrench_sensors
from superdex_ros.model.robot import LIMIT_TOLERANCE, Robot
from superdex_ros.model.transform import TransformRT

_MOVING = (0.05, 0.01)  # rad/s, m/s: a joint this fast cannot keep the very same position
_STOPPING_S = 0.1  # after a stop a joint goes about as far as it would have in this time
_WAY_BACK = 0.005  # m that a tool outside the workspace may stray further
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
