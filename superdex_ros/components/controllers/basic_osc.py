"""BASIC_OSC_PD: a spring and damper on the tool, through the Jacobian's transpose."""

import logging
import math
from dataclasses import dataclass, field

import numpy as np

from superdex_ros.arrays import Array, selector
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Error, Params, empty, read_arguments, read_params, sized
from superdex_ros.errors import InputError
from superdex_ros.model.kinematics import Tool
from superdex_ros.model.prefab import Link
from superdex_ros.model.transform import TransformRT, subtract, turn
from superdex_ros.settings.values import NotNegative

# SuperDex fixes these. An error below them, on one axis of the root frame, counts as none.
_TRANSLATION_DEADBAND = 1e-4  # m
_ROTATION_DEADBAND = 5e-3  # rad

log = logging.getLogger(__name__)


@dataclass
class ControllerBasicOscPdParams(Params):
    kp_p: NotNegative = 0.0  # N/m
    kd_p: NotNegative = 0.0  # N s/m
    kp_r: NotNegative = 0.0  # N m/rad
    kd_r: NotNegative = 0.0  # N m s/rad
    b_apply_max_error_magnitude_normalization: bool = True
    max_translation_error: float = 0.0  # m
    max_rotation_error: float = 0.0  # rad
    ee_link_from_ee: TransformRT = field(default_factory=TransformRT)
    b_apply_max_osc_torque_normalization: bool = True


@dataclass
class ControllerBasicOscPdObsv:
    dof_positions: Array = empty()
    dof_velocities: Array = empty()
    world_from_root: TransformRT = field(default_factory=TransformRT)
    world_from_ee_link: TransformRT = field(default_factory=TransformRT)
    ee_jacobian: Array = empty()  # flat, row-major 6 x n, in world axes


@dataclass
class ControllerBasicOscPdTarget:
    root_from_target_ee: TransformRT = field(default_factory=TransformRT)


class ControllerBasicOscPd(BuiltinController[ControllerBasicOscPdParams]):
    """A spring and a damper on the tool, turned into joint efforts by the transposed Jacobian."""

    Params = ControllerBasicOscPdParams
    _links: tuple[Link, ...] = ()

    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        arguments = read_arguments(init_args)
        base, tip = (arguments.pop(key, None) for key in ("baseLinkName", "eeLinkName"))
        if not (isinstance(base, str) and isinstance(tip, str)):
            raise Error("the init args need baseLinkName and eeLinkName")
        for key in arguments:
            log.warning("BASIC_OSC_PD ignores the init arg %r", key)
        self.initialize(base, tip)
        self.set_params(param_args)

    def initialize(self, base_link_name: str, ee_link_name: str) -> None:
        """Takes "<bot>/<link>" or the bare link name. The base link's own joint is controlled too."""
        if (prefab := self.prefab) is None:
            raise Error("BASIC_OSC_PD needs a prefab or an actor to find its chain")
        try:
            base = prefab.link(base_link_name.removeprefix(f"{prefab.name}/"))
            chain = prefab.chain(ee_link_name.removeprefix(f"{prefab.name}/"))
        except InputError as error:
            raise Error(str(error)) from None
        if base not in chain:
            raise Error(f"link {base.name!r} is not an ancestor of {chain[-1].name!r}")
        links = tuple(chain[chain.index(base) :])
        dofs = prefab.dofs_of(links)
        if not dofs or base.joint.type == "Free":
            raise Error(f"the chain from {base.name!r} to {chain[-1].name!r} needs a movable joint, and no free one")
        limits = np.array([joint.effort_limit for joint in prefab.dof_joints])
        self._links, self._dofs, self._size = links, dofs, len(limits)
        self._link_indices = [prefab.link_names.index(link.name) for link in links]
        self._columns = selector(np.array(dofs))
        self._limits = np.where(limits > 0, limits, np.inf)[dofs]

    def set_params(self, params: ControllerBasicOscPdParams | str) -> None:
        checked = read_params(ControllerBasicOscPdParams, params)
        _check_maxima(checked)
        self.params = checked

    def get_controlled_dofs(self) -> list[int]:
        self._chain()
        return list(self._dofs)

    def get_controlled_links(self) -> list[int]:
        self._chain()
        return list(self._link_indices)

    def get_ee_link_index(self) -> int:
        return self.get_controlled_links()[-1]

    def get_tool(self) -> Tool:
        return Tool(self._chain()[-1].name, self.params.ee_link_from_ee)

    def get_current_observations_from_mochi(self) -> ControllerBasicOscPdObsv:
        actor = self.require_actor()
        tip = actor.link(self._chain()[-1].name)
        return ControllerBasicOscPdObsv(
            actor.get_articulated_pose(),
            actor.get_articulated_joint_velocities(),
            actor.get_root_transform(),
            tip.get_root_transform(),
            tip.get_articulated_jacobian(),
        )

    def compute_output(self, obsv: ControllerBasicOscPdObsv, target: ControllerBasicOscPdTarget) -> Array:
        self._chain()
        params, size, columns = self.params, self._size, self._columns
        if len(obsv.dof_positions) != size:
            sized(obsv.dof_positions, size, "dof_positions")
        jacobian = sized(obsv.ee_jacobian, 6 * size, "ee_jacobian").reshape(6, size)[:, columns]
        pose = obsv.world_from_ee_link
        if not params.ee_link_from_ee.is_identity():
            pose = pose * params.ee_link_from_ee
        if not obsv.world_from_root.is_identity():
            root_from_world = obsv.world_from_root.inverse()
            pose = root_from_world * pose
            jacobian = (root_from_world.rotation_matrix() @ jacobian.reshape(2, 3, -1)).reshape(6, -1)
        ex, ey, ez, rx, ry, rz = self._error(pose, target.root_from_target_ee)
        vx, vy, vz, wx, wy, wz = jacobian.dot(sized(obsv.dof_velocities, size, "dof_velocities")[columns]).tolist()
        kp, kd, kr, dr = params.kp_p, params.kd_p, params.kp_r, params.kd_r
        wrench = (kp * ex - kd * vx, kp * ey - kd * vy, kp * ez - kd * vz)
        chain: Array = np.array((*wrench, kr * rx - dr * wx, kr * ry - dr * wy, kr * rz - dr * wz)).dot(jacobian)
        if params.b_apply_max_osc_torque_normalization:
            load = max(map(abs, (chain / self._limits).tolist()))
            if load > 1:
                chain /= load
        if len(chain) == size:
            return chain
        efforts = np.zeros(size)
        efforts[columns] = chain
        return efforts

    def _error(self, pose: TransformRT, target: TransformRT) -> list[float]:
        params = self.params
        translation, rotation = subtract(target.p, pose.p), turn(pose.q, target.q)
        scale = 1.0
        if params.b_apply_max_error_magnitude_normalization:
            _check_maxima(params)
            scale = max(
                1.0,
                math.hypot(*translation) / params.max_translation_error,
                math.hypot(*rotation) / params.max_rotation_error,
            )
        error = [0.0 if abs(part / scale) < _TRANSLATION_DEADBAND else part / scale for part in translation]
        return error + [0.0 if abs(part / scale) < _ROTATION_DEADBAND else part / scale for part in rotation]

    def _chain(self) -> tuple[Link, ...]:
        if not self._links:
            raise Error("BASIC_OSC_PD has no chain yet: call initialize or configure_from_scene_entry")
        return self._links


def _check_maxima(params: ControllerBasicOscPdParams) -> None:
    if params.b_apply_max_error_magnitude_normalization and not (
        params.max_translation_error > 0 and params.max_rotation_error > 0
    ):
        raise Error("max_translation_error and max_rotation_error must be above 0 while the error clamp is on")
