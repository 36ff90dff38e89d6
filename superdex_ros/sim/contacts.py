"""What collides in the simulator: the config's obstacles, and the shapes of a robot that is not an MJCF."""

import dataclasses
from collections.abc import Callable
from typing import Any

import mujoco

from superdex_ros.model.collision.pairs import PartTree
from superdex_ros.model.collision.parts import Part, all_parts, configured_parts
from superdex_ros.model.collision.shapes import DRAWN_PLANE, add_geom, drawn_rgba
from superdex_ros.model.groups import Groups
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import TransformRT, from_pose
from superdex_ros.settings.schema import Settings

GEOM_GROUP = 5  # the viewer shows it, and cameras do not
# Bits of contype. The robot has no conaffinity, so it never meets itself.
_MEETS_OBSTACLES = 1 << 30
_MEETS_SCENE = _MEETS_OBSTACLES - 1
_INSIDE = -0.001  # m

OnBody = Callable[[str | None, TransformRT], tuple[Any, TransformRT]]  # a pose on a link, as one on a body


class Contacts:
    """Adds geoms to a `mujoco.MjSpec`."""

    def __init__(self, spec: Any, robot: RobotModel, groups: Groups, settings: Settings, on_body: OnBody) -> None:
        self._spec, self._robot, self._groups, self._settings, self._on_body = spec, robot, groups, settings, on_body

    def add_obstacles(self, *, stop_tools: bool, carry_objects: bool) -> None:
        """Draw the config's obstacles and shapes. They have no friction, with which MuJoCo makes a sliding tool hop."""
        for part in configured_parts(self._robot, self._groups, self._settings):
            geom = self._add(part)
            geom.rgba, geom.condim = drawn_rgba(part.shape), 1
            if part.link is None:
                geom.conaffinity = _MEETS_OBSTACLES * stop_tools
                geom.contype = _MEETS_SCENE * carry_objects
                geom.priority = 0 if carry_objects else 2  # over a finger's friction, unless objects need their own
            if part.shape.type == "plane":
                geom.size = (DRAWN_PLANE / 2, DRAWN_PLANE / 2, 0.1)

    def add_robot(self, *, has_scene: bool) -> None:
        """Let the tools meet the obstacles, and with a scene every moving link meet that."""
        robot, groups = self._robot, self._groups
        parts = all_parts(robot, groups, self._settings)
        tree = PartTree(robot, groups, parts)
        has_obstacles = any(self._settings.obstacles.values())
        for index, part in enumerate(parts):
            meets_obstacles = has_obstacles and bool(tree.is_tool[index])
            meets_scene = has_scene and not tree.is_fixed[index]
            if not (meets_obstacles or meets_scene) or (part.is_stand_in and self._has_fingers(part)):
                continue
            geom = self._add(part)
            geom.rgba[3], geom.condim = 0.0, 1
            geom.contype = _MEETS_OBSTACLES * meets_obstacles | _MEETS_SCENE * meets_scene
            geom.friction[0] = 0.0  # MuJoCo takes the larger of two, which leaves it to the scene
            if tree.is_moved_by[index, groups.fingers].any():
                _make_pad(geom)

    def _has_fingers(self, part: Part) -> bool:
        """Whether the way to this tool frame leads between fingers, where a solid would push an object away."""
        prefab = self._robot.prefab
        above = set(prefab.dofs_of(prefab.chain(str(part.link))))
        chains = (set(prefab.dofs_of(prefab.chain(link.name))) for link in prefab.links if link.collision_shapes)
        return any(chain > above for chain in chains)

    def _add(self, part: Part) -> Any:
        body, pose = self._on_body(part.link, from_pose(part.shape.pose))
        geom = add_geom(self._spec, body, dataclasses.replace(part.shape, pose=pose.as_pose()))
        geom.group, geom.material = GEOM_GROUP, ""
        return geom


def _make_pad(geom: Any) -> None:
    """MuJoCo's contacts are as soft as the lighter body is light, so fingers would sink into a small object."""
    geom.priority, geom.solref, geom.solimp[:2] = 1, (0.01, 1.0), (0.99, 0.999)
    geom.condim, geom.friction[0] = 4, 1.0  # rubber, which also resists a twist


def drop_contacts_at_start(model: Any, data: Any) -> None:
    """Let each shape of the robot that starts inside something fixed meet nothing. It would jam, or be thrown out."""
    for contact in data.contact:
        for own, other in (contact.geom, contact.geom[::-1]):
            is_fixed = model.body_weldid[model.geom_bodyid[other]] == 0
            if contact.dist < _INSIDE and is_fixed and model.geom_group[own] == GEOM_GROUP:
                model.geom_contype[own] = 0
    mujoco.mj_forward(model, data)
