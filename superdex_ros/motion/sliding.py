"""Turning a motion that pushes into a surface into one that slides along it."""

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.ik import joint_change, row_weights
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


def slide_pose(reference: GroupReference, pose: TransformRT) -> tuple[TransformRT, Obstruction | None]:
    """The pose, shifted as little as will keep the arm off the surfaces nearby, and the surface that shifted it."""
    if (surfaces := reference.surfaces()) is None:
        return pose, None
    weights = row_weights(reference.group)
    error = reference.kinematics.pose_at(reference.setpoint.position).error_to(pose) * weights
    jacobian = reference.kinematics.jacobian() * weights[:, None]
    # How each distance grows with the tool's position and orientation.
    rates = surfaces.gradients @ np.array([joint_change(jacobian, unit) for unit in np.eye(6)]).T
    can_help = np.linalg.norm(rates[:, :3], axis=1) > _LEAST_RATE
    shift, obstruction = _push_out(surfaces, rates[:, :3], _depths(rates.dot(error), surfaces.room) * can_help)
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
