"""The arm's inertia and bias efforts, for the limits and the stop plan."""

import math

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.robot import RobotModel

REFRESH_S = 0.02  # both change little in this time, and computing them on every step would double its cost
_LEAST_INERTIA = 1e-9  # keeps the inverse defined for a description without masses, which `check` refuses


class Dynamics:
    """The model near the measured state. It is separate from the one that the controllers read."""

    mass: Array  # n x n
    inverse_mass: Array  # of the effort joints, with the other joints held still
    bias: Array  # the efforts at which the effort joints do not accelerate: Coriolis, and gravity if the loop owns it

    def __init__(self, robot: RobotModel) -> None:
        self._kinematics, self._coupled = Kinematics(robot.prefab), robot.coupled
        self.grip_effort = np.zeros(robot.size)  # with which fingers on effort hold an object
        self._joints = robot.on_effort
        self._block = np.ix_(robot.on_effort, robot.on_effort)
        self._floor = _LEAST_INERTIA * np.eye(len(robot.on_effort))
        self._owns_gravity = robot.loop_owns_gravity
        self.steps_per_refresh = math.ceil(REFRESH_S * robot.control_rate)
        self.refresh(robot.home, np.zeros(robot.size))

    def refresh(self, position: Array, velocity: Array) -> None:
        """Compute `mass`, `inverse_mass` and `bias` at this state of every DOF."""
        self._kinematics.set_state(position, velocity)
        self.mass = self._coupled(self._kinematics.mass_matrix())
        self.inverse_mass = np.asarray(np.linalg.inv(self.mass[self._block] + self._floor), dtype=np.float64)
        self.bias = self._kinematics.bias(gravity=self._owns_gravity)[self._joints]

    def holding_effort(self, position: Array) -> Array:
        """The efforts that this loop must send for the arm to stay at rest there, and to keep its grip."""
        if not self._owns_gravity:
            return self.grip_effort.copy()
        self._kinematics.set_state(position)
        return np.where(self.grip_effort, self.grip_effort, self._kinematics.bias(gravity=True))
