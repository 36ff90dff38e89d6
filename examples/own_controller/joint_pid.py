"""A controller of your own: a plain class, with no base class and nothing from ROS or MuJoCo."""

from dataclasses import dataclass

import numpy as np


@dataclass
class JointPidParams:  # from the config, and changeable while it runs
    kp: np.ndarray
    ki: np.ndarray
    kd: np.ndarray


@dataclass
class JointPidObsv:  # filled by the names of its fields
    dof_positions: np.ndarray
    dof_velocities: np.ndarray
    dt: float


@dataclass
class JointPidTarget:
    target_pose: np.ndarray
    target_velocity: np.ndarray


class JointPid:
    params: JointPidParams

    def __init__(self, actor: object) -> None:
        self.reset()

    def reset(self) -> None:
        self.integral = np.zeros(1)

    def compute_output(self, obsv: JointPidObsv, target: JointPidTarget) -> np.ndarray:
        error = target.target_pose - obsv.dof_positions
        self.integral = np.clip(self.integral + self.params.ki * error * obsv.dt, -10, 10)  # N m
        return self.params.kp * error + self.integral + self.params.kd * (target.target_velocity - obsv.dof_velocities)
