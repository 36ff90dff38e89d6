"""What the loop reports of each call. Nothing in a record changes afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from superdex_ros.arrays import Array
from superdex_ros.goals.goal import Goal, Input
from superdex_ros.loop.state import State
from superdex_ros.model.transform import TransformRT

FaultKind = Literal["stale", "state", "limit", "tracking", "gap", "component", "actions", "driver", "robot", "stop"]
STOP_REASON = "stopped on request"


class Fault(Exception):
    """A reason to stop commanding. It latches."""

    def __init__(self, kind: FaultKind, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind
        self.reason = reason


class Command(NamedTuple):
    """For every DOF. An effort joint has its measured position and velocity; a position joint has no effort."""

    position: Array
    velocity: Array
    effort: Array


@dataclass(slots=True)
class ArrivalRecord:
    index: int
    now_ns: int
    id: int
    kind: str  # the input's class
    sent: Input | None = None  # a refused input may be of any size, and did nothing, so it is not kept
    refusal: str = ""  # empty if it was accepted
    cause: Literal["", "malformed", "target", "inactive", "flood"] = ""


@dataclass(slots=True)
class GoalRecord:
    index: int
    now_ns: int
    state: State
    goal: Goal
    was_set: bool = False
    id: int = 0  # of the last input that went into the goal
    action: tuple[float, ...] | None = None  # the last action applied in this step


@dataclass(slots=True)
class StepRecord:
    """The stages after `state` are None where a fault ended the step, the state was stale or the loop was idle."""

    index: int
    now_ns: int
    state: State
    pass_index: int = 0  # control steps since the last goal step
    position: Array | None = None  # unwrapped
    velocity: Array | None = None  # reported or estimated
    tool_pose: TransformRT | None = None
    reference_position: Array | None = None
    reference_velocity: Array | None = None
    reference_pose: TransformRT | None = None
    outputs: list[Array] | None = None  # each controller's efforts
    actuated: Array | None = None  # their sum, after the actuators and the fade of a gain change
    command: Command | None = None


@dataclass(slots=True)
class EventRecord:
    """`fault` and `goal_refused` are the loop's own findings. The other kinds are calls made to it."""

    index: int
    now_ns: int
    kind: Literal["activate", "stop", "clear_fault", "restart", "set_params", "fault", "goal_refused"]
    detail: Mapping[str, Any]


Record = ArrivalRecord | GoalRecord | StepRecord | EventRecord
