"""The config's keys for a policy: its actions and its observations."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from superdex_ros.errors import InputError
from superdex_ros.settings.parse import Range
from superdex_ros.settings.values import Bound, Names, NotNegativePerJoint, PerJoint, Positive, check_topic

_CALLABLE = re.compile(r"[\w.]+:\w+")
_SERVER = re.compile(r"wss?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/\S*)?")


@dataclass(frozen=True)
class PartSettings:
    """One slice of the action. For a pose, per-joint values are per axis: x, y, z, rx, ry, rz."""

    type: Literal[
        "joint_position",
        "relative_joint_position",
        "joint_velocity",
        "joint_effort",
        "pose",
        "delta_pose",
        "gripper",
    ]
    joints: Names | None = None
    group: str | None = None
    scale: PerJoint = 1.0
    offset: PerJoint | None = None
    encoder_bias: PerJoint | None = None
    input_min: Bound = None
    input_max: Bound = None
    min: Bound = None
    max: Bound = None
    goal_min: Bound = None
    goal_max: Bound = None
    anchor: Literal["measured", "goal", "live"] | None = None
    frame: Literal["base", "world"] | None = None
    rotation: bool | None = None
    impedance: Literal["variable_kp", "variable"] | None = None
    kp_min: NotNegativePerJoint = None
    kp_max: NotNegativePerJoint = None
    damping_ratio_min: NotNegativePerJoint = None
    damping_ratio_max: NotNegativePerJoint = None
    open: PerJoint | None = None
    closed: PerJoint | None = None
    step: Annotated[float | None, Range(0, 1, above_low=True)] = None


@dataclass(frozen=True)
class ActionSettings:
    parts: Mapping[str, PartSettings] = field(default_factory=dict)
    interpolation: Literal["limited", "linear", "hold"] = "limited"
    ramp_ratio: Annotated[float, Range(0, 1, above_low=True)] = 1.0
    timeout: Positive | None = None


@dataclass(frozen=True)
class ObservationSettings:
    source: Literal[
        "joint_position",
        "joint_velocity",
        "last_action",
        "tool_position",
        "tool_pose",
        "gripper_opening",
        "image",
        "topic",
    ]
    joints: Names | None = None
    group: str | None = None
    offset: PerJoint | None = None
    min: Bound = None
    max: Bound = None
    scale: PerJoint = 1.0
    history: Annotated[int, Range(1, 1000)] = 1
    quaternion: Literal["xyzw", "wxyz"] | None = None
    topic: str | None = None
    size: Annotated[int | None, Range(1, 100_000)] = None
    timeout: Annotated[float, Range(0, above_low=True, may_be_infinite=True)] = 0.5
    camera: str | None = None
    width: Annotated[int | None, Range(1, 8192)] = None
    height: Annotated[int | None, Range(1, 8192)] = None

    def __post_init__(self) -> None:
        check_topic(self.topic, "topic")
        if self.source == "topic" and not (self.topic and self.size):
            raise InputError("an observation from a topic needs 'topic' and 'size'")
        if self.source == "tool_pose" and not self.quaternion:
            raise InputError("say in which order the policy was trained: xyzw or wxyz", "quaternion")
        others = ("offset", "min", "max", "scale") if self.source == "image" else ("camera", "width", "height")
        for name in others:
            if getattr(self, name) != getattr(ObservationSettings, name):
                raise InputError(f"an observation of the source {self.source} does not take this key", name)


@dataclass(frozen=True)
class PolicySettings:
    """With no `file`, `callable` or `server`, it only says what a policy that is being trained observes."""

    observations: Mapping[str, ObservationSettings]
    file: str | None = None
    callable: str | None = None
    server: str | None = None
    metadata: bool = True
    prompt: str | None = None
    open_loop_horizon: Annotated[int | None, Range(1, math.inf)] = None
    synchronous: bool = False
    timeout: Annotated[float, Range(0, 600, above_low=True)] = 3.0

    def __post_init__(self) -> None:
        if len(given := [name for name in ("file", "callable", "server") if getattr(self, name)]) > 1:
            raise InputError(f"give '{given[0]}' or '{given[1]}', not both. An inherited one goes with null", given[1])
        if self.callable and not _CALLABLE.fullmatch(self.callable):
            raise InputError(f"{self.callable!r} must be module:name, as in my_policy:act", "callable")
        if self.server and not _SERVER.fullmatch(self.server):
            raise InputError(f"{self.server!r} must be an address such as ws://localhost:8000", "server")

    @property
    def can_run(self) -> bool:
        return bool(self.file or self.callable or self.server)
