"""The efforts of fingers that are on an effort driver."""

import numpy as np

from superdex_ros.arrays import Array, clamp, largest
from superdex_ros.motion.grip import Grip
from superdex_ros.safety.dynamics import Dynamics

_RISE_S = 0.1  # from the controller's own effort to the grip's force
_SLIPPING = 0.2  # of the velocity limit


class Squeeze:
    """Holds one gripper's efforts to its force, and tells the stop plan to go on with them."""

    def __init__(self, grip: Grip, dynamics: Dynamics) -> None:
        robot = grip.reference.robot
        self._grip, self._dynamics, self._dofs = grip, dynamics, grip.reference.dofs
        self._slipping = _SLIPPING * robot.velocity_limit[self._dofs]
        self._rise = robot.dt / _RISE_S
        self._share = 0.0  # of the way from the controller's effort to the force

    def start(self) -> None:
        grip = self._grip
        self._share = float(grip.is_holding)
        if not grip.is_holding:
            self._dynamics.grip_effort[self._dofs] = 0.0
        elif grip.force and grip.closing is not None:
            self._dynamics.grip_effort[self._dofs] = grip.closing * grip.effort_limit

    def apply(self, effort: Array, velocity: Array) -> Array:
        """The efforts for every DOF, with the fingers' replaced."""
        grip, dofs = self._grip, self._dofs
        # Fingers that the object has slipped from are left to their controller, or they would slam shut.
        is_pressing = grip.is_holding and largest(abs(velocity[dofs]) / self._slipping) < 1
        self._share = min(self._share + self._rise, 1.0) if is_pressing else 0.0

        own = effort[dofs]
        if grip.force and grip.closing is not None:
            pressing = own * grip.closing
            wanted = pressing + self._share * (grip.effort_limit - pressing)
            own = grip.closing * clamp(wanted, -np.inf, grip.effort_limit)
            effort = effort.copy()
            effort[dofs] = own
        self._dynamics.grip_effort[dofs] = own if grip.is_holding else 0.0
        return effort
