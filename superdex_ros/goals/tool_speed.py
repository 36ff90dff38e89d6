"""Slows a joint move so that the tool keeps to `reference.tool_speed`, which sets how far it travels after a stop."""

import math

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.goals.limited import LimitedJoints
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.robot import Robot

_MODEL_STEPS = 5  # the Jacobian and the inertia change little in so few
# The tool eases into its top speed with this time constant. An arm with little damping would overshoot a corner.
_EASING_S = 0.2
# A joint's momentum over its drive's torque rate, for each m/s of the tool. At 0.4 m/s, this brakes within 12 mm.
_USUAL_BRAKING = 0.0023  # s^3/m


class ToolSpeedLimit:
    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        self._kinematics, self._dt = kinematics, 1 / robot.settings.rates.control
        self._top_travel = robot.settings.reference.tool_speed * self._dt  # m in one period
        self._easing = min(self._dt / _EASING_S, 1.0)
        on_effort = np.isin(np.arange(robot.size), robot.on_effort)
        self._per_effort_rate = (on_effort / robot.motor_effort_rate)[:, None]
        self.restart()

    def restart(self) -> None:
        """Read the model again at the next step."""
        self._steps = 0

    def step(self, joints: LimitedJoints, wanted: Array) -> Array:
        """The step that `joints` may take next, as near to `wanted` as the tool's speed allows."""
        if math.isinf(self._top_travel):
            return joints.nearest_step(wanted)
        if self._steps % _MODEL_STEPS == 0:
            self._read_model(joints.position, wanted)
        self._steps += 1
        if (travel := self._travel(wanted)) > self._max_travel:
            wanted = wanted * (self._max_travel / travel)
        step, before = joints.nearest_step(wanted), self._travel(joints.step)
        allowed = min(before + (self._max_travel - before) * self._easing, self._max_travel)
        # While the joints change speed, each at its own limit, they move the tool in another way than is wanted.
        if (travel := self._travel(step)) > allowed * 1.0001:
            slowed = joints.slowed_step()
            slowed = np.where(step * slowed < slowed * slowed, step, slowed)  # a joint that brakes harder must go on
            if (relief := travel - self._travel(slowed)) > 0:
                step = step + min((travel - allowed) / relief, 1.0) * (slowed - step)
        return step

    def _read_model(self, position: Array, direction: Array) -> None:
        """Braking takes a distance of speed^1.5 x sqrt(braking), so an arm that is slow to brake gets less speed."""
        self._kinematics.set_state(position)
        self._jacobian = self._kinematics.tool_jacobian()[:3]
        momentum = abs((self._per_effort_rate * self._kinematics.mass_matrix()).dot(direction)).max()
        usual = _USUAL_BRAKING * self._travel(direction)
        self._max_travel = self._top_travel
        if 0 < usual < momentum:
            self._max_travel *= (usual / momentum) ** (1 / 3)

    def _travel(self, step: Array) -> float:
        """How far this step of the joints moves the tool, in m."""
        return math.hypot(*self._jacobian.dot(step).tolist())
