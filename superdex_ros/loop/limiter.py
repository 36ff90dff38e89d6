"""The last stage: whatever the controllers asked for becomes a command within the limits."""

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.goals.reference import Reference, limited_joints
from superdex_ros.loop.controller import Controller
from superdex_ros.loop.dynamics import Dynamics
from superdex_ros.loop.records import Command
from superdex_ros.loop.speed_limiter import SpeedLimiter
from superdex_ros.model.robot import Robot


class Limiter:
    """Limits the size and the rate of efforts, the speed that they can cause, and the poses given to a servo."""

    def __init__(self, robot: Robot, controllers: list[Controller], dynamics: Dynamics, fingers: Indices) -> None:
        everything = np.arange(robot.size)
        self._high = np.where(np.isin(everything, robot.on_effort), robot.effort_limit, 0.0)
        self._low = -self._high
        self._max_change = robot.effort_rate / robot.settings.rates.control
        self._dynamics = dynamics
        self._speed_limiter = SpeedLimiter(robot, dynamics, fingers) if len(robot.on_effort) else None
        self._on_position = np.isin(everything, robot.on_position) if len(robot.on_position) else None
        self._servo_controllers = [controller for controller in controllers if controller.drives_servo]
        self._from_controller = np.isin(everything, [joint for one in self._servo_controllers for joint in one.joints])
        self._servo = limited_joints(robot)

    def reset(self, present: Command) -> None:
        """Go on from what the drivers give the arm now, so that the first command is no jump."""
        self._effort = clamp(present.effort, self._low, self._high)
        self._servo.jump(present.position, present.velocity)
        self._servo_aim: Array | None = None
        self._steps = 0

    def aim(self, reference: Reference) -> tuple[Array, Array]:
        """The position and velocity that each joint is asked for: the reference, or a controller's own pose."""
        if not self._servo_controllers:
            return reference.position, reference.velocity
        aim = self._servo.position.copy()
        for controller in self._servo_controllers:
            aim[controller.joints] = controller.servo_target[controller.joints]
        aim = self._servo.within_limits(aim)
        self._servo.follow(aim, aim - (aim if self._servo_aim is None else self._servo_aim))
        self._servo_aim = aim
        return (
            np.where(self._from_controller, self._servo.position, reference.position),
            np.where(self._from_controller, self._servo.velocity, reference.velocity),
        )

    def command(self, effort: Array, aim: tuple[Array, Array], position: Array, velocity: Array) -> Command:
        """`position` and `velocity` are measured, the position as the driver itself reports it."""
        if self._speed_limiter:
            if self._steps % self._dynamics.steps_per_refresh == 0 or self._speed_limiter.is_limiting:
                self._dynamics.refresh(position, velocity)
                self._speed_limiter.refresh(position, velocity)
            self._steps += 1
            low = np.maximum(self._effort - self._max_change, self._low)
            high = np.minimum(self._effort + self._max_change, self._high)
            self._effort = self._speed_limiter.limit(clamp(effort, low, high), velocity, low, high)
        if self._on_position is None:
            return Command(position, velocity, self._effort)
        return Command(
            np.where(self._on_position, aim[0], position), np.where(self._on_position, aim[1], velocity), self._effort
        )
