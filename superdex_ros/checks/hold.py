"""Whether the trajectory controller's hold comes to rest after a large disturbance.

A PD hold that is stable for small errors can swing for good once its torque is held back by the drives'
limits on torque and torque rate. No linear analysis sees that, so the hold is simulated: with the inertia
of several poses, and from speeds such as a hard shove leaves. The poses include those in which a joint is
lightest, as when two axes line up and can turn against each other, since such a swing is the fastest.
"""

from collections.abc import Sequence

import numpy as np

from superdex_ros.arrays import Array, clamp
from superdex_ros.drivers.base import Driver
from superdex_ros.finding import Finding
from superdex_ros.model.robot import RobotModel

Gains = tuple[Array, Array]  # p and d, for each joint that is held

_POSES, _SHOVES_PER_POSE = 12, 6
_SEARCHED_POSES, _MOST_LIGHT_POSES = 200, 8
_SHOVE_S = 0.25  # a shove has the impulse of each motor's full torque for this long
_FASTEST_SHOVE, _FASTEST_LIGHT_SHOVE = 2.0, 3.0  # times the velocity limit
_SUGGESTION_MARGIN = 1.5  # gains that we suggest must also stand a shove this much harder, given this much longer
_TRIAL_S, _JUDGED_S = 3.0, 0.5
_AT_REST = 0.03  # of the velocity limit
_MAX_DAMPING_SHARE = 0.25  # of the most damping that is stable at the driver's rate
_MAX_TRIES = 8


def rounded(value: float) -> float:
    """The value to three digits, as gains are printed."""
    return float(f"{value:.3g}")


class HoldTrial:
    """The effort joints that a trajectory controller holds, with all other joints fixed."""

    def __init__(self, robot: RobotModel, drivers: Sequence[Driver], timestep: float) -> None:
        """`timestep` is the simulator's, in s, which stands for the controller manager's period."""
        self._drivers = [driver for driver in drivers if driver.hold_gains]
        holds = [driver.hold_gains for driver in drivers if driver.hold_gains]
        self.joint_names = [name for driver in self._drivers for name in driver.joints]
        self.gains: Gains = (np.array([x for p, _ in holds for x in p]), np.array([x for _, d in holds for x in d]))
        joints = robot.indices(self.joint_names)
        self._cycle = max(timestep, 0.001)
        self._effort, self._effort_rate = robot.motor_effort[joints], robot.motor_effort_rate[joints]
        self._speed = robot.velocity_limit[joints]
        self._viscous = robot.damping[joints]
        masses = [robot.mass_at(pose)[np.ix_(joints, joints)] for pose in robot.sample_poses(_SEARCHED_POSES)]
        inverses = np.linalg.inv(np.array(masses) + self._cycle * np.diag(self._viscous))
        agility = inverses.diagonal(axis1=1, axis2=2)  # by pose and joint
        self._light_joints = np.argsort(-self._effort * agility.max(axis=0) / self._speed)[:_MOST_LIGHT_POSES]
        poses = [*range(_POSES), *agility.argmax(axis=0)[self._light_joints]]
        self._mass, self._inverse_mass = np.array(masses)[poses], inverses[poses]
        self._friction = robot.friction[joints]
        lightest = 1 / self._inverse_mass.diagonal(axis1=1, axis2=2).max(axis=0)
        self._max_damping = _MAX_DAMPING_SHARE * 2 * lightest / self._cycle

    def judge(self) -> Finding:
        if not self.joint_names:
            return Finding("hold", True, "no trajectory controller holds a joint by effort")
        if not (joint := self.swinging_joint(self.gains)):
            return Finding(
                "hold", True, "it comes to rest after a hard shove, within the torque and torque-rate limits"
            )
        problem = f"after a hard shove {joint} keeps swinging, since the drives limit torque and its rate"
        if (gains := self.gains_that_pass(self.gains[0])) is None:
            return Finding("hold", False, f"{problem}. Lower the driver's p, and check the description's inertias")
        return Finding("hold", False, f"{problem}. It would pass with {self._as_config(gains)}")

    def swinging_joint(self, gains: Gains, margin: float = 1.0) -> str:
        """The joint that still moves fastest at the end of a trial, or nothing if the arm always comes to rest."""
        p, d = gains
        velocity = margin * self._shoves()
        position, effort, fastest = np.zeros_like(velocity), np.zeros_like(velocity), np.zeros_like(velocity)
        max_change, response = self._effort_rate * self._cycle, self._inverse_mass * self._cycle
        for steps_left in range(round(margin * _TRIAL_S / self._cycle), 0, -1):
            wanted = clamp(-p * position - d * velocity, -self._effort, self._effort)
            effort = clamp(wanted, effort - max_change, effort + max_change)
            friction = clamp(self._max_damping * velocity, -self._friction, self._friction)
            velocity += (effort - friction - self._viscous * velocity) @ response
            position += velocity * self._cycle
            if steps_left * self._cycle < _JUDGED_S:
                fastest = np.maximum(fastest, abs(velocity))
        shares = (fastest / self._speed).max(axis=(0, 1))
        return "" if shares.max() < _AT_REST else self.joint_names[int(shares.argmax())]

    def gains_that_pass(self, stiffest: Array) -> Gains | None:
        """Gains that come to rest, with p as near to `stiffest` as was found, and never above it."""
        heaviest = self._mass.diagonal(axis1=1, axis2=2).max(axis=0)
        # A saturated PD reverses d / p before it reaches its target. The drives need that time to reverse their torque.
        lead_s = 2 * self._effort / self._effort_rate
        for _ in range(_MAX_TRIES):
            d = np.minimum(np.maximum(1.4 * np.sqrt(stiffest * heaviest), stiffest * lead_s / 2), self._max_damping)
            p = np.minimum(stiffest, np.minimum(d / np.maximum(lead_s, 1e-9), d * d / heaviest))
            gains = (np.array([rounded(value) for value in p]), np.array([rounded(value) for value in d]))
            if not (self.swinging_joint(gains) or self.swinging_joint(gains, _SUGGESTION_MARGIN)):
                return gains
            stiffest, lead_s = 0.6 * p, 1.3 * lead_s
        return None

    def _shoves(self) -> Array:
        """Velocities to start from, poses x shoves x joints. They are the same on every call."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(self._mass), _SHOVES_PER_POSE, len(self.joint_names)))
        velocity = signs * _SHOVE_S * self._effort / self._mass.diagonal(axis1=1, axis2=2)[:, None]
        velocity = clamp(velocity, -_FASTEST_SHOVE * self._speed, _FASTEST_SHOVE * self._speed)
        for pose, joint in enumerate(self._light_joints, _POSES):  # one shove there is on that joint alone
            response = self._inverse_mass[pose, joint]
            impulse = min(_SHOVE_S * self._effort[joint], _FASTEST_LIGHT_SHOVE / abs(response / self._speed).max())
            velocity[pose, 0] = impulse * response
        return velocity

    def _as_config(self, gains: Gains) -> str:
        """The gains as YAML that can be pasted into the config."""
        entries, first = [], 0
        for driver in self._drivers:
            p, d = (", ".join(f"{value:g}" for value in one[first : first + len(driver.joints)]) for one in gains)
            entries.append(f"{driver.name}: {{p: [{p}], d: [{d}]}}")
            first += len(driver.joints)
        return f"drivers: {{{', '.join(entries)}}}"
