"""JOINT_POSITION, JOINT_VELOCITY and JOINT_TORQUE: robosuite's joint-space laws."""

from collections import deque
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Gains, Params, empty, sized


@dataclass
class JointPositionParams(Params):
    kp: Gains = empty()  # 1/s^2; N m/rad without torque compensation
    damping_ratio: Gains = empty()  # 1 if left out
    kd: Gains = empty()  # in place of damping_ratio
    use_torque_compensation: bool = True


@dataclass
class JointPositionObsv:
    controlled_dofs: slice | Indices
    dof_positions: Array
    dof_velocities: Array
    mass_matrix: Array
    bias_effort: Array


@dataclass
class JointPositionTarget:
    target_pose: Array
    target_joint_gains: Array | None = None  # kp and kd, 2 x n, in place of the params


@dataclass
class JointVelocityParams(Params):
    kp: Gains = empty()  # N m s/rad
    times_effort_range: bool = False  # multiply kp by twice the effort limit, as robosuite does a scalar kp


@dataclass
class JointVelocityObsv:
    controlled_dofs: slice | Indices
    dof_velocities: Array
    bias_effort: Array
    effort_limits: Array


@dataclass
class JointVelocityTarget:
    target_velocity: Array


@dataclass
class JointTorqueParams(Params):
    use_torque_compensation: bool = True


@dataclass
class JointTorqueObsv:
    bias_effort: Array


@dataclass
class JointTorqueTarget:
    target_effort: Array


P = TypeVar("P", JointPositionParams, JointTorqueParams)


class _OptionalCompensation(BuiltinController[P]):
    @property
    def compensates_gravity(self) -> bool:
        return self.params.use_torque_compensation


class JointPosition(_OptionalCompensation[JointPositionParams]):
    """M (kp e - kd v) + bias"""

    Params = JointPositionParams

    def compute_output(self, obsv: JointPositionObsv, target: JointPositionTarget) -> Array:
        params, joints, size = self.params, obsv.controlled_dofs, len(obsv.dof_positions)
        if target.target_joint_gains is not None:
            kp, kd = target.target_joint_gains
        else:
            kp = sized(params.kp, size, "kp")
            ratio = sized(params.damping_ratio, size, "damping_ratio") if len(params.damping_ratio) else 1.0
            kd = sized(params.kd, size, "kd") if len(params.kd) else 2 * np.sqrt(kp) * ratio
        law = (kp * (target.target_pose - obsv.dof_positions) - kd * obsv.dof_velocities)[joints]
        if params.use_torque_compensation:
            law = obsv.mass_matrix[joints][:, joints].dot(law) + obsv.bias_effort[joints]
        efforts = np.zeros(size)
        efforts[joints] = law
        return efforts


class JointVelocity(BuiltinController[JointVelocityParams]):
    """A PID whose sum and difference are per step, with no dt, so it depends on the control rate."""

    Params = JointVelocityParams
    _sum: Array | float = 0.0
    _previous: Array | float = 0.0
    _differences: deque[Array] | None = None
    _saturated = False

    def reset(self) -> None:
        self._sum, self._previous, self._differences, self._saturated = 0.0, 0.0, None, False

    def compute_output(self, obsv: JointVelocityObsv, target: JointVelocityTarget) -> Array:
        joints, size = obsv.controlled_dofs, len(obsv.dof_velocities)
        error = (target.target_velocity - obsv.dof_velocities)[joints]
        self._differences = self._differences or deque(maxlen=5)
        self._differences.append(error - self._previous)
        self._previous = error
        if not self._saturated:
            self._sum = self._sum + error
        pid = error + 0.005 * self._sum + 0.001 * sum(self._differences) / len(self._differences)
        limits = obsv.effort_limits[joints]
        kp = sized(self.params.kp, size, "kp")[joints] * (2 * limits if self.params.times_effort_range else 1.0)
        wanted = kp * pid + obsv.bias_effort[joints]
        efforts = np.zeros(size)
        efforts[joints] = clamp(wanted, -limits, limits)
        self._saturated = bool((efforts[joints] != wanted).any())
        return efforts


class JointTorque(_OptionalCompensation[JointTorqueParams]):
    """The goal's effort + bias"""

    Params = JointTorqueParams

    def compute_output(self, obsv: JointTorqueObsv, target: JointTorqueTarget) -> Array:
        return target.target_effort + (obsv.bias_effort if self.params.use_torque_compensation else 0.0)
