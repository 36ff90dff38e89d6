"""ADMITTANCE: makes an arm on position give way, by moving its command as the measured wrench says."""

import math
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.controllers.spring import SpringParams, ToolSpring, along_force
from superdex_ros.components.params import Error, read_params
from superdex_ros.model.transform import TransformRT
from superdex_ros.model.wrench import LEVER
from superdex_ros.settings.values import Positive

_PER_AXIS = np.repeat([1.0, LEVER**2], 3)  # a mass or a damping, as one for each of the six axes
_ROW_WEIGHTS = np.sqrt(_PER_AXIS)
_REGULARISATION = 0.02**2 * np.eye(6)  # m^2
_SEEK_SPEED = 0.015  # m/s. A servo meets a surface with a force in proportion to it
_RESISTING = (5.0, 20.0)  # N, between which the reference ceases to carry the tool against a force
_POSTURE_S = 0.5  # in which the joints that the tool leaves free go back to their reference
# A servo's lag makes the tool bounce on a hard surface. So the damping rises with how much the force is changing.
_AVERAGE_S, _CALMING_S = 0.05, 0.25
_FULL_CHANGE = 3.0  # N from its average, at which the damping is highest


@dataclass
class AdmittanceParams(SpringParams):
    mass: Positive = 3.0  # kg
    damping: Positive = 150.0  # N s/m, in free space
    contact_damping: Positive = 2000.0  # N s/m, the most on a hard surface


@dataclass
class AdmittanceObsv:
    controlled_dofs: slice | Indices
    dt: float
    dof_positions: Array
    commanded_pose: Array
    world_from_root: TransformRT
    world_from_ee: TransformRT
    tool_jacobian: Array
    tool_wrench: Array | None


@dataclass
class AdmittanceTarget:
    root_from_target_ee: TransformRT
    target_wrench: Array | None
    target_pose: Array
    target_velocity: Array


class Admittance(BuiltinController[AdmittanceParams]):
    """The tool behaves as a mass on a spring and a damper, whose far end is the reference."""

    Params = AdmittanceParams
    gives_way = True
    needs_wrench = True
    _spring: ToolSpring | None = None

    def set_params(self, params: AdmittanceParams | str) -> None:
        checked = read_params(AdmittanceParams, params)
        checked.stiffnesses()
        self.params = checked

    def reset(self) -> None:
        self._spring = None

    def compute_output(self, obsv: AdmittanceObsv, target: AdmittanceTarget) -> Array:
        if obsv.tool_wrench is None:
            raise Error("it needs the tool's wrench. Give the arm a WRIST_WRENCH sensor, with its topic")
        params, joints, dt = self.params, obsv.controlled_dofs, obsv.dt
        if self._spring is None:
            self._spring, self._twist = ToolSpring(_SEEK_SPEED), np.zeros(6)
            self._average, self._unrest, self._resistance = obsv.tool_wrench, 0.0, np.zeros(6)

        # The spring acts on the command and not on the tool, which trails it by the servo's lag.
        jacobian, pose = obsv.tool_jacobian[:, joints], obsv.commanded_pose + target.target_velocity * dt
        error = obsv.world_from_ee.error_to(obsv.world_from_root * target.root_from_target_ee)
        error -= jacobian.dot((pose - obsv.dof_positions)[joints])
        carried = jacobian.dot(target.target_velocity[joints])
        pull = self._spring.wrench(params, params.stiffnesses(), error, carried, target.target_wrench, dt)
        withheld = along_force(carried, target.target_wrench)
        withheld += self._resisted(carried - withheld, obsv.tool_wrench, dt)

        mass, damping = params.mass * _PER_AXIS, self._damping(obsv.tool_wrench, dt) * _PER_AXIS
        self._twist = (mass * self._twist + (pull + obsv.tool_wrench) * dt) / (mass + damping * dt)

        weighted, posture = jacobian * _ROW_WEIGHTS[:, None], (target.target_pose - pose)[joints] / _POSTURE_S
        if len(posture) <= len(self._twist):
            posture[:] = 0.0
        wanted = (self._twist - withheld) * _ROW_WEIGHTS - weighted.dot(posture)
        pose[joints] += dt * (
            posture + np.linalg.solve(weighted.dot(weighted.T) + _REGULARISATION, wanted).dot(weighted)
        )
        self.require_actor().set_articulated_target_pose(pose)
        return np.zeros(0)

    def _resisted(self, carried: Array, wrench: Array, dt: float) -> Array:
        """The part of the reference's twist that leads into a contact. Only the capped spring may go there."""
        self._resistance *= math.exp(-dt / _CALMING_S)
        if wrench[:3].dot(wrench[:3]) > self._resistance[:3].dot(self._resistance[:3]):
            self._resistance = wrench.copy()
        if self._resistance[:3].dot(carried[:3]) >= 0:
            return np.zeros(6)
        share = (math.hypot(*self._resistance[:3].tolist()) - _RESISTING[0]) / (_RESISTING[1] - _RESISTING[0])
        return along_force(carried, self._resistance) * min(max(share, 0.0), 1.0)

    def _damping(self, wrench: Array, dt: float) -> float:
        self._average = wrench + (self._average - wrench) * math.exp(-dt / _AVERAGE_S)
        change = math.hypot(*((wrench - self._average) / _ROW_WEIGHTS).tolist())
        most = max(self.params.contact_damping - self.params.damping, 0.0)
        self._unrest = min(max(self._unrest * math.exp(-dt / _CALMING_S), most * change / _FULL_CHANGE), most)
        return self.params.damping + self._unrest
