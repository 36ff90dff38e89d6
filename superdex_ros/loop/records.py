"""What the loop reports of each call. Nothing in a record changes afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from superdex_ros.arrays import Array
from superdex_ros.loop.assembly import Outputs
from superdex_ros.model.state import State
from superdex_ros.model.transform import TransformRT
from superdex_ros.motion.base import Input
from superdex_ros.motion.coordinator import Goals
from superdex_ros.motion.status import GoalStatus
from superdex_ros.safety.driver_message import Command

RefusalCause = Literal["", "malformed", "target", "inactive", "flood", "rival", "late"]
EventKind = Literal[
    "activate", "stop", "clear_fault", "restart", "set_params", "set_mode", "cancel", "fault", "gripper_result"
]


@dataclass(slots=True)
class ArrivalRecord:
    """An input has arrived, and was queued or refused."""

    index: int
    now_ns: int
    id: int
    kind: str  # the input's class
    sent: Input | None = None  # a refused input may be of any size, and did nothing, so it is not kept
    refusal: str = ""  # empty if it was accepted
    cause: RefusalCause = ""
    sender: str = ""  # the name that it gave, if it was accepted


@dataclass(slots=True)
class GoalRecord:
    """One goal step."""

    index: int
    now_ns: int
    state: State
    goals: Goals
    is_early: bool = False  # whether it was taken by a control step, for an input that must not wait for the timer
    was_set: bool = False
    id: int = 0  # of the last input that went into the goals
    action: tuple[float, ...] | None = None  # the last action applied in this step
    row_age: float | None = None  # s since the observation, if that action was a row of a chunk


@dataclass(slots=True)
class StepRecord:
    """One control step. The stages after `state` are None where a fault, a stale state or an idle loop ended it."""

    index: int
    now_ns: int
    state: State
    mode: str
    pass_index: int  # control steps since the last goal step
    position: Array | None = None  # unwrapped
    velocity: Array | None = None  # reported or estimated
    tool_poses: Mapping[str, TransformRT] | None = None  # of the arms that a guard watches
    wrenches: Mapping[str, Array | None] | None = None  # on the tool, for the arms that measure it
    reference_position: Array | None = None
    reference_velocity: Array | None = None
    reference_poses: Mapping[str, TransformRT] | None = None  # of the arms that a controller holds to a pose
    outputs: Outputs | None = None
    actuated: Array | None = None  # the sum of the efforts, after the actuators and the fade of a gain change
    command: Command | None = None


@dataclass(slots=True)
class StatusRecord:
    """A goal that was accepted has ended."""

    index: int
    now_ns: int
    status: GoalStatus


@dataclass(slots=True)
class EventRecord:
    """A fault that the loop has found, or a call that was made to it."""

    index: int
    now_ns: int
    kind: EventKind
    detail: Mapping[str, Any]


Record = ArrivalRecord | GoalRecord | StepRecord | StatusRecord | EventRecord
