"""The parts of an action. Each takes its slice of the flat action, and writes its share of the target."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.errors import InputError
from superdex_ros.model.groups import Group, Groups
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import (
    TransformRT,
    add,
    from_rotation_vector,
    multiply,
    normalized,
    transform,
    vector,
)
from superdex_ros.settings.action_keys import ActionSettings, PartSettings
from superdex_ros.settings.per_joint import expand

_AXES = ("x", "y", "z", "rx", "ry", "rz")
_SCALING = {"scale", "offset", "input_min", "input_max", "min", "max"}
_IMPEDANCE = {"impedance", "kp_min", "kp_max", "damping_ratio_min", "damping_ratio_max"}
_TIMEOUT_PERIODS, _LEAST_TIMEOUT_S = 3, 0.1


class Measured(NamedTuple):
    """Where the robot is."""

    position: Array  # of every DOF
    poses: Mapping[str, TransformRT]  # root_from_tool, for each arm that has a pose part


@dataclass
class ActionTarget:
    """What an action asks for. It starts as the goals in force. Arrays have a value for every DOF."""

    position: Array
    poses: dict[str, TransformRT]  # root_from_tool, for each arm that has a pose part
    velocity: Array = field(init=False)
    live_offset: Array = field(init=False)  # from the measured position
    effort: Array = field(init=False)
    joint_gains: Array | None = None  # kp and kd, 2 x n
    task_gains: dict[str, Array] = field(default_factory=dict)  # kp and kd, 2 x 6, by arm

    def __post_init__(self) -> None:
        self.velocity, self.live_offset, self.effort = np.zeros((3, len(self.position)))


class ActionLoad(NamedTuple):
    """What an action puts on one group beyond a place to be. It must not outlive the action's sender."""

    timeout_ns: int
    keeps_moving: bool
    effort: Array | None  # for the group's joints
    joint_gains: Array | None  # kp and kd, 2 x the group's joints
    task_gains: Array | None  # kp and kd, 2 x 6
    ends_on_time: bool = False  # whether the timeout is its planned end, and not a sign of a dead sender

    @property
    def has_gains(self) -> bool:
        return self.joint_gains is not None or self.task_gains is not None


class Part(ABC):
    """One slice of the action: [damping ratios] [kp] motion, of which only the motion is always there."""

    keys: ClassVar[set[str]]  # the settings that mean something to this type
    joints: Indices  # the DOFs that it moves

    def __init__(
        self, settings: PartSettings, key: str, axes: Sequence[str], gain_axes: Sequence[str], offset: ArrayLike = 0.0
    ) -> None:
        self.settings, self.key = settings, key
        unset = vars(PartSettings(settings.type))
        for name, value in vars(settings).items():
            if value != unset[name] and name not in self.keys:
                raise InputError(f"a {settings.type} part does not take this key", f"{key}.{name}")
        self._scale = self._read("scale", axes)
        self._offset = self._read("offset", axes, offset)
        self._input_range = self._read_range("input_", axes)
        self._range = self._read_range("", axes)
        self._blocks = {None: 0, "variable_kp": 1, "variable": 2}[settings.impedance]
        self._gain_count = self._blocks * len(gain_axes)
        self.width = self._gain_count + len(axes)
        # A policy may only choose a stiffness below a stated ceiling, so the maxima have no default.
        self._gain_ranges = [
            (self._read(f"{name}_min", gain_axes, 0.0), self._read(f"{name}_max", gain_axes))
            for name in ("kp", "damping_ratio")[: self._blocks]
        ]

    @property
    def is_delta(self) -> bool:
        """Whether it asks for a change, so that taking it twice goes twice as far."""
        return self.settings.type in ("relative_joint_position", "delta_pose") or bool(self.settings.step)

    def usual_range(self) -> Array:
        """The lowest and the highest of each value that a policy should explore, 2 x `width`.

        Each end is the tighter of what the input and the output are clipped to. Where neither is, it is -1 or 1.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = np.sort((np.array(self._usual_output()) - self._offset) / self._scale, axis=0)
        low, high = np.fmax(low, self._input_range[0]), np.fmin(high, self._input_range[1])
        low = np.where(np.isinf(low), np.minimum(high - 2, -1.0), low)
        high = np.where(np.isinf(high), np.maximum(low + 2, 1.0), high)
        return np.hstack([*reversed(self._gain_ranges), (low, high)])

    def _usual_output(self) -> tuple[Array, Array]:
        return self._range

    def apply(self, values: Array, target: ActionTarget, measured: Measured) -> None:
        """Write what this slice asks for into `target`."""
        if self._blocks:
            blocks = values[: self._gain_count].reshape(self._blocks, -1)
            kp = clamp(blocks[-1], *self._gain_ranges[0])
            ratio = clamp(blocks[0], *self._gain_ranges[1]) if self._blocks == 2 else 1.0
            self._set_gains(np.array([kp, 2 * np.sqrt(kp) * ratio]), target)
        motion = clamp(values[self._gain_count :], *self._input_range) * self._scale + self._offset
        self._move(clamp(motion, *self._range), target, measured)

    @abstractmethod
    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None: ...

    @abstractmethod
    def _set_gains(self, gains: Array, target: ActionTarget) -> None: ...

    def _read(self, name: str, axes: Sequence[str], default: ArrayLike = np.nan) -> Array:
        return expand(getattr(self.settings, name), axes, f"{self.key}.{name}", default)

    def _read_range(self, prefix: str, axes: Sequence[str]) -> tuple[Array, Array]:
        low, high = self._read(f"{prefix}min", axes, -np.inf), self._read(f"{prefix}max", axes, np.inf)
        if (low > high).any():
            raise InputError(f"{low.tolist()} must not be above {prefix}max", f"{self.key}.{prefix}min")
        return low, high


class JointPart(Part):
    """A part that has joints: those that it lists, or its group's, or else all driven ones."""

    keys = _SCALING | {"joints", "group"}

    def __init__(self, settings: PartSettings, key: str, robot: RobotModel, groups: Groups) -> None:
        if settings.joints is not None:
            self.names = list(settings.joints)
        elif settings.group:
            self.names = robot.names(robot.driven_among(groups.named(settings.group, f"{key}.group").joints))
        else:
            self.names = robot.driven_names
        self.joints = robot.driven_indices(self.names, f"{key}.joints")
        self._prepare(settings, key, robot)

    def _prepare(self, settings: PartSettings, key: str, robot: RobotModel) -> None:
        Part.__init__(self, settings, key, self.names, self.names)

    def _set_gains(self, gains: Array, target: ActionTarget) -> None:
        if target.joint_gains is None:
            target.joint_gains = np.zeros((2, len(target.position)))
        target.joint_gains[:, self.joints] = gains


class JointPositionPart(JointPart):
    """action * scale + offset - encoder_bias, where the offset is the home pose unless it is given."""

    keys = JointPart.keys | _IMPEDANCE | {"encoder_bias"}

    def _prepare(self, settings: PartSettings, key: str, robot: RobotModel) -> None:
        Part.__init__(self, settings, key, self.names, self.names, robot.home[self.joints])
        self.encoder_bias = self._read("encoder_bias", self.names, 0.0)
        self._joint_range = robot.lower[self.joints], robot.upper[self.joints]

    def _usual_output(self) -> tuple[Array, Array]:
        """With no offset and no scale, an action is the position itself, which the joint's range bounds."""
        if self._offset.any() or (self._scale != 1).any():
            return self._range
        lower, upper = np.nan_to_num(self._joint_range, neginf=-np.pi, posinf=np.pi)
        return np.maximum(self._range[0], lower), np.minimum(self._range[1], upper)

    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None:
        target.position[self.joints] = motion - self.encoder_bias


class RelativeJointPositionPart(JointPart):
    """A change from the measured position, or from the last goal."""

    keys = JointPart.keys | _IMPEDANCE | {"anchor", "goal_min", "goal_max"}

    def _prepare(self, settings: PartSettings, key: str, robot: RobotModel) -> None:
        super()._prepare(settings, key, robot)
        low, high = self._read_range("goal_", self.names)
        if settings.anchor == "goal":
            # A sum of deltas would otherwise wind up past the limits, and take as long to come back.
            low, high = np.maximum(low, robot.lower[self.joints]), np.minimum(high, robot.upper[self.joints])
        if settings.anchor == "live" and np.isfinite([low, high]).any():
            raise InputError("'live' cannot be combined with goal_min or goal_max", f"{key}.anchor")
        self._goal_range = (low, high)

    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None:
        anchor = target.position if self.settings.anchor == "goal" else measured.position
        target.position[self.joints] = clamp(anchor[self.joints] + motion, *self._goal_range)
        target.live_offset[self.joints] = motion


class JointVelocityPart(JointPart):
    """A velocity for each joint, in rad/s or m/s."""

    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None:
        target.velocity[self.joints] = motion


class JointEffortPart(JointPart):
    """An effort for each joint, in N m or N."""

    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None:
        target.effort[self.joints] = motion


class GripperPart(JointPart):
    """One number, from -1 (open) to +1 (closed). With `step`, only its sign counts."""

    keys: ClassVar[set[str]] = {"joints", "group", "open", "closed", "step"} | (_SCALING - {"min", "max"})

    def __init__(self, settings: PartSettings, key: str, robot: RobotModel, groups: Groups) -> None:
        if settings.joints is None and settings.group is None:
            if len(groups.grippers) != 1:
                raise InputError("name the gripper's joints", f"{key}.joints")
            settings = dataclasses.replace(settings, group=groups.grippers[0].name)
        self._ends = np.full((2, robot.size), np.nan)  # open and closed, where the gripper's group knows them
        for group in groups.grippers:
            if group.jaws and group.jaws.open:
                self._ends[:, group.dofs] = group.jaws.open, group.jaws.closed
        super().__init__(settings, key, robot, groups)

    def _prepare(self, settings: PartSettings, key: str, robot: RobotModel) -> None:
        Part.__init__(self, settings, key, ["gripper"], ())
        self._open = self._read("open", self.names, self._ends[0, self.joints])
        self.travel = self._read("closed", self.names, self._ends[1, self.joints]) - self._open
        if not self.travel.all():
            raise InputError("must differ from 'open'", f"{key}.closed")

    def _usual_output(self) -> tuple[Array, Array]:
        return np.array([-1.0]), np.array([1.0])

    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None:
        closure = (motion + 1) / 2
        if self.settings.step:
            closure = (target.position[self.joints] - self._open) / self.travel + self.settings.step * np.sign(motion)
        target.position[self.joints] = self._open + clamp(closure, 0.0, 1.0) * self.travel


class PosePart(Part):
    """x, y, z, then a rotation vector unless `rotation` is false. Deltas are along the frame's axes."""

    keys = _SCALING | _IMPEDANCE | {"anchor", "frame", "rotation", "group"}

    def __init__(self, settings: PartSettings, key: str, robot: RobotModel, groups: Groups) -> None:
        self.has_rotation = settings.rotation is not False
        super().__init__(settings, key, _AXES if self.has_rotation else _AXES[:3], _AXES)
        if settings.anchor == "live" or (settings.anchor and settings.type == "pose"):
            raise InputError("only a delta_pose has an anchor, which is 'measured' or 'goal'", f"{key}.anchor")
        self.arm = groups.arm(settings.group, "a pose action", key)
        self.joints = self.arm.dofs
        if settings.frame == "world":
            self._root_from_frame = robot.root_from_world
        else:
            self._root_from_frame = robot.fixed_frames()[self.arm.base_link]

    def _move(self, motion: Array, target: ActionTarget, measured: Measured) -> None:
        frame_from_root = self._root_from_frame.inverse()
        goal = frame_from_root * target.poses[self.arm.name]
        translation = vector(motion[:3])
        # With no rotation in the action, the goal's stays. The measured one would drift with every error.
        rotation = from_rotation_vector(vector(motion[3:])) if self.has_rotation else goal.q
        if self.settings.type == "delta_pose":
            anchor = goal if self.settings.anchor == "goal" else frame_from_root * measured.poses[self.arm.name]
            translation = add(anchor.p, translation)
            if self.has_rotation:
                rotation = multiply(rotation, anchor.q)
        target.poses[self.arm.name] = self._root_from_frame * transform(normalized(rotation), translation)

    def _set_gains(self, gains: Array, target: ActionTarget) -> None:
        target.task_gains[self.arm.name] = gains


_TYPES: dict[str, type[JointPart] | type[PosePart]] = {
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

    def __init__(self, robot: RobotModel, groups: Groups, settings: ActionSettings, goal_rate: float) -> None:
        self.interpolation, self.period = settings.interpolation, 1 / goal_rate
        self.ramp_periods = math.ceil(settings.ramp_ratio * robot.control_rate / goal_rate - 1e-9)
        self._timeout_ns = round((settings.timeout or max(_TIMEOUT_PERIODS / goal_rate, _LEAST_TIMEOUT_S)) * 1e9)
        self.parts: dict[str, Part] = {}
        self.slices: dict[str, slice] = {}
        self.width = 0
        for name, entry in settings.parts.items():
            part = self.parts[name] = _TYPES[entry.type](entry, f"actions.parts.{name}", robot, groups)
            self.slices[name] = slice(self.width, self.width + part.width)
            self.width += part.width
        _check_no_overlap(robot, self.parts)
        parts = list(self.parts.values())
        self.pose_parts = {part.arm.name: part for part in parts if isinstance(part, PosePart)}
        self.groups = groups.having(_joints_of(parts))  # those that an action moves
        deltas = [part for part in parts if part.is_delta]
        self.has_deltas = bool(deltas)
        # The groups for which each action is a place, whatever came before it. Fingers are never blended.
        off_path = {group.name for group in (*groups.having(_joints_of(deltas)), *groups.grippers)}
        self.path_groups = {group.name for group in self.groups} - off_path
        joint_parts = [part for part in parts if isinstance(part, JointPart)]
        self.is_velocity = robot.mask(_joints_of([part for part in parts if isinstance(part, JointVelocityPart)]))
        self.is_live = robot.mask(_joints_of([part for part in parts if part.settings.anchor == "live"]))
        self._has_effort = robot.mask(_joints_of([part for part in parts if isinstance(part, JointEffortPart)]))
        self._has_gains = robot.mask(_joints_of([part for part in joint_parts if part.settings.impedance]))

    def apply(self, values: Array, target: ActionTarget, measured: Measured) -> None:
        """Write what this flat action asks for into `target`."""
        for name, part in self.parts.items():
            part.apply(values[self.slices[name]], target, measured)

    def load_on(self, group: Group, target: ActionTarget) -> ActionLoad | None:
        """The velocities, efforts and gains that the target has for this group, if it has any."""
        dofs = group.dofs
        keeps_moving = bool((self.is_velocity | self.is_live)[dofs].any())
        effort = target.effort[dofs] if self._has_effort[dofs].any() else None
        gains = target.joint_gains[:, dofs] if target.joint_gains is not None and self._has_gains[dofs].any() else None
        load = ActionLoad(self._timeout_ns, keeps_moving, effort, gains, target.task_gains.get(group.name))
        return load if keeps_moving or effort is not None or load.has_gains else None


def _joints_of(parts: Sequence[Part]) -> Indices:
    return np.array([joint for part in parts for joint in part.joints], dtype=np.intp)


def _check_no_overlap(robot: RobotModel, parts: Mapping[str, Part]) -> None:
    """Refuse two parts that decide the same thing. An effort may be added to a joint's motion."""
    owners: dict[tuple[str, bool], str] = {}
    for name, part in parts.items():
        subjects = [f"the tool of {part.arm.name}"] if isinstance(part, PosePart) else robot.names(part.joints)
        for subject in subjects:
            owner = owners.setdefault((subject, isinstance(part, JointEffortPart)), name)
            if owner != name:
                raise InputError(f"{subject} is already set by the part {owner!r}", part.key)
