"""The straight path between two poses: a line for the position, and the shortest arc for the orientation."""

import math

from superdex_ros.model.transform import TransformRT, between, scaled, subtract, turn


class StraightLine:
    """Lengths along it are in m, with 1 rad of turning counted as `turn_weight` m."""

    def __init__(self, start: TransformRT, end: TransformRT, turn_weight: float) -> None:
        self.start, self.end = start, end
        self._turn_weight = turn_weight
        # From the middle, no orientation on the arc is near the half turn at which a rotation vector flips.
        self._middle = between(start, end, 0.5)
        self._way = self._offset(start, end)
        self.length = math.hypot(*self._way)

    def distance(self, one: TransformRT, other: TransformRT) -> float:
        """The length of a straight path between any two poses."""
        return math.hypot(*self._offset(one, other))

    def progress(self, pose: TransformRT) -> float:
        """The length from the start to the point of the line that is nearest to this pose."""
        if not self.length:
            return 0.0
        offset = self._offset(self._middle, pose)
        return self.length / 2 + sum(a * b for a, b in zip(offset, self._way, strict=True)) / self.length

    def pose_at(self, progress: float) -> TransformRT:
        """The pose at this length from the start, or the nearer end."""
        return self.end if progress >= self.length else between(self.start, self.end, max(progress, 0.0) / self.length)

    def _offset(self, one: TransformRT, other: TransformRT) -> tuple[float, ...]:
        return subtract(other.p, one.p) + scaled(turn(one.q, other.q), self._turn_weight)
