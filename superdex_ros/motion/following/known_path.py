"""The path through goals whose times are known in advance, as those of a chunk's rows are. It needs no delay."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.motion.following.goal_path import Path
from superdex_ros.motion.following.spline import Spline, natural_velocities

EASING_S = 0.06  # the last part of the path, which is given twice this time so that it ends at rest
_LEAST_SPEED = 1e-9


class KnownPath(Path):
    """A cubic spline through at least two points."""

    def __init__(self, times_ns: Sequence[int], points: Array, goal: Array, lead_s: float) -> None:
        """`goal` is the point that is due now. The path is followed `lead_s` early, for what the arm will lag."""
        self.origin_ns = times_ns[0]
        times = np.array([self.seconds(time_ns) for time_ns in times_ns])
        velocities = natural_velocities(times, points)
        steps = np.diff(points, axis=0)
        velocities[[0, -1]] = (steps / np.diff(times)[:, None])[[0, -1]]
        self._spline, self._lead_s = Spline(times, points, velocities, None), lead_s
        self._easing_s = min(EASING_S, float(times[-1] - times[0]))
        self._easing_from = float(times[-1]) - self._easing_s
        passed = int(np.linalg.norm(points - goal, axis=1).argmin())
        self._length_left = float(np.linalg.norm(steps[passed:], axis=1).sum())
        self._speed = 0.0

    @property
    def overrun_s(self) -> float:
        return self._length_left / max(self._speed, _LEAST_SPEED)

    def is_moving(self, now: float) -> bool:
        return now <= self._easing_from + 2 * self._easing_s

    def at(self, time: float, later: tuple[float, ...]) -> list[Array]:
        points = [self._spline.at(self._eased(time + self._lead_s + seconds)) for seconds in later]
        legs = pairwise(zip(later, points, strict=True))
        self._speed = max(math.dist(one, other) / (end - start) for (start, one), (end, other) in legs if end > start)
        return points

    def _eased(self, time: float) -> float:
        """The time on the spline, which slows at a constant rate from `_easing_from` on."""
        into = min(time - self._easing_from, 2 * self._easing_s)
        return time if into <= 0 else self._easing_from + into - into**2 / (4 * self._easing_s)
