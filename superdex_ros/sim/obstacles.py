"""The config's obstacles and shapes in the simulator."""

import dataclasses
from collections.abc import Callable
from typing import Any

import mujoco

from superdex_ros.model.collision.pairs import PartTree
from superdex_ros.model.collision.parts import Part, all_parts, configured_parts
from superdex_ros.model.collision.shapes import DRAWN_PLANE, add_geom, drawn_rgba
from superdex_ros.model.groups import group_entries, make_groups
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import TransformRT, from_pose
from superdex_ros.settings.schema import Settings

GEOM_GROUP = 5  # the viewer shows it, and cameras do not

OnBody = Callable[[str | None, TransformRT], tuple[Any, TransformRT]]  # a pose on a link, as one on a body


def add_obstacles(spec: Any, robot: RobotModel, settings: Settings, on_body: OnBody, *, are_solid: bool) -> None:
    """Draw them in a `mujoco.MjSpec`. If they `are_solid`, a tool can press on them, and nothing else feels them."""
    groups = make_groups(robot, group_entries(settings), settings)

    def add(part: Part) -> Any:
        body, pose = on_body(part.link, from_pose(part.shape.pose))
        geom = add_geom(spec, body, dataclasses.replace(part.shape, pose=pose.as_pose()))
        geom.group, geom.material = GEOM_GROUP, ""
        geom.condim = 1  # no friction, with which MuJoCo makes a sliding tool hop
        return geom

    for part in configured_parts(robot, groups, settings):
        geom = add(part)
        geom.rgba, geom.conaffinity = drawn_rgba(part.shape), int(are_solid and part.link is None)
        if part.shape.type == "plane":
            geom.size = (DRAWN_PLANE / 2, DRAWN_PLANE / 2, 0.1)
    if are_solid and any(settings.obstacles.values()):
        parts = all_parts(robot, groups, settings)
        for part, is_tool in zip(parts, PartTree(robot, groups, parts).is_tool, strict=True):
            if is_tool:
                geom = add(part)
                geom.rgba[3], geom.contype = 0.0, 1


def soften_if_inside(model: Any, data: Any) -> None:
    """Turn contacts off if a tool starts inside a solid obstacle, which would throw it out."""
    if data.ncon and data.contact.dist.min() < -0.001:
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
