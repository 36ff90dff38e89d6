"""How an arm's joints move its tool, to first order at the setpoint."""

import math

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.ik import SINGULAR, damped_inverse, row_weights, singular_values, task_rows
from superdex_ros.model.transform import TransformRT
from superdex_ros.motion.reference import GroupReference

_WATCHED = 0.08  # the Jacobian's least singular value, as a share of its greatest, from which a singularity is near
_DAMPING_SHARE = 0.5  # of the squared error
_PROBE = 0.01  # rad or m


class ToolModel:
    """Pose errors have weighted rows, and so are in m. Poses are in the root frame."""

    def __init__(self, reference: GroupReference, *, holds_orientation: bool = True) -> None:
        self._reference, self._weights = reference, row_weights(reference.group)
        self._counts = np.repeat([1.0, float(holds_orientation)], 3) * self._weights
        self.pose = reference.kinematics.pose_at(reference.setpoint.position)
        self.jacobian = reference.kinematics.jacobian()  # not weighted
        self.weighted = self.jacobian * self._weights[:, None]
        values = singular_values(reference.group, self.weighted)
        self._least, self._floor = float(values[-1]), SINGULAR * float(values[0])
        self._singularity = max(1 - self._least / (_WATCHED * float(values[0])), 0.0)  # from 0, far away, to 1

    def error_to(self, pose: TransformRT) -> Array:
        error: Array = self.pose.error_to(pose) * self._counts
        return error

    def inverse(self, heading: Array, distance: float = 0.0) -> Array:
        """The matrix that turns a pose error into a change of the joints, for a tool that is heading this way.

        `distance` is how far the tool is from its aim, in m. A joint that is running out of room leaves the work to
        the others.
        """
        setpoint = self._reference.setpoint
        # This keeps a stretched arm from shaking at a goal out of reach.
        damping = _DAMPING_SHARE * (distance * self._singularity) ** 2
        inverse = damped_inverse(self.weighted, damping)
        room = setpoint.room(inverse.dot(heading))
        if room is not None and (mobility := np.minimum(room / setpoint.max_step, 1.0)).min() < 1:
            inverse = mobility[:, None] * damped_inverse(self.weighted * mobility, damping)
        return inverse

    def share_before_singularity(self, way: Array) -> float:
        """The share of this displacement of the joints, up to 1, that keeps the arm out of a singularity."""
        length = math.hypot(*way.tolist())
        if not (self._singularity and length):
            return 1.0
        kinematics = self._reference.kinematics
        kinematics.set_position(self._reference.setpoint.position + way * (_PROBE / length))
        probed = singular_values(self._reference.group, kinematics.jacobian() * self._weights[:, None])
        loss = (self._least - float(probed[-1])) * length / _PROBE
        return min(max(self._least - self._floor, 0.0) / loss, 1.0) if loss > 1e-9 else 1.0

    def along_singularity(self, way: Array) -> Array:
        """The displacement, with less of the part that gains the tool least, if that leads into a singularity."""
        if not self._singularity:
            return way
        weakest = np.linalg.svd(task_rows(self._reference.group, self.weighted), full_matrices=False)[2][-1]
        part = weakest * weakest.dot(way)
        kept: Array = way - (1 - self.share_before_singularity(part)) * part
        return kept
