"""joint_trajectory_controller (JTC), which plays each message's stop plan until the next message replaces it.

On effort it applies `effort + p (position - q) + d (velocity - v)`. A plan starts at the measured position
and velocity, so while we stream, its PD only corrects for the state's age. After the last point it
holds that point for good, effort included, whatever has become of this process.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, Finding, StandIn
from superdex_ros.errors import InputError
from superdex_ros.loop.trajectory import EFFORT, POSITION, VELOCITY, Trajectory
from superdex_ros.settings.per_joint import expand
from superdex_ros.settings.schema import Settings

# With either of these set, JTC replaces a finished plan by a hold of its own, which has no effort for gravity.
_PLAYBACK = {"interpolation_method": "splines", "cmd_timeout": 0.0, "constraints.goal_time": 0.0}
_BLENDING = "allow_trajectory_replacement"  # from Lyrical on; it would mix each plan with the one before
_SINCE_EFFORTS = "interpolate_from_desired_state"  # it came with 4.22.0, the first version that takes efforts


class TrajectoryDriver(Driver):
    plugins = ("joint_trajectory_controller/JointTrajectoryController",)
    topic_name = "joint_trajectory"

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        super().__init__(name, settings, joints)
        if self.on_effort and (self.settings.p is None or self.settings.d is None):
            raise InputError("give p and d, which hold the arm when commands stop. 'init' suggests values", self.key)
        self.p = expand(self.settings.p, joints, f"{self.key}.p", default=float("nan") if self.on_effort else 0.0)
        self.d = expand(self.settings.d, joints, f"{self.key}.d", default=float("nan") if self.on_effort else 0.0)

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

    def stand_in(self, cycle_ns: int) -> StandIn:
        return _SimulatedTrajectoryController(self, cycle_ns)

    def _gains(self) -> dict[str, float]:
        parameters: dict[str, float] = {}
        if self.on_effort:
            for joint, p, d in zip(self.wire_names, self.p.tolist(), self.d.tolist(), strict=True):
                gains = {"p": p, "d": d, "i": 0.0, "ff_velocity_scale": 0.0}
                parameters |= {f"gains.{joint}.{name}": value for name, value in gains.items()}
        return parameters


class _SimulatedTrajectoryController(StandIn):
    def __init__(self, driver: TrajectoryDriver, cycle_ns: int) -> None:
        self._driver, self._cycle_ns = driver, cycle_ns

    def reset(self, position: Array, effort: Array) -> None:
        self.receive(0, Trajectory((0,), np.array([[position, np.zeros(len(position)), effort]])))

    def receive(self, now_ns: int, message: Trajectory) -> None:
        self._trajectory, self._received_ns = message, now_ns

    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        if self._trajectory.times_ns[0]:  # the way to a first point that is not due at once starts where the arm is
            times_ns, points, has_velocities = self._trajectory
            here = np.array([[position, velocity, np.zeros(len(position))]])
            self._trajectory = Trajectory((0, *times_ns), np.concatenate([here, points]), has_velocities)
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
