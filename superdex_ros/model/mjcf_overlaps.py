"""The contacts that an MJCF's robot makes with itself at home. In a simulation they rub, or jam a joint."""

from typing import Any, NamedTuple

import mujoco

from superdex_ros.model.collision.model import Gap
from superdex_ros.model.robot import RobotModel

_NOTICEABLE = 0.001  # m


class Overlap(NamedTuple):
    gap: Gap
    is_at_the_base: bool  # MuJoCo lets the two bodies at any joint overlap, unless one of them is fixed to the world


def overlaps_at_home(model: Any, robot: RobotModel) -> list[Overlap]:
    """The deepest overlap of each two of the robot's bodies, in its compiled `mujoco.MjModel`."""
    data, links = mujoco.MjData(model), set(robot.prefab.link_names) - {"world"}
    for name, position in zip(robot.joint_names, robot.home, strict=True):
        data.joint(name).qpos[0] = position
    mujoco.mj_fwdPosition(model, data)
    found: dict[tuple[int, ...], Overlap] = {}
    for contact in sorted(data.contact, key=lambda contact: contact.dist):
        bodies = tuple(sorted(model.geom_bodyid[contact.geom].tolist()))
        upper, lower = (model.body(body) for body in bodies)
        if contact.dist < -_NOTICEABLE and {upper.name, lower.name} <= links:
            lower_hangs_on = model.body_weldid[model.body_parentid[lower.weldid[0]]]
            is_at_the_base = bool(upper.weldid[0] == lower_hangs_on == 0)
            found.setdefault(bodies, Overlap(Gap(upper.name, lower.name, contact.dist), is_at_the_base))
    return list(found.values())
