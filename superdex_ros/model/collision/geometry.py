"""Distances between parts, with MuJoCo as a calculator."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.collision.parts import Part
from superdex_ros.model.collision.shapes import add_geom
from superdex_ros.model.mjcf import compile_spec
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.spec import body_name, build_spec

_FAR = 100.0  # m: no greater distance is reported
_SAMPLING_ALLOWANCE = 1.1  # for the poses that no sample has met
_NUDGE, _NUDGES = 1e-11, 10  # m; how often


class GeomPair(NamedTuple):
    one: int  # a geom's id
    other: int
    padding: float  # m, of the two together
    sign: int  # 1 if `other` is the second part, and -1 if it is the first


class Geometry:
    """The parts at one position of the joints. Distances are in m, and negative for an overlap."""

    def __init__(self, robot: RobotModel, parts: Sequence[Part]) -> None:
        spec = build_spec(robot.prefab)
        for index, part in enumerate(parts):
            body = spec.body(body_name(part.link)) if part.link else spec.worldbody
            add_geom(spec, body, part.shape).name = f"part_{index}"
        self._model = compile_spec(spec)
        self._data = mujoco.MjData(self._model)
        self._qpos, self._axes = self._data.qpos, self._data.cdof
        self._centre = self._data.subtree_com[1]  # about which MuJoCo gives the joints' axes
        self._robot, self._parts = robot, parts
        self._has_mimics = any(joint.mimic for joint in robot.joints)
        self._geoms = [self._model.geom(f"part_{index}").id for index in range(len(parts))]
        self._paddings = [part.shape.size[0] if part.shape.type == "hull" else 0.0 for part in parts]
        self._nearest_points = np.zeros(6)

    def pair(self, first: int, second: int) -> GeomPair:
        """What the other methods need to know of the two parts that have these indices."""
        one, other, padding = self._geoms[first], self._geoms[second], self._paddings[first] + self._paddings[second]
        # Of two parallel capsules, MuJoCo 3 measures only from the ends of the first, so that must be the shorter.
        if self._parts[first].shape.size[1] > self._parts[second].shape.size[1]:
            return GeomPair(other, one, padding, -1)
        return GeomPair(one, other, padding, 1)

    def set_position(self, position: Array) -> None:
        """Put every DOF here, except that a mimic joint follows its leader."""
        self._qpos[:] = self._robot.with_mimics(position) if self._has_mimics else position
        mujoco.mj_kinematics(self._model, self._data)

    def distances(self, pairs: Iterable[GeomPair]) -> Array:
        return np.array([self._distance(one, other, None) - padding for one, other, padding, _ in pairs])

    def distances_and_rates(self, pairs: Iterable[GeomPair]) -> tuple[Array, Array]:
        """Also how each distance would grow with each DOF, in m/rad or m/m, if that moved the second part alone."""
        mujoco.mj_comPos(self._model, self._data)
        cx, cy, cz = self._centre.tolist()
        distances, lines = [], []
        for one, other, padding, sign in pairs:
            distance = self._distance(one, other, self._nearest_points)
            x, y, z, other_x, other_y, other_z = self._nearest_points.tolist()
            scale = sign / distance if distance else 0.0
            nx, ny, nz = (other_x - x) * scale, (other_y - y) * scale, (other_z - z) * scale
            x, y, z = x - cx, y - cy, z - cz
            # The normal through the nearest points, as its moment and its direction.
            lines.append((y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz))
            distances.append(distance - padding)
        return np.array(distances), np.dot(lines, self._axes.T)

    def levers(self, poses: Iterable[Array]) -> tuple[Array, Array]:
        """Two arrays of parts x DOFs that bound how fast a distance can change, over these poses.

        The first is how far the part's surface moves against the other side of the joint, in m for each rad or m.
        The second is the share of any such motion that can lead toward the part: less than 1 only for a plane.
        """
        model, data, geoms = self._model, self._data, self._geoms
        kinds = np.array([part.shape.type for part in self._parts])
        has_axis = np.isin(kinds, ("capsule", "cylinder"))
        half_length = np.where(has_axis, model.geom_size[geoms, 1], 0.0)[:, None]
        # A round surface that turns about its own centre does not move, so its radius does not count.
        width = np.where(kinds == "cylinder", model.geom_size[geoms, 0], model.geom_rbound[geoms])
        width[np.isin(kinds, ("sphere", "capsule"))] = 0.0
        radius, tilt = np.zeros((2, len(geoms), model.nv))
        for pose in poses:
            self.set_position(pose)
            directions = data.geom_xmat[geoms, 2::3]
            ends = data.geom_xpos[geoms] + np.array([half_length * directions, -half_length * directions])
            offsets = ends[:, :, None] - data.xanchor
            squares = (offsets**2).sum(axis=3) - (offsets * data.xaxis).sum(axis=3) ** 2
            radius = np.maximum(radius, np.sqrt(abs(squares)).max(axis=0))
            tilt = np.maximum(tilt, np.sqrt(abs(1 - (directions @ data.xaxis.T) ** 2)))
        is_plane, is_slide = (kinds == "plane")[:, None], self._robot.by_kind((0, 1)) == 1
        levers = np.where(is_plane, np.inf, _SAMPLING_ALLOWANCE * (radius + width[:, None]))
        return np.where(is_slide, 1.0, levers), np.where(is_plane & ~is_slide, tilt, 1.0)

    def _distance(self, one: int, other: int, nearest_points: Array | None) -> float:
        distance: float = mujoco.mj_geomDistance(self._model, self._data, one, other, _FAR, nearest_points)
        if distance:
            return distance
        # MuJoCo before 3.12, which robosuite needs, gives zero for 1% of the boxes and hulls that are apart.
        # The slightest shift gives the true distance.
        for _ in range(_NUDGES):
            self._data.geom_xpos[one] += _NUDGE
            if distance := mujoco.mj_geomDistance(self._model, self._data, one, other, _FAR, nearest_points):
                break
        return distance
