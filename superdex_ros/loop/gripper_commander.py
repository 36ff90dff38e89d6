"""Choosing what a gripper that moves by itself is sent, and when."""

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.drivers.grippers import DEFAULT_FORCE, FingerCommand, GripperDriver
from superdex_ros.errors import InputError
from superdex_ros.motion.grip import Grip

_LEAST_GAP_NS = 100_000_000  # between two goals
_LONGEST_NS = 10_000_000_000  # for a goal's result


class GripperCommander:
    """Sends one goal for each real change. Of those that come while the driver is busy, only the newest is sent."""

    def __init__(self, driver: GripperDriver, grip: Grip) -> None:
        if len(grip.reference.group.joints) > 1:
            problem = f"the group {grip.reference.group.name!r} has other joints beside this driver's"
            raise InputError(f"{problem}. Give each gripper its own entry under 'groups'", driver.key)
        self.driver, self._grip = driver, grip
        self._jaws = grip.reference.group.known_jaws()
        self._max_force = self._jaws.max_force(grip.reference.robot.effort_limit[grip.reference.dofs])
        self._serial = self._sent_ns = 0
        self._last: FingerCommand | None = None

    def start(self) -> None:
        """Forget the last goal, unless it is what holds an object."""
        if not self._grip.is_holding:
            self._last = None

    def next_command(self, now_ns: int, measured: Array) -> FingerCommand | None:
        """The goal to send now, if there is one. `measured` is the position of the gripper's joint."""
        grip, last = self._grip, self._last
        if grip.is_moving and now_ns - self._sent_ns > _LONGEST_NS:
            self.note_result(self._serial, f"{self.driver.name} did not finish within {_LONGEST_NS / 1e9:g} s")
        if grip.request is not None and not self._is_a_change(grip.request, measured):
            grip.request = None
        if last and (now_ns - self._sent_ns < _LEAST_GAP_NS or (grip.is_moving and not self.driver.preempts)):
            return None

        if grip.request is not None:
            # The Franka Hand's grasp closes all the way, whatever width it is given.
            is_closed = grip.is_near(grip.request, np.array(self._jaws.closed))
            still_holds = grip.is_holding and grip.is_short_of(grip.request, measured)
            return self._send(now_ns, grip.request, grasps=is_closed or still_holds)
        if grip.is_holding and self.driver.grasps_apart and last and not last.grasps:
            return self._send(now_ns, grip.target, grasps=True)  # a plain move has met an object, and does not press
        return None

    def note_result(self, serial: int, failure: str) -> None:
        """The driver has finished this goal. `failure` is why it could not carry it out, or nothing."""
        if serial == self._serial:
            self._grip.is_moving, self._grip.failure = False, failure

    @property
    def _force(self) -> float:
        return self._grip.force or min(DEFAULT_FORCE, self._max_force)

    def _is_a_change(self, request: Array, measured: Array) -> bool:
        grip, last = self._grip, self._last
        if last is None or last.force != self._force:
            return True
        if grip.is_holding and grip.is_short_of(request, measured):
            return False
        if not grip.is_near(request, grip.target):
            return True
        return grip.is_settled and not grip.is_near(request, measured)  # the last try fell short, or was undone

    def _send(self, now_ns: int, position: Array, *, grasps: bool) -> FingerCommand:
        grip = self._grip
        grip.target, grip.request, grip.is_moving, grip.is_settled = position, None, True, False
        self._serial, self._sent_ns = self._serial + 1, now_ns
        self._last = FingerCommand(self._serial, position.item(), self._force, grasps)
        return self._last
