"""joint_trajectory_controller (JTC), fed one-point trajectories.

On effort it applies `effort + p (position - q) + d (velocity - v)`. We send the measured position and
velocity, so while we stream its PD only corrects for the state's age. When we go silent for
`cmd_timeout` it drops our effort and holds the arm, whatever has become of this process.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, Finding, Setpoint, StandIn
from superdex_ros.errors import InputError
from superdex_ros.settings.per_joint import expand
from superdex_ros.settings.schema import Settings


class TrajectoryDriver(Driver):
    plugins = ("joint_trajectory_controller/JointTrajectoryController",)
    topic_name = "joint_trajectory"

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        super().__init__(name, settings, joints)
        if self.on_effort and (self.settings.p is None or self.settings.d is None):
            raise InputError("give p and d, which hold the arm when commands stop. 'init' suggests values", self.key)
        self.p = expand(self.settings.p, joints, f"{self.key}.p", default=float("nan") if self.on_effort else 0.0)
        self.d = expand(self.settings.d, joints, f"{self.key}.d", default=float("nan") if self.on_effort else 0.0)

    def encode(self, position: Array, velocity: Array, effort: Array) -> Setpoint:
        return Setpoint(position, velocity, effort) if self.on_effort else Setpoint(position)

    def parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = {
            "joints": self.wire_names,
            "command_interfaces": [self.settings.interface],
            "state_interfaces": ["position", "velocity"] if self.on_effort else ["position"],
            "interpolation_method": "none",
            "allow_nonzero_velocity_at_trajectory_end": True,
            "cmd_timeout": self.settings.cmd_timeout,
            "constraints.goal_time": 0.0,
        }
        if self.on_effort:
            for joint, p, d in zip(self.wire_names, self.p.tolist(), self.d.tolist(), strict=True):
                gains = {"p": p, "d": d, "i": 0.0, "ff_velocity_scale": 0.0}
                parameters |= {f"gains.{joint}.{name}": value for name, value in gains.items()}
        return parameters

    def parameter_requests(self) -> list[list[str]]:
        gains = [name for name in self.parameters() if name.startswith("gains.")]
        return [[name for name in self.parameters() if name not in gains], *([gains] if gains else [])]

    def preflight(self, actual: Mapping[str, Any]) -> list[Finding]:
        # JTC matches joints by name, so their order is free.
        same_joints = sorted(actual.get("joints") or ()) == sorted(self.wire_names)
        actual = {**actual, "joints": self.wire_names} if same_joints else actual
        streaming = ["command_interfaces", "interpolation_method", "allow_nonzero_velocity_at_trajectory_end"]
        findings = [self._compare("joints", actual, ["joints"]), self._compare("interface", actual, streaming)]
        if self.on_effort and same_joints:
            findings.append(self._compare("gains", actual, self.parameter_requests()[1]))
        return [*findings, self._timeout(actual)]

    def stand_in(self) -> StandIn:
        return _SimulatedTrajectoryController(self)

    def _timeout(self, actual: Mapping[str, Any]) -> Finding:
        timeout, goal_time = actual.get("cmd_timeout") or 0.0, actual.get("constraints.goal_time") or 0.0
        if timeout <= goal_time:
            problem = f"cmd_timeout ({timeout:g} s) is not above constraints.goal_time ({goal_time:g} s)"
            return self._failure("timeout", f"disarmed, so the arm would keep our last command: {problem}")
        # JTC reads its timeout when it is activated. A later change reads back, and has no effect.
        for name in ("cmd_timeout", "constraints.goal_time"):
            if (loaded := actual.get(f"loaded.{name}", actual.get(name))) != actual.get(name):
                problem = f"{name} was changed from {loaded} after the controller was loaded, which has no effect"
                return self._failure("timeout", problem)
        finding = self._compare("timeout", actual, ["cmd_timeout"])
        return finding._replace(text=f"armed, {timeout:g} s") if finding.passed else finding


class _SimulatedTrajectoryController(StandIn):
    def __init__(self, driver: TrajectoryDriver) -> None:
        self._driver = driver
        self._timeout_ns = round(driver.settings.cmd_timeout * 1e9)

    def reset(self, position: Array) -> None:
        self.receive(None, Setpoint(position.copy()))

    def check(self, setpoint: Setpoint) -> None:
        if setpoint.position is None or (setpoint.effort is not None and not self._driver.on_effort):
            raise InputError("a point needs positions, and may have efforts only on the effort interface")

    def receive(self, now_ns: int | None, setpoint: Setpoint) -> None:
        assert setpoint.position is not None
        self._position = setpoint.position
        self._velocity = 0.0 if setpoint.velocity is None else setpoint.velocity
        self._effort = 0.0 if setpoint.effort is None else setpoint.effort
        self._received_ns = now_ns

    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        if self._received_ns is not None and now_ns - self._received_ns > self._timeout_ns:
            self.reset(position)
        if not self._driver.on_effort:
            return self._position
        return (
            self._effort + self._driver.p * (self._position - position) + self._driver.d * (self._velocity - velocity)
        )
