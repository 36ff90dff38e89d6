"""What is known of a running robot, and what each vendor's module provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from superdex_ros.drivers.steps import Step

RECOVER = "run 'superdex-ros recover'"


class Signal(NamedTuple):
    """A number or a flag that a vendor's driver publishes."""

    topic: str
    type: str
    field: str
    is_latched: bool = False


@dataclass
class RobotFacts:
    """What the controller manager and the vendor's driver have said of the robot."""

    manager: str  # the controller manager's node name
    prefix: str = ""  # of the arm's joints
    controllers: dict[str, str] = field(default_factory=dict)  # lifecycle states, by name
    arm_controllers: tuple[str, ...] = ()  # those that commanded several joints when they were last listed
    hardware: dict[str, str] = field(default_factory=dict)  # the lifecycle states of hardware components
    has_mock_hardware: bool = False
    signals: dict[Signal, float | None] = field(default_factory=dict)  # those with a publisher. None until heard

    def controllers_in(self, state: str, names: Sequence[str]) -> list[str]:
        return [name for name in names if self.controllers.get(name) == state]


class Vendor(ABC):
    """How one maker's driver is recognised, shows a stop, and recovers from it."""

    name: ClassVar[str]
    signals: ClassVar[tuple[Signal, ...]] = ()
    # Whether a ros2_control controller must not be activated while `problem` has something to say.
    blocks_activation: ClassVar[bool] = True

    @abstractmethod
    def is_running(self, facts: RobotFacts) -> bool:
        """Whether this vendor's driver is there."""

    @abstractmethod
    def problem(self, facts: RobotFacts) -> str:
        """Why the arm is not taking commands, with the remedy. Empty if it is taking them."""

    @abstractmethod
    def recovery(self, facts: RobotFacts, ours: Sequence[str]) -> Iterator[Step]:
        """The steps that clear the problem, and leave the controllers named in `ours` active."""
