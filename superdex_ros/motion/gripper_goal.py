"""A goal for a gripper: how far to open, and how hard to grip."""

from collections.abc import Mapping
from dataclasses import dataclass

from superdex_ros.arrays import Array
from superdex_ros.errors import BadTarget
from superdex_ros.motion.base import Abilities, Input, Motion
from superdex_ros.motion.joint_move import JointMove


@dataclass(frozen=True)
class GripperGoal(Input):
    """An opening from 0 (closed) to 1 (open), and the force in N with which each finger presses on an object.

    With no force, the config's applies. An empty group is the only gripper.
    """

    opening: float
    force: float | None = None
    group: str = ""

    def check(self, abilities: Abilities) -> None:
        group = abilities.groups.gripper(self.group, "a gripper goal")
        jaws = group.known_jaws()
        if not 0 <= self.opening <= 1:
            raise BadTarget(f"the opening must be from 0 (closed) to 1 (open), not {self.opening:g}")
        most = jaws.max_force(abilities.robot.effort_limit[group.dofs])
        if self.force is not None and not 0 < self.force <= min(most * 1.001, 1e6):
            raise BadTarget(f"the force must be above 0 and at most {most:.3g} N, not {self.force:g}")
        abilities.require_followed(group.joints)

    def plan(self, abilities: Abilities, present: Mapping[str, Motion], measured: Array) -> list[Motion]:
        group = abilities.groups.gripper(self.group, "a gripper goal")
        jaws = group.known_jaws()
        move = JointMove(present[group.name].reference, jaws.position(self.opening))
        move.grip_force = self.force or jaws.force or 0.0
        return [move]
