"""Everything that can collide: the links' shapes, the tools, and the config's obstacles."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from superdex_ros.errors import InputError, unknown
from superdex_ros.model.collision.shapes import capsule, shape_from
from superdex_ros.model.groups import Groups
from superdex_ros.model.prefab import CollisionShape
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import ZERO, from_pose
from superdex_ros.settings.schema import Settings


@dataclass(frozen=True)
class Part:
    """One convex shape. Several may have the same name."""

    name: str  # of its link, or its own in the config
    link: str | None  # None for an obstacle
    shape: CollisionShape  # in the link's frame, or for an obstacle in the world frame
    is_stand_in: bool = False  # whether it only marks the way from a link to the tool frame


def all_parts(robot: RobotModel, groups: Groups, settings: Settings) -> list[Part]:
    """The robot's parts, and then the obstacles."""
    parts = [Part(link.name, link.name, shape) for link in robot.prefab.links for shape in link.collision_shapes]
    for arm in groups.arms:
        # Something reaches from the link to the tool frame, even if the description does not show it.
        parts.append(Part(arm.tool_link, arm.tool_link, capsule(ZERO, arm.tool_offset.translation, 0.0), True))
    return [*parts, *configured_parts(robot, groups, settings)]


def configured_parts(robot: RobotModel, groups: Groups, settings: Settings) -> Iterator[Part]:
    """The shapes that the config puts on links, and then its obstacles."""
    for name, attached in settings.collision.shapes.items():
        link = robot.prefab.link(attached.link, f"collision.shapes.{name}.link")
        yield Part(name, link.name, shape_from(attached))
    frames = robot.fixed_frames()
    base = groups.arms[0].base_link if len(groups.arms) == 1 else robot.prefab.links[0].name
    frames = {"base": frames[base], **frames}
    for name, obstacle in settings.obstacles.items():
        if obstacle is None:
            continue
        if obstacle.frame not in frames:
            raise InputError(unknown("fixed frame", obstacle.frame, frames), f"obstacles.{name}.frame")
        shape = shape_from(obstacle)
        pose = robot.root_from_world.inverse() * frames[obstacle.frame] * from_pose(shape.pose)
        yield Part(name, None, dataclasses.replace(shape, pose=pose.as_pose()))
