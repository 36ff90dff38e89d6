"""Limiting jerk, by a moving average of the setpoint.

The average keeps every limit on position, speed and acceleration that the setpoint keeps, and it ends exactly
where the setpoint ends. A change of acceleration is spread over the window, at the cost of half of it in lag.
"""

import numpy as np

from superdex_ros.arrays import Array


class MovingAverage:
    """The mean of the last `length` positions."""

    def __init__(self, length: int, position: Array) -> None:
        self._window = np.tile(position, (length, 1))
        self._weights = np.full(length, 1 / length)
        self._next = 0
        self._repeats = length  # of the newest position
        self.lag = (length - 1) / 2  # in periods

    @property
    def is_settled(self) -> bool:
        """Whether the mean has been at rest for a period."""
        return self._repeats >= len(self._window)

    def fill(self, position: Array, step: Array | None = None) -> None:
        """Start anew, as if the positions had come to this one by equal steps, or had been at rest there."""
        self._window[:] = position
        self._next, self._repeats = 0, len(self._window)
        if step is not None and step.any():
            self._window -= np.arange(len(self._window))[::-1, None] * step
            self._repeats = 0

    def add(self, position: Array, *, has_moved: bool) -> Array:
        """Take the newest position, and return the mean."""
        self._window[self._next] = position
        self._next = (self._next + 1) % len(self._window)
        self._repeats = 0 if has_moved else self._repeats + 1
        # From the differences, so that a joint at rest is not moved by rounding.
        mean: Array = position + self._weights.dot(self._window - position)
        return mean
