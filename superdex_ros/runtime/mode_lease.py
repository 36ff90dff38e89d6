"""An arm must not stay limp after whoever asked for that has gone."""

import time
from collections.abc import Callable

from superdex_ros.errors import Refused
from superdex_ros.runtime.pace import Pace
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import MOVING
from superdex_ros.settings.schema import DEFAULT_MODE

LEASE_S = 1.0
UNATTENDED_S = 10.0


class ModeLease:
    """Takes the loop out of a mode in which an arm floats.

    A client that has asked for the mode renews it, and loses it once it stops. Where nobody does, as after
    `ros2 param set`, the mode lasts while the arm is being moved.
    """

    def __init__(self, pace: Pace, stop: Callable[[Fault], None], clock: Callable[[], float] = time.monotonic) -> None:
        """`clock` is steady, and in s."""
        self._pace, self._loop, self._stop, self._clock = pace, pace.runtime.loop, stop, clock
        self._moving = self._loop.robot.by_kind(MOVING)
        self.is_needed = True
        self._renewed_s: float | None = None
        self._moved_ns: int | None = None

    def renew(self) -> None:
        if self._loop.mode.floating_arms:
            self._renewed_s = self._clock()

    def check(self) -> str:
        """Go back to the default mode if that is due, and return why. Call it often."""
        loop, now_ns = self._loop, self._pace.now_ns
        if not (loop.mode.floating_arms and self.is_needed):
            self._renewed_s = self._moved_ns = None
            return ""
        measurement = loop.measurement if loop.phase == "running" else None
        if self._moved_ns is None or (measurement and (abs(measurement.motion[1]) > self._moving).any()):
            self._moved_ns = now_ns

        if self._renewed_s is not None:
            if self._clock() - self._renewed_s <= LEASE_S:
                return ""
            reason = f"whoever asked for the mode {loop.mode.name!r} has been silent for {LEASE_S:g} s"
        elif now_ns - self._moved_ns > UNATTENDED_S * 1e9:
            reason = f"nobody has moved the arm in the mode {loop.mode.name!r} for {UNATTENDED_S:g} s"
        else:
            return ""
        try:
            loop.set_mode(now_ns, DEFAULT_MODE)
        except Refused as error:
            self._stop(Fault("stop", f"{reason}, and {error}"))
        return reason
