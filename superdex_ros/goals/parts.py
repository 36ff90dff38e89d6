"""The parts of an action. Each takes its slice and writes its share of the goal."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.errors import InputError
from superdex_ros.goals.goal import Goal
from superdex_ros.model.robot import Robot
from superdex_ros.model.transform import TransformRT, add, from_pose, from_rotation_vector, multiply, normalized, vector
from superdex_ros.settings.per_joint import expand
from superdex_ros.settings.schema import PartSettings

_AXES = ("x", "y", "z", "rx", "ry", "rz")
_SCALING = {"scale", "offset", "input_min", "input_max", "min", "max"}
_IMPEDANCE = {"impedance", "kp_min", "kp_max", "damping_ratio_min", "damping_ratio_max"}


@dataclass(frozen=True)
class Measured:
    position: Array
    root_from_tool: TransformRT


class Part(ABC):
    """Cuts the slice into gain blocks and motion: [damping ratios] [kp] motion."""

    keys: ClassVar[set[str]]  # the settings that mean something to this type
    joints: Indices = np.zeros(0, dtype=np.intp)

    def __init__(self, settings: PartSettings, key: str, axes: Sequence[str], offset: ArrayLike = 0.0) -> None:
        self.settings, self._key = settings, key
        unset = vars(PartSettings(settings.type))
        for name, value in vars(settings).items():
            if value != unset[name] and name not in self.keys:
                raise InputError(f"a {settings.type} part does not take this key", f"{key}.{name}")
        self._scale, self._offset = self._read("scale", axes), self._read("offset", axes, offset)
        self._input_range, self._range = self._read_range("input_", axes), self._read_range("", axes)
        gain_axes = axes if len(self.joints) else _AXES
        self._blocks = {None: 0, "variable_kp": 1, "variable": 2}[settings.impedance]
        self._gain_count = self._blocks * len(gain_axes)
        self.width = self._gain_count + len(axes)
        # A policy may only choose a stiffness below a stated ceiling, so the maxima have no default.
        self._gain_ranges = [
            (self._read(f"{name}_min", gain_axes, 0.0), self._read(f"{name}_max", gain_axes))
            for name in ("kp", "damping_ratio")[: self._blocks]
        ]

    def apply(self, values: Array, goal: Goal, measured: Measured) -> None:
        if self._blocks:
            blocks = values[: self._gain_count].reshape(self._blocks, -1)
            kp = clamp(blocks[-1], *self._gain_ranges[0])
            ratio = clamp(blocks[0], *self._gain_ranges[1]) if self._blocks == 2 else 1.0
            gains = np.array([kp, 2 * np.sqrt(kp) * ratio])
            if len(self.joints):
                goal.joint_gains = np.zeros((2, len(goal.position)))
                goal.joint_gains[:, self.joints] = gains
            else:
                goal.task_gains = gains
        motion = clamp(values[self._gain_count :], *self._input_range) * self._scale + self._offset
        self._move(clamp(motion, *self._range), goal, measured)

    @abstractmethod
    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None: ...

    def _read(self, name: str, axes: Sequence[str], default: ArrayLike = np.nan) -> Array:
        return expand(getattr(self.settings, name), axes, f"{self._key}.{name}", default)

    def _read_range(self, prefix: str, axes: Sequence[str]) -> tuple[Array, Array]:
        low, high = self._read(f"{prefix}min", axes, -np.inf), self._read(f"{prefix}max", axes, np.inf)
        if (low > high).any():
            raise InputError(f"{low.tolist()} must not be above {prefix}max", f"{self._key}.{prefix}min")
        return low, high


class _JointPart(Part):
    keys = _SCALING | {"joints"}

    def __init__(self, settings: PartSettings, key: str, robot: Robot) -> None:
        self.names = list(robot.driven_names if settings.joints is None else settings.joints)
        self.joints = robot.driven_indices(self.names, f"{key}.joints")
        self._prepare(settings, key, robot)

    def _prepare(self, settings: PartSettings, key: str, robot: Robot) -> None:
        Part.__init__(self, settings, key, self.names)


class JointPositionPart(_JointPart):
    """action * scale + offset - encoder_bias, where the offset is the home pose unless it is given."""

    keys = _JointPart.keys | _IMPEDANCE | {"encoder_bias"}

    def _prepare(self, settings: PartSettings, key: str, robot: Robot) -> None:
        Part.__init__(self, settings, key, self.names, robot.home[self.joints])
        self.encoder_bias = self._read("encoder_bias", self.names, 0.0)

    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None:
        goal.position[self.joints] = motion - self.encoder_bias


class RelativeJointPositionPart(_JointPart):
    keys = _JointPart.keys | _IMPEDANCE | {"anchor", "goal_min", "goal_max"}

    def _prepare(self, settings: PartSettings, key: str, robot: Robot) -> None:
        super()._prepare(settings, key, robot)
        low, high = self._read_range("goal_", self.names)
        if settings.anchor == "goal":
            # A sum of deltas would otherwise wind up past the limits, and take as long to come back.
            low, high = np.maximum(low, robot.lower[self.joints]), np.minimum(high, robot.upper[self.joints])
        if settings.anchor == "live" and np.isfinite([low, high]).any():
            raise InputError("'live' cannot be combined with goal_min or goal_max", f"{key}.anchor")
        self._goal_range = (low, high)

    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None:
        anchor = goal.position if self.settings.anchor == "goal" else measured.position
        goal.position[self.joints] = clamp(anchor[self.joints] + motion, *self._goal_range)
        if self.settings.anchor == "live":
            goal.live_joints = _joined(goal.live_joints, self.joints)
            goal.live_offset = motion if goal.live_offset is None else np.concatenate([goal.live_offset, motion])


class JointVelocityPart(_JointPart):
    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None:
        goal.velocity[self.joints] = motion
        goal.velocity_joints = _joined(goal.velocity_joints, self.joints)


class JointEffortPart(_JointPart):
    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None:
        goal.effort[self.joints] = motion


class GripperPart(_JointPart):
    """One number, from -1 (open) to +1 (closed). With `step`, only its sign counts."""

    keys: ClassVar[set[str]] = {"joints", "scale", "offset", "open", "closed", "step"}

    def _prepare(self, settings: PartSettings, key: str, robot: Robot) -> None:
        if settings.joints is None:
            raise InputError("name the gripper's joints", f"{key}.joints")
        Part.__init__(self, settings, key, ["gripper"])
        # Which end is open differs from hand to hand, so it is never guessed.
        self._open = self._read("open", self.names)
        self.travel = self._read("closed", self.names) - self._open
        if not self.travel.all():
            raise InputError("must differ from 'open'", f"{key}.closed")

    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None:
        closure = (motion + 1) / 2
        if self.settings.step:
            closure = (goal.position[self.joints] - self._open) / self.travel + self.settings.step * np.sign(motion)
        goal.position[self.joints] = self._open + clamp(closure, 0.0, 1.0) * self.travel


class PosePart(Part):
    """x, y, z, then a rotation vector unless `rotation` is false. Deltas are along the frame's axes."""

    keys = _SCALING | _IMPEDANCE | {"anchor", "frame", "rotation"}

    def __init__(self, settings: PartSettings, key: str, robot: Robot) -> None:
        super().__init__(settings, key, _AXES[:3] if settings.rotation is False else _AXES)
        if settings.anchor == "live" or (settings.anchor and settings.type == "pose"):
            raise InputError("only a delta_pose has an anchor, which is 'measured' or 'goal'", f"{key}.anchor")
        self._frame_from_root = from_pose(robot.prefab.world_from_root) if settings.frame == "world" else TransformRT()

    def _move(self, motion: Array, goal: Goal, measured: Measured) -> None:
        assert goal.pose is not None
        delta = self.settings.type == "delta_pose"
        anchor = self._frame_from_root * (
            measured.root_from_tool if delta and self.settings.anchor != "goal" else goal.pose
        )
        translation, rotation = vector(motion[:3]), anchor.q
        if len(motion) > 3:
            rotation = from_rotation_vector(vector(motion[3:]))
            rotation = multiply(rotation, anchor.q) if delta else rotation
        pose = TransformRT(normalized(rotation), add(anchor.p, translation) if delta else translation)
        goal.pose, goal.pose_leads = self._frame_from_root.inverse() * pose, True


def _joined(earlier: Indices | None, joints: Indices) -> Indices:
    return joints if earlier is None else np.concatenate([earlier, joints])


_TYPES: dict[str, type[_JointPart] | type[PosePart]] = {
    "joint_position": JointPositionPart,
    "relative_joint_position": RelativeJointPositionPart,
    "joint_velocity": JointVelocityPart,
    "joint_effort": JointEffortPart,
    "gripper": GripperPart,
    "pose": PosePart,
    "delta_pose": PosePart,
}


class ActionLayout:
    """The parts in the order of the config, each with its slice of the flat action."""

    def __init__(self, robot: Robot) -> None:
        self.parts: dict[str, Part] = {}
        self.slices: dict[str, slice] = {}
        self.width = 0
        owners: dict[object, str] = {}
        for name, settings in robot.settings.actions.parts.items():
            key = f"actions.parts.{name}"
            part = self.parts[name] = _TYPES[settings.type](settings, key, robot)
            self.slices[name] = slice(self.width, self.width + part.width)
            self.width += part.width
            # An effort may be added to a joint's motion; two parts cannot both decide the motion.
            claims = [(joint, isinstance(part, JointEffortPart)) for joint in robot.names(part.joints) or ["the tool"]]
            for claim in claims + [("the joint gains", False)] * bool(settings.impedance and len(part.joints)):
                if owners.setdefault(claim, name) != name:
                    raise InputError(f"{claim[0]} is already set by the part {owners[claim]!r}", key)
        entries = robot.settings.actions.parts.values()
        # Whether an action keeps the arm moving, pushing or limp until the next, and so has to time out.
        self.actions_expire = any(
            one.type in ("joint_velocity", "joint_effort") or one.anchor == "live" or one.impedance for one in entries
        )
        self.is_all_velocity = all(one.type == "joint_velocity" for one in entries)

    def apply(self, values: Array, goal: Goal, measured: Measured) -> None:
        for name, part in self.parts.items():
            part.apply(values[self.slices[name]], goal, measured)
