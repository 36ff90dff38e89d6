"""What every driver has: a message, parameters to check and a simulated counterpart."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from superdex_ros.arrays import Array
from superdex_ros.finding import Finding
from superdex_ros.safety.driver_message import DriverMessage
from superdex_ros.settings.schema import Settings


class MockController(ABC):
    """The simulator's copy of a ros2_control controller. Arrays are in the order of its joints."""

    @abstractmethod
    def reset(self, position: Array, effort: Array) -> None:
        """Hold this position, with this effort to carry the arm's weight."""

    @abstractmethod
    def receive(self, now_ns: int, message: DriverMessage) -> None: ...

    @abstractmethod
    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        """What it writes to its command interface in this cycle: efforts, or positions."""


class Driver(ABC):
    """One ros2_control controller that we command."""

    plugins: ClassVar[tuple[str, ...]]  # the controller types that take our messages; we load the first
    topic_name: ClassVar[str]
    message_type: ClassVar[str]  # as in std_msgs/msg/Float64MultiArray
    # Whether it plays a message's timed points by itself, and so stops the arm when no newer message comes.
    plays_trajectories: ClassVar[bool]

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        self.name, self.key = name, f"drivers.{name}"
        self.settings = settings.drivers[name]
        self.joints = list(joints)
        self.wire_names = [settings.prefix + joint for joint in joints]
        self.topic = f"{name}/{self.topic_name}"
        self.on_effort = self.settings.interface == "effort"
        self.hold_gains: tuple[Array, Array] | None = None  # p and d for each joint, if it holds the arm by effort

    @abstractmethod
    def to_fields(self, message: DriverMessage) -> dict[str, Any]:
        """The fields of the ROS message, as plain data. A nested message is a mapping too."""

    @abstractmethod
    def from_ros(self, message: Any) -> DriverMessage:
        """Read a ROS message. Raises `InputError` if the real controller would drop it, or its mock cannot play it."""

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
    def mock_controller(self, cycle_ns: int) -> MockController:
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
