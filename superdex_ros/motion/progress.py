"""Noticing that a move is getting nowhere."""

import math
from collections.abc import Callable

from superdex_ros.motion.reference import GroupReference

_PROGRESS_WINDOW_S = 0.5
_LEAST_PROGRESS = 0.005  # of the tool's top speed. A move that stays slower has met something that it cannot pass


class Progress:
    """Notices a move that has slowed to a creep, as it does at a singularity, a joint's limit or the end of a slide."""

    def __init__(self, reference: GroupReference, distance: float) -> None:
        speeds, dt = reference.limits.velocity, reference.robot.dt
        top_speed = min(speeds.linear, speeds.angular, float(reference.setpoint.max_step.min()) / dt)
        self.has_stalled = False
        self._least = _LEAST_PROGRESS * top_speed * _PROGRESS_WINDOW_S
        self._window = self._periods_left = max(round(_PROGRESS_WINDOW_S / dt), 1)
        self._distance, self._gained = distance, -math.inf

    def note(self, distance: Callable[[], float]) -> None:
        """Count one period. `distance` gives the way that is left, in weighted m or in rad."""
        self._periods_left -= 1
        if not self._periods_left:
            gained = self._distance - distance()
            self.has_stalled |= gained < self._least and gained <= 1.1 * self._gained  # and so not gathering speed
            self._distance, self._gained, self._periods_left = self._distance - gained, gained, self._window
