"""What every driver has: an encoding, a stop rule, parameters to check and a simulated counterpart."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from superdex_ros.arrays import Array
from superdex_ros.settings.schema import Settings


class Setpoint(NamedTuple):
    """One message to a driver, in the order of its joints. None is a field left empty."""

    position: Array | None = None
    velocity: Array | None = None
    effort: Array | None = None


class Finding(NamedTuple):
    """One line of `superdex-ros check`. A failure's text ends with its remedy."""

    subject: str
    passed: bool
    text: str

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.subject}: {self.text}"


class StandIn(ABC):
    """The simulator's copy of a ros2_control controller. Arrays are in the order of its joints."""

    @abstractmethod
    def reset(self, position: Array) -> None: ...

    @abstractmethod
    def check(self, setpoint: Setpoint) -> None:
        """Raise `InputError` for a message that the real controller rejects."""

    @abstractmethod
    def receive(self, now_ns: int, setpoint: Setpoint) -> None: ...

    @abstractmethod
    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        """What it writes to its command interface in this cycle: efforts, or positions."""


class Driver(ABC):
    plugins: ClassVar[tuple[str, ...]]  # the controller types that take our messages; we load the first
    topic_name: ClassVar[str]

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        self.name, self.key = name, f"drivers.{name}"
        self.settings = settings.drivers[name]
        self.joints = list(joints)
        self.wire_names = [settings.prefix + joint for joint in joints]
        self.topic = f"{name}/{self.topic_name}"
        self.on_effort = self.settings.interface == "effort"

    @abstractmethod
    def encode(self, position: Array, velocity: Array, effort: Array) -> Setpoint: ...

    def stop_setpoint(self) -> Setpoint | None:
        """What to repeat once the loop has stopped. None is silence."""
        return None

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The controller's own ROS parameters, by dotted name, as this config needs them."""

    @abstractmethod
    def parameter_requests(self) -> list[list[str]]:
        """The names to read back. One unknown name empties a whole reply, so they go in groups."""

    @abstractmethod
    def preflight(self, actual: Mapping[str, Any]) -> list[Finding]:
        """Judge the parameters of the running controller."""

    @abstractmethod
    def stand_in(self) -> StandIn: ...

    def _compare(self, subject: str, actual: Mapping[str, Any], names: Sequence[str]) -> Finding:
        wanted = self.parameters()
        if wrong := [name for name in names if actual.get(name) != wanted[name]]:
            listed = "; ".join(f"{name} is {actual.get(name, 'not set')}, not {wanted[name]}" for name in wrong[:3])
            return self._failure(subject, listed + f" (and {len(wrong) - 3} more)" * (len(wrong) > 3))
        return Finding(f"{self.name} {subject}", True, "as in the config")

    def _failure(self, subject: str, problem: str) -> Finding:
        remedy = "Unload the controller and let hardware.launch.py load it from this config"
        return Finding(f"{self.name} {subject}", False, f"{problem}. {remedy}")
