"""Whether the parts of a config fit together."""

import numpy as np

from superdex_ros.arrays import Indices
from superdex_ros.errors import InputError
from superdex_ros.goals.parts import ActionLayout, GripperPart, PosePart
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.tick import POSITION_FIELDS
from superdex_ros.model.robot import Robot

# The fields of the tick through which each type of part reaches a controller.
_REACHES = {
    "joint_velocity": ("target_velocity", *POSITION_FIELDS),
    "joint_effort": ("target_effort",),
}


def check_wiring(robot: Robot, assembly: Assembly, layout: ActionLayout) -> None:
    """Refuse a config in which something would be accepted and then silently have no effect."""
    settings = robot.settings
    if settings.limits.workspace and not assembly.tool:
        raise InputError("a workspace bounds the tool, so it needs tool.link", "limits.workspace")
    for name, part in layout.parts.items():
        key, kind = f"actions.parts.{name}", part.settings.type
        if isinstance(part, PosePart) and not assembly.tool:
            raise InputError("a pose action needs tool.link", key)
        fields = _REACHES.get(kind, (*POSITION_FIELDS, "root_from_target_ee"))
        served = [*assembly.joints_reading(*fields), *(() if kind == "joint_effort" else robot.on_position)]
        joints = assembly.arm if isinstance(part, PosePart) else part.joints
        if deaf := robot.names(joint for joint in joints if joint not in served):
            raise InputError(f"no controller of {deaf[0]} reads {fields[0]}, so this part would do nothing", key)
        gains = "target_task_gains" if isinstance(part, PosePart) else "target_joint_gains"
        if part.settings.impedance and not np.array_equal(np.sort(joints), assembly.joints_reading(gains)):
            raise InputError(f"exactly this part's joints need a controller that reads {gains}", f"{key}.impedance")


def finger_joints(robot: Robot, assembly: Assembly, layout: ActionLayout) -> Indices:
    """The DOFs of grippers: those of an action's gripper part, and those that the whole arm carries."""
    fingers = [joint for part in layout.parts.values() if isinstance(part, GripperPart) for joint in part.joints]
    prefab, arm = robot.prefab, set(assembly.arm.tolist())
    for link in prefab.links:
        chain = prefab.dofs_of(prefab.chain(link.name))
        if arm and arm <= set(chain):
            fingers += [dof for dof in prefab.dofs_of([link]) if dof not in arm]
    return np.unique(np.array(fingers, dtype=np.intp))
