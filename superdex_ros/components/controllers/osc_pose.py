"""OSC_POSE: robosuite's operational-space law, which weights the tool's spring by its inertia."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Error, Params, read_params
from superdex_ros.model.transform import TransformRT, conjugate, multiply, subtract
from superdex_ros.settings.parse import NOT_NEGATIVE
from superdex_ros.settings.schema import NotNegative

# Up to this condition number of J M^-1 J^T the law is exactly robosuite's. Beyond it robosuite's
# task inertia grows without bound, and ours fades to zero in the direction that is being lost.
MAX_CONDITION = 1e4
# The whole matrix, and its translation and rotation blocks alone.
_WHOLE_AND_BLOCKS = np.array([np.ones((6, 6)), np.kron(np.eye(2), np.ones((3, 3)))])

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
        whole, blocks = _task_inertias(jacobian.dot(np.linalg.solve(mass, jacobian.T)))
        posture = params.nullspace_kp * (target.target_pose - obsv.dof_positions)[joints]
        posture -= 2 * math.sqrt(params.nullspace_kp) * velocity
        # N^T M a = M a - J^T L J a, which saves forming the projector N.
        wrench = (blocks if params.uncouple_pos_ori else whole).dot(acceleration) - whole.dot(jacobian.dot(posture))
        efforts = np.zeros(len(obsv.dof_positions))
        efforts[joints] = wrench.dot(jacobian) + mass.dot(posture) + obsv.bias_effort[joints]
        return efforts

    def _gains(self) -> Array:
        key = (self.params.kp, self.params.damping_ratio)
        if key != self._cached[0]:
            kp = np.broadcast_to(self.params.kp, 6)
            self._cached = (key, np.array([kp, 2 * np.sqrt(kp) * self.params.damping_ratio]))
        return self._cached[1]


def _task_inertias(mobility: Array) -> Array:
    both = mobility * _WHOLE_AND_BLOCKS
    try:
        inverses: Array = np.asarray(np.linalg.inv(both), np.float64)
        # The product of the traces is at least the condition number, and far cheaper.
        if 0 < sum(inverses[0].diagonal().tolist()) * sum(mobility.diagonal().tolist()) < MAX_CONDITION:
            return inverses
    except np.linalg.LinAlgError:
        pass
    values, vectors = np.linalg.eigh(both)
    floor = values[0, -1] / MAX_CONDITION
    faded: Array = (vectors * (values / np.maximum(values, floor) ** 2)[:, None]) @ vectors.swapaxes(1, 2)
    return faded
