"""Whether the arm keeps up with its reference."""

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.goals.parts import ActionLayout, GripperPart
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.records import Fault, StepRecord
from superdex_ros.loop.tick import POSITION_FIELDS
from superdex_ros.model.robot import Robot

DEFAULT_TRACKING_ERROR = (0.2, 0.05)  # rad, m
# A stiff arm that is blocked stores a lunge in a small error. So above this share of an effort limit,
# only this share of the tracking limits is allowed.
_STRAINING, _STRAINED_SHARE = 0.4, 0.25


class TrackingGuard:
    """An error past its limit is a fault once it has lasted `tracking_time`, and at once at twice the limit."""

    def __init__(self, robot: Robot, assembly: Assembly, layout: ActionLayout) -> None:
        self._robot, self._limits, self._follows_pose = robot, robot.settings.limits, assembly.takes_pose
        self._tick, self._owns_gravity = assembly.tick, robot.settings.gravity == "loop"
        # Joints are held to their reference where something follows it, and it is more than a posture.
        tracked: Indices = np.union1d(assembly.joints_reading(*POSITION_FIELDS), robot.on_position)
        if self._follows_pose:
            tracked = np.setdiff1d(tracked, assembly.arm)
        allowed = robot.by_kind(DEFAULT_TRACKING_ERROR)
        for part in layout.parts.values():
            if isinstance(part, GripperPart):
                allowed[part.joints] = 1.1 * abs(part.travel)  # a hand that holds something is meant to fall short
        limit = robot.per_joint(self._limits.tracking_error, "limits.tracking_error", allowed)
        self.joint_limit = np.where(np.isin(np.arange(robot.size), tracked), limit, np.inf)
        self._strained_limit = _STRAINED_SHARE * self.joint_limit
        self._any_joint = bool(len(tracked))
        self._patience_ns = round(self._limits.tracking_time * 1e9)
        self.reset()

    def reset(self) -> None:
        self._since_ns: int | None = None

    def check(self, record: StepRecord, aim: Array, *, steps: bool) -> None:
        """`steps` says that the reference moves in steps, which are meant to make large errors and efforts."""
        limits, tool, pose = self._limits, record.tool_pose, record.reference_pose
        assert record.position is not None
        assert record.actuated is not None
        distance, angle = tool.distance_to(pose) if self._follows_pose and tool and pose else (0.0, 0.0)
        joints_keep_up = (
            not self._any_joint or b"\1" not in (abs(aim - record.position) > self._strained_limit).tobytes()
        )
        if (
            joints_keep_up
            and max(distance / limits.tracking_distance, angle / limits.tracking_angle) <= _STRAINED_SHARE
        ):
            self._since_ns = None
            return
        # What only holds the arm up is no strain.
        pushing = record.actuated - self._tick.gravity_effort if self._owns_gravity else record.actuated
        straining = (abs(pushing) > _STRAINING * self._robot.effort_limit) & (not steps)
        error, joint_limit = abs(aim - record.position), np.where(straining, self._strained_limit, self.joint_limit)
        joint, share = int((error / joint_limit).argmax()), _STRAINED_SHARE if straining.any() else 1.0
        name, unit, size, limit, key = max(
            (self._robot.joint_names[joint], self._robot.unit(joint), error[joint], joint_limit[joint], "error"),
            ("the tool", "m", distance, share * limits.tracking_distance, "distance"),
            ("the tool", "rad", angle, share * limits.tracking_angle, "angle"),
            key=lambda entry: entry[2] / entry[3],
        )
        if size <= limit:
            self._since_ns = None
            return
        self._since_ns = record.now_ns if self._since_ns is None else self._since_ns
        if size > 2 * limit or record.now_ns - self._since_ns >= self._patience_ns:
            strain = " under this much effort" * bool(straining[joint] if key == "error" else straining.any())
            problem = f"{name} is {size:.3g} {unit} from its reference"
            raise Fault("tracking", f"{problem}; limits.tracking_{key} allows {limit:g} {unit}{strain}")
