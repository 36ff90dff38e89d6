"""Inverse kinematics by damped least squares."""

import numpy as np

from superdex_ros.arrays import Array, clamp, largest
from superdex_ros.model.cholesky import solve_positive_definite
from superdex_ros.model.groups import Group, GroupKinematics
from superdex_ros.model.transform import TransformRT

# How many m of position an error of 1 rad in orientation is worth. An arm that cannot have both gives up orientation.
_TURN_WEIGHT, _TURN_WEIGHT_OF_FEW_JOINTS = 0.3, 0.01
_LEAST_DAMPING = 0.002**2  # m^2
_IDENTITY = np.eye(6)
_LONGEST_STRIDE = 0.3  # rad or m
SINGULAR = 0.012  # the least singular value, as a share of the greatest, down to which a stream or a twist may go
_SOLVED = 1e-4  # m


def turn_weight(group: Group) -> float:
    """The m of position that 1 rad of orientation is worth to this arm."""
    return _TURN_WEIGHT if group.can_hold_orientation else _TURN_WEIGHT_OF_FEW_JOINTS


def row_weights(group: Group) -> Array:
    """The weights that bring a pose error, and a Jacobian's rows, to m."""
    return np.repeat([1.0, turn_weight(group)], 3)


def joint_change(jacobian: Array, error: Array, damping: float = 0.0) -> Array:
    """The least change of the joints that removes this pose error, to first order. Both have weighted rows.

    `damping`, in m^2, shortens the change in directions in which the tool can hardly move.
    """
    square = jacobian.dot(jacobian.T) + (_LEAST_DAMPING + damping) * _IDENTITY
    change: Array = solve_positive_definite(square, error).dot(jacobian)
    return change


def damped_inverse(jacobian: Array, damping: float = 0.0) -> Array:
    """The matrix that does what `joint_change` does, for any error."""
    square = jacobian.dot(jacobian.T) + (_LEAST_DAMPING + damping) * _IDENTITY
    return np.asarray(np.linalg.solve(square, jacobian).T, dtype=np.float64)


def singular_values(group: Group, weighted_jacobian: Array) -> Array:
    """From the greatest to the least. An arm of few joints is singular only where it cannot choose the position."""
    return np.asarray(np.linalg.svd(task_rows(group, weighted_jacobian), compute_uv=False), dtype=np.float64)


def task_rows(group: Group, jacobian: Array) -> Array:
    return jacobian if group.can_hold_orientation else jacobian[:3]


def nearest_solution(
    group: Group,
    kinematics: GroupKinematics,
    start: Array,
    target: TransformRT,
    limits: tuple[Array, Array],
    tries: int,
) -> tuple[Array, float]:
    """The joints' position that brings the tool nearest to `target`, by iterating from `start` within their limits.

    Also returns how near that is, in weighted m, which is zero for a solution. The orientation counts only for an
    arm that can hold it.
    """
    weights = row_weights(group)
    lower, upper = np.minimum(limits[0], start), np.maximum(limits[1], start)
    position, nearest = start, (start, np.inf)
    for _ in range(tries):
        error = kinematics.pose_at(position).error_to(target) * weights
        if not group.can_hold_orientation:
            error[3:] = 0.0
        distance = float(np.linalg.norm(error))
        if distance < _SOLVED:
            return position, 0.0
        if distance < nearest[1]:
            nearest = (position, distance)
        jacobian = kinematics.jacobian() * weights[:, None]
        change = joint_change(jacobian, error, error.dot(error))
        is_stuck = ((position <= lower) & (change < 0)) | ((position >= upper) & (change > 0))
        if is_stuck.any():  # the other joints take over from one at its limit
            change = joint_change(jacobian * ~is_stuck, error, error.dot(error))
        position = clamp(position + change / max(1.0, largest(abs(change)) / _LONGEST_STRIDE), lower, upper)
    return nearest
