"""The measured joints must keep within their limits on position and velocity, and the arm's speed envelope."""

import numpy as np

from superdex_ros.arrays import Array, clamp, within
from superdex_ros.model.robot import LIMIT_TOLERANCE
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import Guard, GuardSetup, Measurement, Waypoint

# How far outside its limits a joint may start, in rad and m. Hand guiding can leave an FR3 0.16 rad outside.
_MAX_START_OUTSIDE = (0.2, 0.02)
_ENVELOPE_TOLERANCE = 0.05  # rad/s: near a limit the envelope is zero, and a measured velocity never is
_CALM_SPEED_SHARE = 0.4  # of the velocity limit


class JointLimitGuard(Guard):
    """Latches a fault for a driven joint past a limit. One that starts just outside its range may only come back."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        robot = setup.robot
        # Fingers snap shut when an object slips out, and press into their stops. Neither must stop the arm.
        self._is_driven = robot.mask(np.setdiff1d(robot.driven, setup.groups.fingers))
        self._tolerance = robot.by_kind(LIMIT_TOLERANCE)
        self._allowed_outside = self._tolerance
        # Inside this box every check passes, so most steps need only one comparison.
        lower, upper, speed = robot.lower, robot.upper, robot.velocity_limit
        if robot.speed_envelope:
            speed = _CALM_SPEED_SHARE * np.minimum(speed, robot.speed_envelope.top_speed)
            inner_lower, inner_upper = robot.speed_envelope.position_range(speed)
            lower, upper = np.maximum(lower, inner_lower), np.minimum(upper, inner_upper)
        self._calm_low = np.where(self._is_driven, [lower, -speed], -np.inf)
        self._calm_high = np.where(self._is_driven, [upper, speed], np.inf)

    def check_start(self, measurement: Measurement) -> None:
        position, velocity = measurement.motion
        remedy = ". That is too far to bring it back from here, so move it with the arm's own controls"
        self._check_position(position, self.robot.by_kind(_MAX_START_OUTSIDE), remedy)
        self._check_velocity(position, velocity)

    def start(self, measurement: Measurement) -> None:
        self._allowed_outside = self._outside(measurement.motion[0]) + self._tolerance

    def judge_waypoint(self, waypoint: Waypoint) -> str:
        try:
            if not within(self._calm_low, np.array([waypoint.position, waypoint.velocity]), self._calm_high):
                self._check_velocity(waypoint.position, waypoint.velocity)
        except Fault as fault:
            return fault.reason
        return ""

    def check_state(self, measurement: Measurement) -> None:
        if within(self._calm_low, measurement.motion, self._calm_high):
            return
        position, velocity = measurement.motion
        self._check_position(position, self._allowed_outside)
        self._check_velocity(position, velocity)
        self._allowed_outside = np.minimum(self._allowed_outside, self._outside(position) + self._tolerance)

    def _outside(self, position: Array) -> Array:
        """How far each driven joint is outside its range."""
        return np.where(self._is_driven, abs(position - clamp(position, self.robot.lower, self.robot.upper)), 0.0)

    def _check_position(self, position: Array, allowed_outside: Array, remedy: str = "") -> None:
        is_too_far = self._outside(position) > allowed_outside
        if is_too_far.any():
            joint = int(is_too_far.argmax())
            raise Fault("limit", f"the position {self.robot.describe_range(joint, position[joint])}{remedy}")

    def _check_velocity(self, position: Array, velocity: Array) -> None:
        robot = self.robot
        is_too_fast = self._is_driven & (abs(velocity) > robot.velocity_limit)
        if is_too_fast.any():
            joint = int(is_too_fast.argmax())
            unit = f"{robot.unit(joint)}/s"
            speed = f"the velocity of {robot.joint_names[joint]} is {abs(velocity[joint]):.3g} {unit}"
            raise Fault("limit", f"{speed}; its limit is {robot.velocity_limit[joint]:g} {unit}")
        if robot.speed_envelope is None:
            return
        allowed = clamp(velocity, *robot.speed_envelope.velocity_range(position))
        is_too_fast = self._is_driven & (abs(velocity - allowed) > _ENVELOPE_TOLERANCE)
        if is_too_fast.any():
            joint = int(is_too_fast.argmax())
            speed = f"the velocity of {robot.joint_names[joint]} is {abs(velocity[joint]):.3g} rad/s"
            envelope = f"at {position[joint]:.3f} rad the arm's speed envelope allows {abs(allowed[joint]):.3g} rad/s"
            raise Fault("limit", f"{speed}; {envelope}")
