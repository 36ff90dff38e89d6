"""CARTESIAN_IMPEDANCE and HAND_GUIDING: the laws with which an arm on effort gives way."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.controllers.spring import SpringParams, ToolSpring, along_force
from superdex_ros.components.params import Params, read_params
from superdex_ros.model.transform import TransformRT
from superdex_ros.settings.parse import Range
from superdex_ros.settings.values import NotNegative, Positive

Share = Annotated[float, Range(0, 1)]

_LEAST_DAMPED = np.repeat([50.0, 2.0], 3)  # N/m, N m/rad: a softer axis is damped as if it were this stiff
_SEEK_SPEED = 0.04  # m/s
_HEAVIEST = 100.0  # kg. Toward a singularity the task inertia grows without bound
_MAX_POSTURE_EFFORT = 10.0  # N m
_SLIDING, _MEASURED_SLIDING = 0.003, 0.04  # rad/s, from which all of a joint's friction is compensated
# A joint that sticks is helped with this many times the effort that its friction holds, with this time constant.
_BREAKAWAY_GAIN, _BREAKAWAY_S = 9.0, 0.7


@dataclass
class CartesianImpedanceParams(SpringParams):
    damping_ratio: Positive = 1.0
    nullspace_stiffness: NotNegative = 20.0  # N m/rad
    friction_compensation: Share = 0.9  # of the description's friction


@dataclass
class CartesianImpedanceObsv:
    controlled_dofs: slice | Indices
    dt: float
    dof_positions: Array
    dof_velocities: Array
    dof_friction: Array
    dof_damping: Array
    world_from_root: TransformRT
    world_from_ee: TransformRT
    tool_jacobian: Array
    tool_wrench: Array | None
    mass_matrix: Array
    bias_effort: Array


@dataclass
class CartesianImpedanceTarget:
    root_from_target_ee: TransformRT
    target_twist: Array
    target_wrench: Array | None
    target_pose: Array  # the posture
    target_velocity: Array
    target_acceleration: Array


class CartesianImpedance(BuiltinController[CartesianImpedanceParams]):
    """A spring and a damper between the tool and its reference. The damping follows from the task inertia."""

    Params = CartesianImpedanceParams
    gives_way = True
    _spring: ToolSpring | None = None
    _breakaway: Array | float = 0.0

    def set_params(self, params: CartesianImpedanceParams | str) -> None:
        checked = read_params(CartesianImpedanceParams, params)
        checked.stiffnesses()
        self.params = checked

    def reset(self) -> None:
        self._spring, self._breakaway = None, 0.0

    def compute_output(self, obsv: CartesianImpedanceObsv, target: CartesianImpedanceTarget) -> Array:
        params, joints = self.params, obsv.controlled_dofs
        jacobian, mass = obsv.tool_jacobian[:, joints], obsv.mass_matrix[joints][:, joints]
        velocity, target_velocity = obsv.dof_velocities[joints], target.target_velocity[joints]
        stiffness = params.stiffnesses()
        response = np.linalg.solve(mass, jacobian.T).T  # the tool's acceleration for each joint's effort
        inertia, damping = _task_inertia_and_damping(response.dot(jacobian.T), stiffness)

        self._spring = self._spring or ToolSpring(_SEEK_SPEED)
        error = obsv.world_from_ee.error_to(obsv.world_from_root * target.root_from_target_ee)
        pull = self._spring.wrench(params, stiffness, error, target.target_twist, target.target_wrench, obsv.dt)
        posture, posture_damping = self._posture(obsv, target, mass)
        motion = mass.dot(target.target_acceleration[joints])

        # What the joint-space terms would do to the tool is taken out of them. The tool's share comes back capped.
        twist, acceleration = (
            one - along_force(one, target.target_wrench) for one in (target.target_twist, response.dot(motion))
        )
        drag = params.damping_ratio * damping.dot(twist - jacobian.dot(velocity))
        wrench = params.capped(pull + drag + inertia.dot(acceleration))
        in_nullspace = posture + posture_damping + motion
        efforts = in_nullspace + (wrench - inertia.dot(response.dot(in_nullspace))).dot(jacobian)

        # In a contact the spring is balanced by the surroundings, and only the rest works against friction.
        is_pressing_blindly = obsv.tool_wrench is None and target.target_wrench is not None
        balance = pull - inertia.dot(response.dot(posture)) + (0.0 if obsv.tool_wrench is None else obsv.tool_wrench)
        stuck = np.zeros(len(posture)) if is_pressing_blindly else posture + balance.dot(jacobian)
        efforts += self._against_friction(stuck, target_velocity, obsv.dof_friction[joints], obsv.dt)

        all_efforts = np.zeros(len(obsv.dof_positions))
        all_efforts[joints] = efforts + obsv.dof_damping[joints] * target_velocity + obsv.bias_effort[joints]
        return all_efforts

    def _against_friction(self, stuck: Array, target_velocity: Array, friction: Array, dt: float) -> Array:
        """Help each joint the way that its reference moves, or at rest the way that the efforts `stuck` on it point.

        It is less than the friction, so it moves no joint by itself. It comes slowly, or a contact would chatter.
        """
        most = self.params.friction_compensation * friction
        self._breakaway = clamp(
            self._breakaway + (_BREAKAWAY_GAIN * stuck - self._breakaway) * (dt / _BREAKAWAY_S), -most, most
        )
        return clamp(most * target_velocity / _SLIDING + self._breakaway, -most, most)

    def _posture(
        self, obsv: CartesianImpedanceObsv, target: CartesianImpedanceTarget, mass: Array
    ) -> tuple[Array, Array]:
        """The efforts of a spring, and of a damper, between the joints and their reference."""
        joints, stiffness = obsv.controlled_dofs, self.params.nullspace_stiffness
        spring = stiffness * (target.target_pose - obsv.dof_positions)[joints]
        spring /= max(math.sqrt(spring.dot(spring)) / _MAX_POSTURE_EFFORT, 1.0)
        damping = 2 * np.sqrt(max(stiffness, 1.0) * mass.diagonal())
        return spring, damping * (target.target_velocity - obsv.dof_velocities)[joints]


def _task_inertia_and_damping(mobility: Array, stiffness: Array) -> tuple[Array, Array]:
    """The inverse of `mobility`, and the damping with which every mode of that inertia on the spring is critical."""
    damped = np.maximum(stiffness, _LEAST_DAMPED)
    root = np.sqrt(damped)
    squared_frequencies, modes = np.linalg.eigh(mobility * np.outer(root, root))
    squared_frequencies = np.maximum(squared_frequencies, min(damped[:3].tolist()) / _HEAVIEST)
    modes *= root[:, None]
    return (modes / squared_frequencies).dot(modes.T), (modes * (2 / np.sqrt(squared_frequencies))).dot(modes.T)


@dataclass
class HandGuidingParams(Params):
    coasting_time: Positive = 0.25  # s, in which an arm that is let go loses most of its speed
    friction_compensation: Share = 0.5  # of the description's friction


@dataclass
class HandGuidingObsv:
    dof_velocities: Array
    dof_friction: Array
    mass_matrix: Array
    bias_effort: Array


class HandGuiding(BuiltinController[HandGuidingParams]):
    """The arm floats. It has no target, so it stays wherever it is let go."""

    Params = HandGuidingParams
    gives_way = True

    def compute_output(self, obsv: HandGuidingObsv, target: None = None) -> Array:
        params, velocity = self.params, obsv.dof_velocities
        friction = params.friction_compensation * obsv.dof_friction * clamp(velocity / _MEASURED_SLIDING, -1.0, 1.0)
        efforts: Array = obsv.bias_effort + friction - obsv.mass_matrix.dot(velocity) / params.coasting_time
        return efforts
