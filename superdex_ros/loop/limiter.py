"""The last stage: whatever the controllers asked for becomes a command within the limits."""

import numpy as np

from superdex_ros.arrays import Array, clamp
from superdex_ros.goals.reference import Reference, limited_joints
from superdex_ros.loop.controller import Controller
from superdex_ros.loop.records import Command
from superdex_ros.model.robot import Robot


class Limiter:
    def __init__(self, robot: Robot, controllers: list[Controller]) -> None:
        everything = np.arange(robot.size)
        self._high = np.where(np.isin(everything, robot.on_effort), robot.effort_limit, 0.0)
        self._low = -self._high
        self._max_change = robot.effort_rate / robot.settings.rates.control
        self._on_position = np.isin(everything, robot.on_position) if len(robot.on_position) else None
        self._servo_controllers = [controller for controller in controllers if controller.drives_servo]
        self._from_controller = np.isin(everything, [joint for one in self._servo_controllers for joint in one.joints])
        self._servo = limited_joints(robot)

    def reset(self, position: Array, effort: Array) -> None:
        """`effort` is what the arm already gets, so that the rate limit does not let it drop."""
        self._effort = clamp(effort, self._low, self._high)
        self._range: tuple[Array, Array] | None = None
        self._servo.jump(position)
        self._servo_aim = position

    def aim(self, reference: Reference) -> tuple[Array, Array]:
        """The position and velocity that each joint is asked for: the reference, or a controller's own pose."""
        if not self._servo_controllers:
            return reference.position, reference.velocity
        aim = self._servo.position.copy()
        for controller in self._servo_controllers:
            aim[controller.joints] = controller.servo_target[controller.joints]
        aim = self._servo.within_limits(aim)
        self._servo.follow(aim, aim - self._servo_aim)
        self._servo_aim = aim
        return (
            np.where(self._from_controller, self._servo.position, reference.position),
            np.where(self._from_controller, self._servo.velocity, reference.velocity),
        )

    def next_range(self) -> tuple[Array, Array]:
        """The efforts that the next command may have. It is kept until then."""
        if self._range is None:
            low, high = self._effort - self._max_change, self._effort + self._max_change
            self._range = (np.maximum(low, self._low), np.minimum(high, self._high))
        return self._range

    def command(self, effort: Array, aim: tuple[Array, Array], position: Array, velocity: Array) -> Command:
        """`position` and `velocity` are measured, the position as the driver itself reports it."""
        self._effort = effort = clamp(effort, *self.next_range())
        self._range = None
        if self._on_position is None:
            return Command(position, velocity, effort)
        return Command(
            np.where(self._on_position, aim[0], position), np.where(self._on_position, aim[1], velocity), effort
        )
