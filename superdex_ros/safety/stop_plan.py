"""The stop that every command carries: go on for a few periods, then brake along a straight path and hold.

The deceleration rises and falls linearly, so the braking torque is a triangle that a drive with a
torque-rate limit can follow. A trajectory controller reproduces that exactly from four points.
"""

import math

import numpy as np

from superdex_ros.arrays import Array, clamp, selector
from superdex_ros.model.robot import RobotModel
from superdex_ros.safety.driver_message import EFFORT, POSITION, VELOCITY, Command, DriverMessage
from superdex_ros.safety.dynamics import Dynamics

MOST_POINTS = 4  # in one message
SETTLING_NS = 150_000_000  # after the end of a plan, for the arm to catch up with it
SERVO_DECELERATION = (15.0, 5.0)  # rad/s^2, m/s^2: the peak, on position

_HORIZON_PERIODS, _LEAST_HORIZON_S = 3, 0.006
_LEAST_BRAKING_S = 0.02
_BRAKING_EFFORT_SHARE = 0.6  # of a motor's limit. The rest is left to the hold's PD, and to gravity
_SPEED_SHARES = np.array([[1.0], [1.0], [0.5], [0.0]])  # at the four points


def horizon_ns(control_rate: float) -> int:
    """How long a driver goes on with a command before it begins to brake."""
    return round(max(_HORIZON_PERIODS / control_rate, _LEAST_HORIZON_S) * 1e9)


def braking_time(momentum: Array, motor_effort: Array, motor_effort_rate: Array) -> float:
    """The shortest triangle of torque, in s, that takes this much momentum out of every joint."""
    by_rate = 2 * math.sqrt(max((momentum / motor_effort_rate).tolist()))
    by_effort = 2 * max((momentum / motor_effort).tolist()) / _BRAKING_EFFORT_SHARE
    return max(_LEAST_BRAKING_S, by_rate, by_effort)


class StopPlanner:
    """Makes the stop plans for one driver."""

    def __init__(
        self, robot: RobotModel, driver: str, dynamics: Dynamics, acceleration: Array, *, driver_plays_it: bool
    ) -> None:
        """`acceleration` is the most that the reference has in any mode, for every DOF."""
        joints = robot.indices(robot.driver_joints[driver])
        self.on_effort, self.driver_plays_it = joints[0] in robot.on_effort, driver_plays_it
        self.dofs = dofs = selector(joints)
        self.horizon_ns = horizon_ns(robot.control_rate)
        self._dynamics = dynamics
        self._lower, self._upper = robot.lower[dofs], robot.upper[dofs]
        self._effort_limit = robot.effort_limit[dofs]
        self._motor_effort, self._motor_effort_rate = robot.motor_effort[dofs], robot.motor_effort_rate[dofs]
        # Braking must not be gentler than the reference's own, or a stop would overshoot the goal.
        self._deceleration = np.maximum(robot.by_kind(SERVO_DECELERATION), 2 * acceleration)[dofs]

    def plan(self, command: Command) -> DriverMessage:
        """The command itself, for the horizon, and then its stop."""
        speed, horizon = command.velocity[self.dofs], self.horizon_ns / 1e9
        if self.on_effort:
            momentum = self._dynamics.mass.dot(command.velocity)[self.dofs]
            duration = braking_time(abs(momentum), self._motor_effort, self._motor_effort_rate)
        else:
            duration = max(_LEAST_BRAKING_S, 2 * max((abs(speed) / self._deceleration).tolist()))
        # Each point's distance from the first, divided by the speed.
        travel = np.array([[0.0], [horizon], [horizon + duration * 5 / 12], [horizon + duration / 2]])
        points = np.zeros((MOST_POINTS, 3, len(speed)))
        points[:, POSITION] = command.position[self.dofs] + travel * speed
        points[:, VELOCITY] = _SPEED_SHARES * speed
        if self.on_effort:
            holding = self._dynamics.holding_effort(command.position + travel[-1] * command.velocity)[self.dofs]
            points[:2, EFFORT] = command.effort[self.dofs]
            points[2:, EFFORT] = holding - momentum * (2 / duration), holding
            points[2:, EFFORT] = clamp(points[2:, EFFORT], -self._effort_limit, self._effort_limit)
        else:
            self._keep_within_limits(points)
        half_ns = round(duration * 5e8)
        return DriverMessage((0, self.horizon_ns, self.horizon_ns + half_ns, self.horizon_ns + 2 * half_ns), points)

    def immediate_plan(self, command: Command, elapsed_ns: int) -> DriverMessage:
        """The stop alone, for an arm that has followed this command for `elapsed_ns`."""
        # A plan begins to brake one horizon after its first point, so that point is moved back by as much.
        position = command.position + command.velocity * ((elapsed_ns - self.horizon_ns) / 1e9)
        times_ns, points, _ = self.plan(command._replace(position=position))
        return DriverMessage(tuple(time_ns - self.horizon_ns for time_ns in times_ns[1:]), points[1:])

    def hold(self, position: Array) -> DriverMessage:
        """One point, at rest at this position of every DOF."""
        message = DriverMessage.single(POSITION, position[self.dofs])
        if self.on_effort:
            holding = self._dynamics.holding_effort(position)[self.dofs]
            message.points[0, EFFORT] = clamp(holding, -self._effort_limit, self._effort_limit)
        return message

    def _keep_within_limits(self, points: Array) -> None:
        """Cut the points off at the position limits. All joints brake for as long as the fastest one needs."""
        start, path = points[0, POSITION], points[:, POSITION]
        allowed = clamp(path, np.minimum(self._lower, start), np.maximum(self._upper, start))
        points[:, VELOCITY] *= allowed == path
        points[:, POSITION] = allowed
