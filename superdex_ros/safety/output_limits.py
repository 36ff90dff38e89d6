"""The last stage: whatever the controllers asked for becomes a command within the limits."""

import dataclasses

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp
from superdex_ros.model.robot import RobotModel
from superdex_ros.motion.limits import MotionLimits
from superdex_ros.motion.setpoint import Setpoint
from superdex_ros.safety.driver_message import Command
from superdex_ros.safety.dynamics import Dynamics
from superdex_ros.safety.speed_limiter import SpeedLimiter


class OutputLimits:
    """Limits the size and the rate of efforts, the speed that they can cause, and the poses given to a servo.

    Arrays have a value for every DOF.
    """

    def __init__(
        self,
        robot: RobotModel,
        limits: MotionLimits,
        dynamics: Dynamics,
        fingers: Indices,
        servoed: Indices,
        *,
        gives_way: bool,
    ) -> None:
        """`servoed` are the position joints whose target comes from a controller, and not from the reference.

        If that controller `gives_way`, they may move as a stream does, since any lag there would make it bounce.
        """
        self.commanded = robot.home  # the positions that were last asked for
        self.max_effort = np.where(robot.mask(robot.on_effort), robot.effort_limit, 0.0)
        self._min_effort = -self.max_effort
        self._max_change = robot.effort_rate / robot.control_rate
        self._dt, self._dynamics = robot.dt, dynamics
        self._speed_limiter = SpeedLimiter(robot, limits, dynamics, fingers) if len(robot.on_effort) else None
        self._on_position = robot.mask(robot.on_position) if len(robot.on_position) else None
        self._servoed = servoed
        if gives_way:
            limits = dataclasses.replace(
                limits, velocity=limits.following_velocity, acceleration=limits.following_acceleration
            )
        self._servo = Setpoint(robot, servoed, limits) if len(servoed) else None
        self._servo_target: Array | None = None
        self._effort = np.zeros(robot.size)
        self._steps = 0

    def reset(self, present: Command) -> None:
        """Go on from what the drivers give the arm now, so that the first command is no jump."""
        self.commanded = present.position
        self._effort = clamp(present.effort, self._min_effort, self.max_effort)
        if self._servo:
            self._servo.jump(present.position[self._servoed], present.velocity[self._servoed])
        self._servo_target = None
        self._steps = 0

    def target(self, position: Array, velocity: Array, from_controllers: Array) -> tuple[Array, Array]:
        """The position and velocity that each joint is asked for: the reference's, or a controller's own, limited."""
        if (servo := self._servo) is None:
            return position, velocity
        target = servo.within_limits(from_controllers[self._servoed])
        before, self._servo_target = target if self._servo_target is None else self._servo_target, target
        # The target's own velocity is fed forward, so that the servo does not lag behind it.
        wanted = target - before + servo.fastest_steps(before - servo.position)
        servo.take(servo.nearest_step(servo.within_room(clamp(wanted, -servo.max_step, servo.max_step))))
        position, velocity = position.copy(), velocity.copy()
        position[self._servoed], velocity[self._servoed] = servo.position, servo.step / self._dt
        return position, velocity

    def command(self, effort: Array, target: tuple[Array, Array], position: Array, velocity: Array) -> Command:
        """The command to send. `position` and `velocity` are measured, the position as the driver reports it."""
        self.commanded = target[0]
        if self._speed_limiter:
            if self._steps % self._dynamics.steps_per_refresh == 0 or self._speed_limiter.is_limiting:
                self._dynamics.refresh(position, velocity)
                self._speed_limiter.refresh(position, velocity)
            self._steps += 1
            low = np.maximum(self._effort - self._max_change, self._min_effort)
            high = np.minimum(self._effort + self._max_change, self.max_effort)
            self._effort = self._speed_limiter.limit(clamp(effort, low, high), velocity, low, high)
        if self._on_position is None:
            return Command(position, velocity, self._effort)
        position = np.where(self._on_position, target[0], position)
        return Command(position, np.where(self._on_position, target[1], velocity), self._effort)
