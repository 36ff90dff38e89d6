"""Turning a motion that pushes into a surface into one that slides along it."""

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.ik import damped_inverse, row_weights
from superdex_ros.model.transform import ZERO, TransformRT, moved, vector
from superdex_ros.motion.reference import GroupReference, Surfaces
from superdex_ros.motion.status import Obstruction

SLIDING_S = 0.15  # in which a sliding motion closes, or opens, its gap to the surface
_SWEEPS = 10
_ROUNDING = 1e-6  # m
_DAMPING = 1e-6  # keeps a surface that the motion can hardly leave from asking for a huge one
_LEAST_RATE = 0.3  # m for each m of the tool: with less, moving the tool is not the way to keep off a surface


def slide_joints(reference: GroupReference, way: Array, seconds: float) -> tuple[Array, Obstruction | None]:
    """The displacement of the joints that is nearest to `way`, and keeps off the surfaces nearby.

    `seconds` is how long the way would take. Also returns the surface that has changed it, if one has.
    """
    if (surfaces := reference.surfaces()) is None:
        return way, None
    room = surfaces.room * max(seconds / SLIDING_S, 1.0)
    correction, obstruction = _push_out(surfaces, surfaces.gradients, _depths(surfaces.gradients.dot(way), room))
    return way + correction, obstruction


class PoseSlide:
    """Shifts poses of the tool as little as will keep the arm off the surfaces that are near its setpoint."""

    def __init__(self, reference: GroupReference) -> None:
        self._surfaces = reference.surfaces()
        if self._surfaces is None:
            return
        weights = row_weights(reference.group)
        self._here = reference.kinematics.pose_at(reference.setpoint.position)
        # How each distance grows with the tool's position and orientation.
        inverse = damped_inverse(reference.kinematics.jacobian() * weights[:, None])
        self._rates = self._surfaces.gradients @ inverse * weights
        self._can_help = np.linalg.norm(self._rates[:, :3], axis=1) > _LEAST_RATE

    def shifted(self, pose: TransformRT) -> tuple[TransformRT, Obstruction | None]:
        """The pose to aim at in place of this one, and the surface that shifted it."""
        if self._surfaces is None:
            return pose, None
        depths = _depths(self._rates.dot(self._here.error_to(pose)), self._surfaces.room) * self._can_help
        shift, obstruction = _push_out(self._surfaces, self._rates[:, :3], depths)
        return (moved(pose, vector(shift), ZERO), obstruction) if obstruction else (pose, None)


def _depths(gains: Array, room: Array) -> Array:
    """How much too deep a motion ends that gains this much on each surface, in m. Only one that pushes in is lifted."""
    return -gains - np.where(gains < -_ROUNDING, room, np.maximum(room, 0.0))


def _push_out(surfaces: Surfaces, rates: Array, depths: Array) -> tuple[Array, Obstruction | None]:
    """The least x for which `rates @ x >= depths`, by Hildreth's method, and the surface that pushes hardest."""
    change, pushes = np.zeros(rates.shape[1]), [0.0] * len(depths)
    if depths.max() <= 0:
        return change, None
    for _ in range(_SWEEPS):
        before = list(pushes)
        for row, (rate, depth) in enumerate(zip(rates, depths.tolist(), strict=True)):
            push = max(pushes[row] + (depth - rate.dot(change)) / (rate.dot(rate) + _DAMPING), 0.0)
            change += (push - pushes[row]) * rate
            pushes[row] = push
        if max(abs(push - old) for push, old in zip(pushes, before, strict=True)) < 1e-5:
            break
    return change, surfaces.obstructions[int(np.argmax(pushes))]
