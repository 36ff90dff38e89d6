"""A mesh as a collision shape: its convex hull, with few enough corners to be quick and to fit in a trace."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.model.prefab import CollisionShape
from superdex_ros.model.transform import TransformRT, from_wxyz, vector
from superdex_ros.settings.values import Vector

MESH_SUFFIXES = (".stl", ".obj", ".msh")  # what MuJoCo reads
_CORNER_COUNTS = (64, 256, 1024)  # the first is used that misses the mesh by no more than this:
_CLOSE_ENOUGH = 0.001  # m
_DECIMALS = 5  # of a coordinate in m


def hull_of_file(file: str, scale: Vector) -> CollisionShape:
    """The hull of a mesh file, in the mesh's own frame. Raises `InputError` if the file cannot be used."""
    path = Path(file)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path.name} is not an STL or OBJ file")
    if not path.is_file():
        raise InputError(f"{path.name} is missing")
    try:
        return _hull(file=file, scale=scale)
    except ValueError:
        raise InputError(f"MuJoCo cannot read {path.name} as a solid") from None


def hull_of_points(points: Array) -> CollisionShape:
    """The hull of these points, n x 3 in m. Raises `InputError` if they lie in one plane."""
    try:
        return _hull_of_bytes(points.astype(np.float64).tobytes())
    except ValueError:
        raise InputError("its mesh is flat") from None


@lru_cache(256)
def _hull_of_bytes(points: bytes) -> CollisionShape:
    """An MJCF is read several times for one run."""
    return _hull(uservert=np.frombuffer(points))


def _hull(**mesh: Any) -> CollisionShape:
    for count in _CORNER_COUNTS:
        shape = _padded_hull(count, mesh)
        if shape.size[0] <= _CLOSE_ENOUGH:
            break
    return shape


def _padded_hull(corner_count: int, mesh: dict[str, Any]) -> CollisionShape:
    spec = mujoco.MjSpec()
    spec.add_mesh(name="mesh", maxhullvert=corner_count, **mesh)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="mesh")
    model = spec.compile()
    # MuJoCo has moved the vertices to the mesh's centre of mass and principal axes.
    axes = TransformRT(from_wxyz(model.mesh_quat[0])).rotation_matrix()
    vertices = model.mesh_vert @ axes.T + model.mesh_pos[0]
    face_count = model.mesh_graph[1]
    faces = model.mesh_graph[-3 * face_count :].reshape(-1, 3)
    corners = vertices[np.unique(faces)]
    padding = _furthest_outside(vertices, vertices[faces], corners)
    points = tuple(vector(corner) for corner in corners.round(_DECIMALS))
    return CollisionShape("hull", (round(padding, _DECIMALS), 0.0, 0.0), points=points)


def _furthest_outside(vertices: Array, triangles: Array, corners: Array) -> float:
    """How far the vertices that the hull has left out stand beyond its faces, in m."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    return max(float((vertices @ normal).max() - (corners @ normal).max()) for normal in normals)
