"""joint_trajectory_controller (JTC), which plays each message's stop plan until the next message replaces it.

On effort it applies `effort + p (position - q) + d (velocity - v)`. A plan starts at the measured position
and velocity, so while we stream, its PD only corrects for the state's age. After the last point it
holds that point for good, effort included, whatever has become of this process.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, MockController
from superdex_ros.errors import InputError
from superdex_ros.finding import Finding
from superdex_ros.safety.driver_message import EFFORT, POSITION, VELOCITY, DriverMessage
from superdex_ros.settings.per_joint import expand
from superdex_ros.settings.schema import Settings

# With either of these set, JTC replaces a finished plan by a hold of its own, which has no effort for gravity.
_PLAYBACK = {"interpolation_method": "splines", "cmd_timeout": 0.0, "constraints.goal_time": 0.0}
_BLENDING = "allow_trajectory_replacement"  # from Lyrical on; it would mix each plan with the one before
_SINCE_EFFORTS = "interpolate_from_desired_state"  # it came with 4.22.0, the first version that takes efforts


class TrajectoryDriver(Driver):
    """Sends each command with its stop plan."""

    plugins = ("joint_trajectory_controller/JointTrajectoryController",)
    topic_name = "joint_trajectory"
    message_type = "trajectory_msgs/msg/JointTrajectory"
    plays_trajectories = True

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        super().__init__(name, settings, joints)
        if self.on_effort and (self.settings.p is None or self.settings.d is None):
            raise InputError("give p and d, which hold the arm when commands stop. 'init' suggests values", self.key)
        self.p = expand(self.settings.p, joints, f"{self.key}.p", default=float("nan") if self.on_effort else 0.0)
        self.d = expand(self.settings.d, joints, f"{self.key}.d", default=float("nan") if self.on_effort else 0.0)
        self.hold_gains = (self.p, self.d) if self.on_effort else None

    def to_fields(self, message: DriverMessage) -> dict[str, Any]:
        points = [
            {
                "positions": values[POSITION],
                "velocities": values[VELOCITY],
                "effort": values[EFFORT] if self.on_effort else [],
                "time_from_start": {"sec": time_ns // 10**9, "nanosec": time_ns % 10**9},
            }
            for time_ns, values in zip(message.times_ns, message.points.tolist(), strict=True)
        ]
        # The stamp stays zero, which means "on arrival". With any other, a point that is due at once is in the past.
        return {"joint_names": self.wire_names, "points": points}

    def from_ros(self, message: Any) -> DriverMessage:
        count, stamp = len(self.wire_names), message.header.stamp
        if sorted(message.joint_names) != sorted(self.wire_names) or not message.points:
            raise InputError(f"a trajectory needs at least one point, for {', '.join(self.wire_names)}")
        if stamp.sec or stamp.nanosec or any(point.accelerations for point in message.points):
            raise InputError("the simulator plays only trajectories that have a stamp of zero and no accelerations")
        times_ns = tuple(one.time_from_start.sec * 10**9 + one.time_from_start.nanosec for one in message.points)
        if any(later <= earlier for earlier, later in pairwise((-1, *times_ns))):
            raise InputError("the times of a trajectory's points must increase")
        points = np.zeros((len(times_ns), 3, count))
        for index, point in enumerate(message.points):
            for row, values in enumerate((point.positions, point.velocities, point.effort)):
                if len(values) == count:
                    points[index, row] = values
                elif values or row == POSITION:
                    raise InputError(f"a point needs {count} positions, and as many velocities and efforts or none")
            if point.effort and not self.on_effort:
                raise InputError(f"{self.name} is on position, and takes no efforts")
        if points[-1, VELOCITY].any():
            raise InputError("a trajectory must end at rest")
        order = [message.joint_names.index(name) for name in self.wire_names]
        has_velocities = all(point.velocities for point in message.points)
        return DriverMessage(times_ns, np.ascontiguousarray(points[:, :, order]), has_velocities)

    def parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = {
            "joints": self.wire_names,
            "command_interfaces": [self.settings.interface],
            "state_interfaces": ["position", "velocity"] if self.on_effort else ["position"],
            **_PLAYBACK,
            _BLENDING: False,
        }
        return parameters | self._gains()

    def parameter_requests(self) -> list[list[str]]:
        groups = [["joints", "command_interfaces", "state_interfaces", *_PLAYBACK], [_BLENDING]]
        return [*groups, list(self._gains()), [_SINCE_EFFORTS]] if self.on_effort else groups

    def preflight(self, actual: Mapping[str, Any]) -> list[Finding]:
        # JTC matches joints by name, so their order is free.
        same_joints = sorted(actual.get("joints") or ()) == sorted(self.wire_names)
        actual = {_BLENDING: False, **actual, **({"joints": self.wire_names} if same_joints else {})}
        findings = [
            self._compare("joints", actual, ["joints"]),
            self._compare("interface", actual, ["command_interfaces"]),
            self._compare("stop plan", actual, [*_PLAYBACK, _BLENDING]),
        ]
        if self.on_effort and same_joints:
            findings.append(self._compare("gains", actual, list(self._gains())))
        if self.on_effort and _SINCE_EFFORTS not in actual:
            problem = "it is too old to take efforts. Install ros2_controllers 4.22.0 or later"
            findings.append(Finding(f"{self.name} version", False, problem))
        return findings

    def defaults(self) -> dict[str, Any]:
        return {_SINCE_EFFORTS: False}

    def mock_controller(self, cycle_ns: int) -> MockController:
        return _MockTrajectoryController(self, cycle_ns)

    def _gains(self) -> dict[str, float]:
        parameters: dict[str, float] = {}
        if self.on_effort:
            for joint, p, d in zip(self.wire_names, self.p.tolist(), self.d.tolist(), strict=True):
                gains = {"p": p, "d": d, "i": 0.0, "ff_velocity_scale": 0.0}
                parameters |= {f"gains.{joint}.{name}": value for name, value in gains.items()}
        return parameters


class _MockTrajectoryController(MockController):
    def __init__(self, driver: TrajectoryDriver, cycle_ns: int) -> None:
        self._driver, self._cycle_ns = driver, cycle_ns
        self._trajectory = DriverMessage.single(POSITION, np.zeros(len(driver.joints)))
        self._received_ns = 0

    def reset(self, position: Array, effort: Array) -> None:
        self.receive(0, DriverMessage((0,), np.array([[position, np.zeros(len(position)), effort]])))

    def receive(self, now_ns: int, message: DriverMessage) -> None:
        self._trajectory, self._received_ns = message, now_ns

    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        if self._trajectory.times_ns[0]:  # the way to a first point that is not due at once starts where the arm is
            times_ns, points, has_velocities = self._trajectory
            here = np.array([[position, velocity, np.zeros(len(position))]])
            self._trajectory = DriverMessage((0, *times_ns), np.concatenate([here, points]), has_velocities)
        # JTC commands the point of its next cycle, and measures its error against the point of this one.
        driver, elapsed_ns = self._driver, now_ns - self._received_ns
        ahead = self._trajectory.sample(elapsed_ns + self._cycle_ns)
        if not driver.on_effort:
            command: Array = ahead[POSITION]
            return command
        desired = self._trajectory.sample(elapsed_ns)
        correction = driver.p * (desired[POSITION] - position) + driver.d * (desired[VELOCITY] - velocity)
        effort: Array = ahead[EFFORT] + correction
        return effort
