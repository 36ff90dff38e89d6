"""BASIC_JSC_PD: a PD law on each joint."""

from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array, clamp
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Gains, Params, empty, sized


@dataclass
class ControllerBasicJscPdParams(Params):
    kp: Gains = empty()  # N m/rad
    kd: Gains = empty()  # N m s/rad
    saturation: Array = empty()  # N m. 0 switches a joint off; negative or left out is unlimited
    deadband: Gains = empty()  # rad; may be left out


@dataclass
class ControllerBasicJscPdObsv:
    dof_positions: Array = empty()
    dof_velocities: Array = empty()
    dt: float = 0.0  # s. With 0 the target is taken to be at rest


@dataclass
class ControllerBasicJscPdTarget:
    target_pose: Array = empty()


class ControllerBasicJscPd(BuiltinController[ControllerBasicJscPdParams]):
    """kp times the position error, less kd times the velocity in excess of the target's."""

    Params = ControllerBasicJscPdParams
    differentiates_target = True
    _previous_target: Array | None = None

    def reset(self) -> None:
        self._previous_target = None

    def get_current_observations_from_mochi(self) -> ControllerBasicJscPdObsv:
        actor = self.require_actor()
        return ControllerBasicJscPdObsv(actor.get_articulated_pose(), actor.get_articulated_joint_velocities())

    def compute_output(self, obsv: ControllerBasicJscPdObsv, target: ControllerBasicJscPdTarget) -> Array:
        params = self.params
        size = self.actor.get_num_dofs() if self.actor else np.size(obsv.dof_positions)
        reference = sized(target.target_pose, size, "target_pose").copy()
        error = reference - sized(obsv.dof_positions, size, "dof_positions")
        if len(params.deadband):
            error = np.copysign(np.maximum(abs(error) - sized(params.deadband, size, "deadband"), 0.0), error)
        excess_velocity = sized(obsv.dof_velocities, size, "dof_velocities")
        if obsv.dt > 0 and self._previous_target is not None:
            excess_velocity = excess_velocity - (reference - self._previous_target) / obsv.dt
        efforts = sized(params.kp, size, "kp") * error - sized(params.kd, size, "kd") * excess_velocity
        if len(params.saturation):
            saturation = sized(params.saturation, size, "saturation")
            bound = np.where(saturation < 0, np.inf, saturation)
            efforts = clamp(efforts, -bound, bound)
        self._previous_target = reference
        return efforts
