"""Grippers that take goals through a ROS action, and move by themselves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from superdex_ros.drivers.steps import Call
from superdex_ros.errors import InputError
from superdex_ros.settings.schema import Settings

DEFAULT_FORCE = 20.0  # N
_FRANKA_STROKE = 0.08  # m between the fingers


class FingerCommand(NamedTuple):
    """One goal for a gripper's driver."""

    serial: int  # by which its result is known
    position: float  # of the joint, in rad or m
    force: float  # N
    grasps: bool  # whether the fingers are expected to meet an object, and to go on pressing it

    @classmethod
    def of(cls, values: Sequence[float]) -> "FingerCommand":
        """Read the four numbers that a simulated gripper is sent. Raises `InputError` if they are not a goal."""
        if len(values) != len(cls._fields) or not all(0 <= abs(value) < 1e15 for value in values) or values[2] <= 0:
            raise InputError(
                "a gripper's goal is a serial number, a position, a force above zero, and 1 or 0 for a grasp"
            )
        return cls(abs(int(values[0])), values[1], values[2], bool(values[3]))


class GripperDriver(ABC):
    """The action server of one gripper. Its vendor's launch file starts it."""

    preempts: ClassVar[bool] = True  # whether a new goal takes the place of one that is under way
    grasps_apart: ClassVar[bool] = False  # whether only a goal that `grasps` goes on pressing
    is_ros2_control: ClassVar[bool] = True
    how_to_start: ClassVar[str] = "Activate the gripper's controller"
    action_types: ClassVar[dict[str, str]]  # by the action's name under the driver's
    # For its simulated counterpart:
    dead_time_s: ClassVar[float] = 0.02  # from a goal until the fingers start
    stroke_time_s: ClassVar[float] = 0.6  # from open to closed
    state_rate: ClassVar[float | None] = None  # Hz, if its state has no velocity and is slower than the arm's

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        self.name, self.key = name, f"drivers.{name}"
        self.settings = settings.drivers[name]
        if len(joints) != 1:
            raise InputError(f"a {self.settings.type} moves exactly one joint. Name it", f"{self.key}.joints")
        self.joints = list(joints)
        self.wire_name = settings.prefix + joints[0]
        self.actions = {f"{name}/{action}": kind for action, kind in self.action_types.items()}
        self.state_topic = self.settings.state_topic or self._usual_state_topic(settings)
        # The sim node has no action servers, since their message packages may not be installed.
        self.simulated_goal_topic, self.simulated_result_topic = f"{name}/simulated/goal", f"{name}/simulated/result"

    @abstractmethod
    def call(self, command: FingerCommand) -> Call:
        """The action goal for a command."""

    def failure(self, result: Any, *, succeeded: bool) -> str:
        """Why the action has failed, or nothing. A stall is no failure: the fingers' position tells what it means."""
        return "" if succeeded or result.stalled else f"{self.name} aborted the goal"

    def _call(self, action: str, goal: dict[str, Any]) -> Call:
        return Call("move the fingers", f"{self.name}/{action}", self.action_types[action], goal)

    def _usual_state_topic(self, settings: Settings) -> str:
        return settings.state.topic


class ParallelGripperDriver(GripperDriver):
    """parallel_gripper_action_controller, as ros2_robotiq_gripper and ros2_kortex use it."""

    action_types: ClassVar = {"gripper_cmd": "control_msgs/action/ParallelGripperCommand"}

    def call(self, command: FingerCommand) -> Call:
        goal = {"command": {"name": [self.wire_name], "position": [command.position], "effort": [command.force]}}
        return self._call("gripper_cmd", goal)


class GripperCommandDriver(GripperDriver):
    """The GripperActionController of position_controllers and effort_controllers."""

    action_types: ClassVar = {"gripper_cmd": "control_msgs/action/GripperCommand"}

    def call(self, command: FingerCommand) -> Call:
        goal = {"command": {"position": command.position, "max_effort": command.force}}
        return self._call("gripper_cmd", goal)


class FrankaGripperDriver(GripperDriver):
    """The Franka Hand. Its joint is one finger, and so half of the width that its actions take."""

    preempts = False
    grasps_apart = True
    is_ros2_control = False
    how_to_start = "Launch Franka's driver with load_gripper:=true"
    action_types: ClassVar = {"move": "franka_msgs/action/Move", "grasp": "franka_msgs/action/Grasp"}
    dead_time_s = 0.1
    stroke_time_s = 0.8
    state_rate = 15.0

    def call(self, command: FingerCommand) -> Call:
        goal: dict[str, Any] = {"width": 2 * command.position, "speed": _FRANKA_STROKE / self.stroke_time_s}
        if not command.grasps:
            return self._call("move", goal)
        # A grasp that ends outside this tolerance fails and lets go, and the object's width is not known.
        goal |= {"force": command.force, "epsilon": {"inner": _FRANKA_STROKE, "outer": _FRANKA_STROKE}}
        return self._call("grasp", goal)

    def failure(self, result: Any, *, succeeded: bool) -> str:
        # A move that meets an object is aborted too, with no error.
        return f"{self.name} failed: {result.error}" if result.error else ""

    def _usual_state_topic(self, settings: Settings) -> str:
        return f"{self.name}/joint_states"
