"""What an MJCF draws on each body, as shapes that a URDF can hold."""

from pathlib import Path
from typing import Any

import mujoco

from superdex_ros.model.mjcf import compile_spec, load_spec
from superdex_ros.model.prefab import Shape
from superdex_ros.model.transform import TransformRT, from_wxyz, quaternion, transform, vector

_LAST_VISIBLE_GROUP = 2  # in MuJoCo's viewer


def read_shapes(path: Path) -> dict[str, list[Shape]]:
    """The visible geoms of each body, by its name."""
    spec = load_spec(path)
    model = compile_spec(spec)
    files = [str(path.resolve().parent / spec.meshdir / mesh.file) for mesh in spec.meshes]
    shapes: dict[str, list[Shape]] = {}
    for geom in map(model.geom, range(model.ngeom)):
        rgba = quaternion(model.mat_rgba[geom.matid[0]] if geom.matid[0] >= 0 else geom.rgba)
        if geom.group[0] <= _LAST_VISIBLE_GROUP and rgba[3] > 0:
            for shape in _shapes(model, geom, files):
                shape.rgba = rgba
                shapes.setdefault(model.body(geom.bodyid[0]).name, []).append(shape)
    return shapes


def _shapes(model: Any, geom: Any, files: list[str]) -> list[Shape]:
    kind, size = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_"), vector(geom.size)
    pose = transform(from_wxyz(geom.quat), vector(geom.pos))
    if kind == "MESH" and Path(files[mesh := geom.dataid[0]]).is_file():
        # MuJoCo has moved the vertices to the mesh's centre of mass, and the geom with them.
        centring = transform(from_wxyz(model.mesh_quat[mesh]), vector(model.mesh_pos[mesh]))
        return [Shape("mesh", vector(model.mesh_scale[mesh]), (pose * centring.inverse()).as_pose(), file=files[mesh])]
    if kind == "CAPSULE":
        ends = [pose * TransformRT(translation=(0, 0, height)) for height in (-size[1], size[1])]
        return [Shape("cylinder", size, pose.as_pose()), *(Shape("sphere", size, end.as_pose()) for end in ends)]
    if kind == "CYLINDER":
        return [Shape("cylinder", size, pose.as_pose())]
    if kind == "SPHERE":
        return [Shape("sphere", size, pose.as_pose())]
    return [Shape("box", size, pose.as_pose())] if kind in ("BOX", "ELLIPSOID", "MESH") else []
