"""What can be sent to the loop, and the goal that results."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from superdex_ros.arrays import Array, Indices
from superdex_ros.model.transform import NO_ROTATION, Quaternion, TransformRT
from superdex_ros.settings.schema import Vector


@dataclass(frozen=True)
class JointGoal:
    """Positions in rad or m. Joints that are left out keep their goal."""

    names: tuple[str, ...]
    positions: tuple[float, ...]


@dataclass(frozen=True)
class PoseGoal:
    """A pose of the tool. An empty frame is the description's root link."""

    translation: Vector
    rotation: Quaternion = NO_ROTATION
    frame: str = ""


@dataclass(frozen=True)
class Action:
    """A policy's flat output."""

    values: tuple[float, ...]


Input = JointGoal | PoseGoal | Action


@dataclass(slots=True)
class Goal:
    """Arrays have an entry for every DOF. A goal in force is never changed: the next one is a copy."""

    position: Array
    velocity: Array
    effort: Array
    pose: TransformRT | None = None  # root_from_tool
    pose_leads: bool = False  # whether the arm is after `pose`, rather than `position`
    interpolation: Literal["limited", "linear", "hold"] = "limited"
    velocity_joints: Indices | None = None  # these follow `velocity`, rather than `position`
    live_joints: Indices | None = None  # these aim at the measured position + `live_offset`, on every step
    live_offset: Array | None = None
    joint_gains: Array | None = None  # kp and kd, 2 x n
    task_gains: Array | None = None  # kp and kd, 2 x 6

    @property
    def has_gains(self) -> bool:
        return self.joint_gains is not None or self.task_gains is not None

    def draft(self) -> "Goal":
        """A copy to write the next goal into. Velocities, efforts and gains last for one goal only."""
        return dataclasses.replace(
            self,
            position=self.position.copy(),
            velocity=self.velocity * 0.0,
            effort=self.effort * 0.0,
            velocity_joints=None,
            live_joints=None,
            live_offset=None,
            joint_gains=None,
            task_gains=None,
        )

    def seal(self) -> "Goal":
        for array in (self.position, self.velocity, self.effort, self.joint_gains, self.task_gains):
            if array is not None:
                array.setflags(write=False)
        return self
