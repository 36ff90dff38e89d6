"""The config's obstacles and shapes, for RViz."""

from collections.abc import Iterator
from typing import Any

from visualization_msgs.msg import Marker, MarkerArray

from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.model.collision.parts import configured_parts
from superdex_ros.model.collision.shapes import DRAWN_PLANE, capsule_ends, drawn_rgba
from superdex_ros.model.prefab import CollisionShape
from superdex_ros.model.transform import TransformRT, from_pose, scaled
from superdex_ros.model.urdf_export import frame_name
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import LATCHED, pose_stamped
from superdex_ros.settings.values import Vector

_PLANE_THICKNESS = 0.001  # m


def publish_obstacles(entities: Entities, loop: ControlLoop) -> None:
    """Publish `~/obstacles` once. Obstacles are in the root link's frame, since /tf may have no world."""
    robot = loop.robot
    markers = [Marker(action=Marker.DELETEALL)]  # an earlier config may have had others
    for part in configured_parts(robot, loop.groups, loop.settings):
        frame = frame_name(loop.settings.prefix, part.link or robot.prefab.links[0].name)
        for kind, pose, size in _solids(part.shape):
            in_frame = pose if part.link else robot.root_from_world * pose
            placed = pose_stamped(0, frame, in_frame.p, in_frame.q)
            marker = Marker(header=placed.header, pose=placed.pose, type=kind, frame_locked=True)
            marker.ns, marker.id = part.name, len(markers)
            marker.scale.x, marker.scale.y, marker.scale.z = size
            marker.color.r, marker.color.g, marker.color.b, marker.color.a = drawn_rgba(part.shape)
            markers.append(marker)
    entities.publisher(MarkerArray, "~/obstacles", LATCHED).publish(MarkerArray(markers=markers))


def _solids(shape: CollisionShape) -> Iterator[tuple[Any, TransformRT, Vector]]:
    """The type, the pose and the whole size in m of each marker that the shape takes."""
    pose, diameter = from_pose(shape.pose), 2 * shape.size[0]
    if shape.type == "plane":
        yield Marker.CUBE, pose, (DRAWN_PLANE, DRAWN_PLANE, _PLANE_THICKNESS)
    elif shape.type == "box":
        yield Marker.CUBE, pose, scaled(shape.size, 2.0)
    elif shape.type == "sphere":
        yield Marker.SPHERE, pose, (diameter, diameter, diameter)
    else:
        yield Marker.CYLINDER, pose, (diameter, diameter, 2 * shape.size[1])
        for end in capsule_ends(shape):
            yield Marker.SPHERE, TransformRT(translation=end), (diameter, diameter, diameter)
