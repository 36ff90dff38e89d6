"""How fast the reference may move, and how near the arm must come to a goal."""

from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.model.robot import RobotModel
from superdex_ros.settings.schema import LimitSettings, ReferenceSettings

DEFAULT_VELOCITY = (1.0, 0.25)  # rad/s, m/s; or half the joint's limit if that is less
DEFAULT_ACCELERATION = (3.0, 1.0)  # rad/s^2, m/s^2
DEFAULT_GOAL_ERROR = (0.01, 0.002)  # rad, m


@dataclass(frozen=True)
class MotionLimits:
    """One mode's. Arrays have a value for every DOF, in rad or m and s."""

    velocity: Array
    acceleration: Array
    tool: ReferenceSettings  # for its linear and angular limits
    goal_error: Array
    goal_distance: float  # m
    goal_angle: float  # rad

    @classmethod
    def of(cls, robot: RobotModel, reference: ReferenceSettings, limits: LimitSettings) -> "MotionLimits":
        usual = np.minimum(robot.by_kind(DEFAULT_VELOCITY), robot.velocity_limit / 2)
        velocity = robot.per_joint(reference.velocity, "reference.velocity", usual)
        if (velocity > robot.velocity_limit).any():
            joint = int((velocity > robot.velocity_limit).argmax())
            limit = f"{robot.joint_names[joint]}'s velocity limit, {robot.velocity_limit[joint]:g}"
            raise InputError(f"{velocity[joint]:g} must be at most {limit}", "reference.velocity")
        return cls(
            velocity,
            robot.per_joint(reference.acceleration, "reference.acceleration", robot.by_kind(DEFAULT_ACCELERATION)),
            reference,
            robot.per_joint(limits.goal_error, "limits.goal_error", robot.by_kind(DEFAULT_GOAL_ERROR)),
            limits.goal_distance,
            limits.goal_angle,
        )
