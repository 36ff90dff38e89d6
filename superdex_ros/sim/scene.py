"""A scene around the robot: the bodies of an MJCF file, in the world frame."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from superdex_ros.errors import InputError, errors_in_file, unknown
from superdex_ros.model.mjcf import compile_spec, load_spec
from superdex_ros.model.transform import TransformRT, from_wxyz, transform, vector, wxyz
from superdex_ros.settings.load import SCENES, scene_names

PREFIX = "scene/"  # of every name from the scene, so that none clashes with the robot's
_LARGE_IMPEDANCE_RATIO = 10.0


def add_scene(spec: Any, scene: str, *, tune_solver: bool) -> bool:
    """Add a shipped scene or a file to a `mujoco.MjSpec`. Returns whether it has ground of its own for its objects."""
    path = SCENES / f"{scene}.xml" if scene in scene_names() else Path(scene)
    try:
        if not path.suffix:
            raise InputError(unknown("scene", path.name, scene_names()))
        with errors_in_file(str(path)):
            child = load_spec(path)
            model = compile_spec(child)
    except InputError as error:
        raise InputError(str(error), "sim.scene") from None
    for key in list(child.keys):
        child.delete(key)
    # MuJoCo warns of every option in which the two differ, and keeps ours.
    if tune_solver:  # with the usual cone, an object creeps out of a firm grip
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _LARGE_IMPEDANCE_RATIO
    child.option = spec.option
    spec.attach(child, prefix=PREFIX, frame=spec.worldbody.add_frame())
    is_fixed = model.body_weldid[model.geom_bodyid] == 0
    return bool((is_fixed & ((model.geom_contype | model.geom_conaffinity) != 0)).any())


class Objects:
    """The free bodies of a simulation, by their names in their MJCF. Poses are in the world frame."""

    def __init__(self, model: Any, data: Any) -> None:
        self._model, self._data = model, data
        free = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE))
        self._joints = {model.body(model.jnt_bodyid[joint]).name.removeprefix(PREFIX): joint for joint in free}

    def poses(self) -> dict[str, TransformRT]:
        places = {name: self._data.joint(joint).qpos for name, joint in self._joints.items()}
        return {name: transform(from_wxyz(place[3:]), vector(place[:3])) for name, place in places.items()}

    def place(self, name: str, pose: TransformRT) -> None:
        """Put an object there, at rest."""
        if name not in self._joints:
            raise InputError(
                unknown("object", name, self._joints) if self._joints else "there are no objects. Set sim.scene"
            )
        joint = self._data.joint(self._joints[name])
        joint.qpos, joint.qvel = (*pose.p, *wxyz(pose.q)), 0.0
        mujoco.mj_forward(self._model, self._data)
