"""OSC_POSE: robosuite's operational-space law, which weights the tool's spring by its inertia."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Error, Params, read_params
from superdex_ros.model.cholesky import is_positive_definite, solve_positive_definite, task_mobility
from superdex_ros.model.transform import TransformRT, conjugate, multiply, subtract
from superdex_ros.settings.parse import NOT_NEGATIVE
from superdex_ros.settings.values import NotNegative

# Up to this condition number of J M^-1 J^T the law is exactly robosuite's. Beyond it robosuite's
# task inertia grows without bound, and ours fades to zero in the direction that is being lost.
MAX_CONDITION = 1e4
_SHIFT = np.eye(6) / MAX_CONDITION
_BLOCKS = np.kron(np.eye(2), np.ones((3, 3)))  # translation and rotation, each alone

PerAxis = Annotated[float | tuple[float, ...], NOT_NEGATIVE]  # one, or x, y, z, rx, ry, rz in world axes


@dataclass
class OscPoseParams(Params):
    kp: PerAxis = 150.0  # 1/s^2
    damping_ratio: PerAxis = 1.0
    uncouple_pos_ori: bool = True
    nullspace_kp: NotNegative = 10.0  # 1/s^2, critically damped


@dataclass
class OscPoseObsv:
    controlled_dofs: slice | Indices
    dof_positions: Array
    dof_velocities: Array
    world_from_root: TransformRT
    world_from_ee: TransformRT
    tool_jacobian: Array
    mass_matrix: Array
    bias_effort: Array


@dataclass
class OscPoseTarget:
    root_from_target_ee: TransformRT
    target_pose: Array  # the posture
    target_task_gains: Array | None = None  # kp and kd, 2 x 6, in place of the params


class OscPose(BuiltinController[OscPoseParams]):
    """Operational space control: a spring and a damper on the tool's acceleration, times the task inertia."""

    Params = OscPoseParams
    _cached: tuple[object, Array] = (None, np.zeros(0))

    def set_params(self, params: OscPoseParams | str) -> None:
        checked = read_params(OscPoseParams, params)
        if {np.size(checked.kp), np.size(checked.damping_ratio)} - {1, 6}:
            raise Error("kp and damping_ratio take one value or six")
        self.params = checked

    def compute_output(self, obsv: OscPoseObsv, target: OscPoseTarget) -> Array:
        params, joints = self.params, obsv.controlled_dofs
        jacobian, velocity = obsv.tool_jacobian[:, joints], obsv.dof_velocities[joints]
        mass = obsv.mass_matrix[joints][:, joints]
        gains = self._gains() if target.target_task_gains is None else target.target_task_gains
        goal, pose = target.root_from_target_ee, obsv.world_from_ee
        if not obsv.world_from_root.is_identity():
            goal = obsv.world_from_root * goal
        x, y, z, w = multiply(goal.q, conjugate(pose.q))
        error = np.array((*subtract(goal.p, pose.p), 2 * w * x, 2 * w * y, 2 * w * z))  # sin(angle) * axis
        acceleration = gains[0] * error - gains[1] * jacobian.dot(velocity)
        posture = params.nullspace_kp * (target.target_pose - obsv.dof_positions)[joints]
        posture -= 2 * math.sqrt(params.nullspace_kp) * velocity
        # N^T M a = M a - J^T L J a, which saves forming the projector N.
        wrench = _wrench(
            task_mobility(mass, jacobian), acceleration, jacobian.dot(posture), uncoupled=params.uncouple_pos_ori
        )
        efforts = np.zeros(len(obsv.dof_positions))
        efforts[joints] = wrench.dot(jacobian) + mass.dot(posture) + obsv.bias_effort[joints]
        return efforts

    def _gains(self) -> Array:
        key = (self.params.kp, self.params.damping_ratio)
        if key != self._cached[0]:
            kp = np.broadcast_to(self.params.kp, 6)
            self._cached = (key, np.array([kp, 2 * np.sqrt(kp) * self.params.damping_ratio]))
        return self._cached[1]


def _wrench(mobility: Array, wanted: Array, unwanted: Array, *, uncoupled: bool) -> Array:
    """The task inertia times the tool's wanted acceleration, less that which the posture would give it."""
    # A matrix that is still positive definite after this shift is conditioned well enough.
    if is_positive_definite(mobility - _SHIFT * sum(mobility.diagonal().tolist())):
        if uncoupled:
            return solve_positive_definite(mobility * _BLOCKS, wanted) - solve_positive_definite(mobility, unwanted)
        return solve_positive_definite(mobility, wanted - unwanted)
    values, vectors = np.linalg.eigh([mobility, mobility * _BLOCKS])
    floor = values[0, -1] / MAX_CONDITION
    whole, blocks = (vectors * (values / np.maximum(values, floor) ** 2)[:, None]) @ vectors.swapaxes(1, 2)
    return np.asarray((blocks if uncoupled else whole).dot(wanted) - whole.dot(unwanted))
