"""Damped inverse kinematics, one small step at a time."""

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.model.cholesky import solve_positive_definite
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.transform import TransformRT

_DAMPING = 0.03**2  # m^2
_METRES_PER_RADIAN = 0.3  # so that an unreachable goal gives up orientation and position in proportion
_ROW_WEIGHTS = np.array([1.0, 1.0, 1.0, *[_METRES_PER_RADIAN] * 3])


class InverseKinematics:
    """Moves `joints` toward a tool pose, within their limits and by at most `max_step` a call."""

    def __init__(self, kinematics: Kinematics, joints: Indices, lower: Array, upper: Array, max_step: Array) -> None:
        self._kinematics = kinematics
        self._joints = joints
        self._lower, self._upper, self._max_step = lower[joints], upper[joints], max_step[joints]

    def step(self, position: Array, root_from_target: TransformRT) -> Array:
        kinematics = self._kinematics
        kinematics.set_state(position)
        error = kinematics.world_from_tool().error_to(kinematics.world_from_root * root_from_target) * _ROW_WEIGHTS
        jacobian = kinematics.tool_jacobian()[:, self._joints] * _ROW_WEIGHTS[:, None]
        # Damping that grows with the error keeps a stretched arm from shaking at a goal out of reach.
        damping = (_DAMPING + float(np.sqrt(error @ error))) * np.eye(6)
        start = position[self._joints]
        for _ in self._joints:
            change = jacobian.T @ solve_positive_definite(jacobian @ jacobian.T + damping, error)
            blocked = ((start <= self._lower) & (change < 0)) | ((start >= self._upper) & (change > 0))
            if not blocked.any():
                break
            jacobian[:, blocked] = 0.0  # the other joints take over from one at its limit
        change /= max(1.0, float(np.max(np.abs(change) / self._max_step)))
        result = position.copy()
        result[self._joints] = clamp(start + change, np.minimum(self._lower, start), np.maximum(self._upper, start))
        return result
