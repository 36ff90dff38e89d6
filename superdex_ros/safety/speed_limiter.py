"""Keeps the efforts so small that they can be taken back before any joint passes its velocity limit.

A drive changes its torque at a limited rate. An effort e that is sent now therefore gives its joint an
impulse of e (|e| / (2 rate) + reaction time), whatever is sent afterwards. Through the mass matrix,
these impulses tell the velocity that every joint will reach. That velocity is what is limited.

A small effort is gone sooner than a large one that opposes it, so a joint can be fastest part of the way
through. The velocities are therefore judged at several times.
"""

import numpy as np

from superdex_ros.arrays import Array, Indices, clamp, selector, within
from superdex_ros.model.envelope import SpeedCurve, SpeedEnvelope
from superdex_ros.model.robot import LIMIT_TOLERANCE, RobotModel
from superdex_ros.motion.limits import MotionLimits
from superdex_ros.safety.dynamics import REFRESH_S, Dynamics

_SPEED_SHARE = 0.9  # of the limit, which leaves room for errors in the model
_LOOK_AHEAD_S = REFRESH_S + 0.03  # an envelope is read where the joint will be by the time that we can react
_RAMP_TIMES_S = np.array([[0.008], [0.03], [1e3]])  # into the ramps toward zero, at which the velocities are judged
_MOST_PASSES = 3
_TOLERANCE = 1e-3  # rad/s or m/s
_LEAST_DECELERATION = (10.0, 3.0)  # rad/s^2, m/s^2: before a position limit


def _envelope(robot: RobotModel, limits: MotionLimits) -> SpeedEnvelope:
    """The arm's own envelope, narrowed to the speeds from which each joint can stop at its position limits."""
    deceleration = np.maximum(robot.by_kind(_LEAST_DECELERATION), 3 * limits.acceleration.joints)
    margin = robot.by_kind(LIMIT_TOLERANCE)
    columns = (robot.lower - margin, robot.upper + margin, deceleration, np.zeros(robot.size), robot.velocity_limit)
    own = robot.speed_envelope.curves if robot.speed_envelope else {}
    curves = {dof: [SpeedCurve(*row), *own.get(dof, ())] for dof, row in enumerate(np.transpose(columns))}
    return SpeedEnvelope(robot.size, curves)


class SpeedLimiter:
    """Reduces efforts that would take a joint past its velocity limit, or into a position limit."""

    def __init__(self, robot: RobotModel, limits: MotionLimits, dynamics: Dynamics, fingers: Indices) -> None:
        """`fingers` are not limited. They are so light that the limit would leave them no grip."""
        self._dynamics = dynamics
        self._envelope = _envelope(robot, limits)
        self._allowance = np.where(np.isin(robot.on_effort, fingers), np.inf, 0.0)
        self.is_limiting = False  # whether it changed the last efforts
        self._joints = selector(robot.on_effort)
        self._rate = np.minimum(robot.effort_rate, robot.motor_effort_rate)[self._joints]
        self._half_per_rate = 0.5 / self._rate
        self._taken_back = self._rate * _RAMP_TIMES_S  # the most effort that is gone by each of those times
        # Twice the loop's delay, since the limit is itself a feedback loop and would ring with less.
        self._reaction_s = 2 * (robot.delay + robot.dt)
        self.refresh(robot.home, np.zeros(robot.size))

    def refresh(self, position: Array, velocity: Array) -> None:
        """Find the velocities that are allowed near this state. Call it whenever the dynamics are refreshed."""
        low, high = self._envelope.velocity_range(position + velocity * _LOOK_AHEAD_S)
        self._slowest = _SPEED_SHARE * low[self._joints] - self._allowance
        self._fastest = _SPEED_SHARE * high[self._joints] + self._allowance
        self._greatest_response = abs(self._dynamics.inverse_mass)

    def limit(self, effort: Array, velocity: Array, low: Array, high: Array) -> Array:
        """`effort` if it is safe, and otherwise a safe one between `low` and `high`. All are for every DOF."""
        joints, self.is_limiting = self._joints, False
        # Most efforts would be safe even if all their impulses added up, which is much cheaper to tell.
        size = abs(effort[joints] - self._dynamics.bias)
        reach = self._greatest_response.dot(size * (size * self._half_per_rate + self._reaction_s))
        if within(self._slowest + reach, velocity[joints], self._fastest - reach):
            return effort
        for _ in range(_MOST_PASSES):
            impulses = self._impulses(effort[joints])
            reached = velocity[joints] + impulses.dot(self._dynamics.inverse_mass)
            excesses = abs(reached - clamp(reached, self._slowest, self._fastest)).max(axis=1)
            if excesses[worst := int(excesses.argmax())] < _TOLERANCE:
                break
            self.is_limiting = True
            bounds = (self._impulses(bound[joints])[worst] for bound in (low, high))
            safe = self._safe_impulse(impulses[worst], velocity[joints], *bounds)
            effort = effort.copy()
            effort[joints] = np.where(safe == impulses[worst], effort[joints], self._effort(safe, worst))
            effort = clamp(effort, low, high)
        return effort

    def _safe_impulse(self, impulse: Array, velocity: Array, low: Array, high: Array) -> Array:
        """Mend the joint that is furthest over its limit, and repeat."""
        impulse, inverse_mass = impulse.copy(), self._dynamics.inverse_mass
        least = clamp(np.zeros(len(impulse)), low, high)
        for _ in range(2 * len(impulse)):
            reached = velocity + inverse_mass.dot(impulse)
            excesses = reached - clamp(reached, self._slowest, self._fastest)
            joint = int(abs(excesses).argmax())
            excess, response = excesses[joint], inverse_mass[joint]
            if abs(excess) < _TOLERANCE:
                break
            # The joint's own motor gives way first, and brakes if it has to.
            own = min(max(impulse[joint] - excess / response[joint], low[joint]), high[joint])
            excess += (own - impulse[joint]) * response[joint]
            impulse[joint] = own
            # If that is not enough, the motors that drag it along give way too.
            spare = np.where((impulse - least) * response * excess > 0, impulse - least, 0.0)
            if relief := spare.dot(response):
                impulse -= min(excess / relief, 1.0) * spare
        return impulse

    def _impulses(self, effort: Array) -> Array:
        """What these efforts will have given their joints by each of the judged times, a row for each."""
        accelerating = effort - self._dynamics.bias
        gone = clamp(accelerating, -self._taken_back, self._taken_back)
        impulses: Array = accelerating * self._reaction_s + (accelerating - gone / 2) * abs(gone) / self._rate
        return impulses

    def _effort(self, impulse: Array, row: int) -> Array:
        """The inverse of one row of `_impulses`."""
        reaction_s, ramp_s = self._reaction_s, _RAMP_TIMES_S[row]
        if_gone = 2 * abs(impulse) / (reaction_s + np.sqrt(reaction_s**2 + 2 * abs(impulse) / self._rate))
        if_not = (abs(impulse) + self._taken_back[row] * ramp_s / 2) / (reaction_s + ramp_s)
        effort: Array = self._dynamics.bias + np.sign(impulse) * np.where(
            if_gone > self._taken_back[row], if_not, if_gone
        )
        return effort
