"""NULLSPACE_POSTURE: holds the joints that a tool-space law leaves free, without pushing on the tool."""

import math
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Params
from superdex_ros.model.cholesky import solve_positive_definite
from superdex_ros.settings.values import NotNegative, Positive

_REGULARISATION = 1e-5 * np.eye(6)  # keeps the projection defined at a singularity


@dataclass
class NullspacePostureParams(Params):
    kp: NotNegative = 0.0  # N m/rad, in the nullspace
    kd: NotNegative = 0.0  # N m s/rad, in the nullspace
    damping: NotNegative = 0.0  # N m s/rad, on every joint
    max_effort: Positive = 10.0  # N m: the spring's norm, so that a far posture pulls no harder


@dataclass
class NullspacePostureObsv:
    controlled_dofs: slice | Indices
    dof_positions: Array
    dof_velocities: Array
    tool_jacobian: Array


@dataclass
class NullspacePostureTarget:
    target_pose: Array
    pose_leads: bool = True  # False while the tool's target is the posture's own pose


class NullspacePosture(BuiltinController[NullspacePostureParams]):
    """A spring to the joint reference, projected into the nullspace of the tool's Jacobian while a pose leads."""

    Params = NullspacePostureParams

    def compute_output(self, obsv: NullspacePostureObsv, target: NullspacePostureTarget) -> Array:
        params, joints = self.params, obsv.controlled_dofs
        jacobian, velocity = obsv.tool_jacobian[:, joints], obsv.dof_velocities[joints]
        error = (target.target_pose - obsv.dof_positions)[joints]
        stiffness = min(params.kp, params.max_effort / (math.sqrt(error.dot(error)) or 1e-300))
        wanted = stiffness * error - params.kd * velocity
        # Under a joint goal both springs pull to the same place, so this one may push on the tool.
        projected = wanted if target.pose_leads else -params.kd * velocity
        on_tool = solve_positive_definite(jacobian.dot(jacobian.T) + _REGULARISATION, jacobian.dot(projected))
        efforts = np.zeros(len(obsv.dof_positions))
        efforts[joints] = wanted - on_tool.dot(jacobian) - params.damping * velocity
        return efforts
