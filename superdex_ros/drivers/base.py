"""What every driver has: parameters to check and a simulated counterpart."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from superdex_ros.arrays import Array
from superdex_ros.loop.trajectory import Trajectory
from superdex_ros.settings.schema import Settings


class Finding(NamedTuple):
    """One line of `superdex-ros check`. A failure's text ends with its remedy."""

    subject: str
    passed: bool
    text: str

    @property
    def summary(self) -> str:
        return f"{self.subject}: {self.text}"

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.summary}"


class StandIn(ABC):
    """The simulator's copy of a ros2_control controller. Arrays are in the order of its joints."""

    @abstractmethod
    def reset(self, position: Array, effort: Array) -> None:
        """Hold this position, with this effort to carry the arm's weight."""

    @abstractmethod
    def receive(self, now_ns: int, message: Trajectory) -> None: ...

    @abstractmethod
    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        """What it writes to its command interface in this cycle: efforts, or positions."""


class Driver(ABC):
    """One ros2_control controller that we command."""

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
    def parameters(self) -> dict[str, Any]:
        """The controller's own ROS parameters, by dotted name, as this config needs them."""

    def defaults(self) -> dict[str, Any]:
        """The parameters that we read without setting them, with the values that the real controller gives them."""
        return {}

    @abstractmethod
    def parameter_requests(self) -> list[list[str]]:
        """The names to read back. One unknown name empties a whole reply, so they go in groups."""

    @abstractmethod
    def preflight(self, actual: Mapping[str, Any]) -> list[Finding]:
        """Judge the parameters of the running controller."""

    @abstractmethod
    def stand_in(self, cycle_ns: int) -> StandIn:
        """Its simulated counterpart, for a controller manager that has this period."""

    def _compare(self, subject: str, actual: Mapping[str, Any], names: Sequence[str]) -> Finding:
        wanted = self.parameters()
        wrong = [name for name in names if actual.get(name) != wanted[name]]
        if not wrong:
            return Finding(f"{self.name} {subject}", True, "as in the config")
        listed = "; ".join(f"{name} is {actual.get(name, 'not set')}, not {wanted[name]}" for name in wrong[:3])
        others = f" (and {len(wrong) - 3} more)" if len(wrong) > 3 else ""
        remedy = (
            f"Deactivate it with 'ros2 control set_controller_state {self.name} inactive', and hardware.launch.py "
            "will load it again from this config"
        )
        return Finding(f"{self.name} {subject}", False, f"{listed}{others}. {remedy}")
