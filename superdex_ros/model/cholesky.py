"""Small positive definite systems. At this size MuJoCo's factorisation is quicker than numpy's solvers."""

import mujoco
import numpy as np

from superdex_ros.arrays import Array

_MIN_PIVOT = 1e-15


def is_positive_definite(matrix: Array) -> bool:
    """Whether this symmetric matrix is positive definite. It is overwritten."""
    return bool(mujoco.mju_cholFactor(matrix, _MIN_PIVOT) == len(matrix))


def solve_positive_definite(matrix: Array, vector: Array) -> Array:
    """The x for which `matrix` x = `vector`. The matrix is overwritten."""
    mujoco.mju_cholFactor(matrix, _MIN_PIVOT)
    solution = np.empty(len(vector))
    mujoco.mju_cholSolve(solution, matrix, vector)
    return solution


def task_mobility(mass: Array, jacobian: Array) -> Array:
    """J M^-1 J^T. Factoring M = L L^T with J stacked below it leaves J L^-T there."""
    rows, size = jacobian.shape
    stacked = np.zeros((size + rows, size + rows))
    stacked[:size, :size], stacked[size:, :size] = mass, jacobian
    mujoco.mju_cholFactor(stacked, _MIN_PIVOT)
    half = stacked[size:, :size]
    product: Array = half.dot(half.T)
    return product
