"""Everything that a component can read in one control step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from superdex_ros.arrays import Array, frozen
from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.robot import Robot
from superdex_ros.model.transform import TransformRT, transform

POSITION_FIELDS = ("target_pose", "pose_dofs")  # the joint reference, under its two names
REFERENCE_FIELDS = (*POSITION_FIELDS, "target_velocity", "root_from_target_ee")
# The fields that exist only where the config names a tool.
TOOL_FIELDS = {
    "root_from_ee",
    "world_from_ee",
    "world_from_ee_link",
    "ee_jacobian",
    "tool_jacobian",
    "root_from_target_ee",
}


class Tick:
    """Each public name here can be a field of an Obsv or a Target; `docs/components.md` describes them.

    Arrays are read-only or the reader's own. Kinematics are computed when they are asked for.
    """

    local_to_parent_transforms: Sequence[TransformRT] = ()

    def __init__(self, robot: Robot, tool: Tool | None) -> None:
        self._kinematics = Kinematics(robot.prefab, tool)
        self._tool_link = tool.link if tool else ""
        self._owes_gravity = robot.settings.gravity == "loop"
        self._target_ee = TransformRT()
        at_rest = frozen(np.zeros(robot.size))
        self.dt = 1 / robot.settings.rates.control
        self.target_dt = self.dt  # 0 while the reference moves in steps, which must not be differentiated
        self.time = 0.0
        self.effort_limits = robot.effort_limit
        self.dof_positions = self.target_pose = robot.home
        self.dof_velocities = self.target_velocity = self.target_effort = at_rest
        self.pose_leads = False
        self.target_joint_gains: Array | None = None
        self.target_task_gains: Array | None = None
        self.signals: dict[str, Any] = {}
        self.wrenches: Array = at_rest

    def set_state(self, position: Array, velocity: Array) -> None:
        self.dof_positions, self.dof_velocities = position, velocity
        self._kinematics.set_state(position, velocity)

    def set_target_ee(self, root_from_target: TransformRT) -> None:
        self._target_ee = root_from_target

    @property
    def pose_dofs(self) -> Array:
        return self.target_pose

    @property
    def root_from_target_ee(self) -> TransformRT:
        return transform(self._target_ee.q, self._target_ee.p)

    @property
    def world_from_root(self) -> TransformRT:
        pose = self._kinematics.world_from_root
        return transform(pose.q, pose.p)

    @property
    def root_from_ee(self) -> TransformRT:
        return self._kinematics.root_from_tool()

    @property
    def world_from_ee(self) -> TransformRT:
        return self._kinematics.world_from_tool()

    @property
    def world_from_ee_link(self) -> TransformRT:
        return self._kinematics.world_from_link(self._tool_link)

    @property
    def ee_jacobian(self) -> Array:
        return self._kinematics.link_jacobian(self._tool_link).ravel()

    @property
    def tool_jacobian(self) -> Array:
        return self._kinematics.tool_jacobian()

    @property
    def mass_matrix(self) -> Array:
        return self._kinematics.mass_matrix()

    @property
    def gravity_effort(self) -> Array:
        return self._kinematics.gravity()

    @property
    def coriolis_effort(self) -> Array:
        return self._kinematics.bias(gravity=False)

    @property
    def bias_effort(self) -> Array:
        """With gravity only where this loop owns it, so that a law which adds this is right on any arm."""
        return self._kinematics.bias(gravity=self._owes_gravity)

    def fields(self) -> list[str]:
        return [name for name in dir(self) if name[0] != "_" and not callable(getattr(Tick, name, None))]
