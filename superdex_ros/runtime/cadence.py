"""Rates as exact fractions, so that simulated time never drifts from either."""

from fractions import Fraction

NS_PER_S = 10**9


class Cadence:
    """Tick k of a rate falls at k / rate seconds, rounded up to a whole nanosecond."""

    def __init__(self, rate_hz: float) -> None:
        self._ticks, self._ns = (Fraction(str(rate_hz)) / NS_PER_S).as_integer_ratio()
        self._last: int | None = None

    def time_ns(self, tick: int) -> int:
        """When this tick falls."""
        return -(-tick * self._ns // self._ticks)

    def ticks_in(self, seconds: float) -> int:
        """How many ticks fall in a span that starts on one."""
        return -(-round(seconds * NS_PER_S) * self._ticks // self._ns)

    def restart(self) -> None:
        self._last = None

    def is_due(self, now_ns: int) -> bool:
        return now_ns * self._ticks // self._ns != self._last

    def take(self, now_ns: int) -> bool:
        """Return True once for each tick. Missed ticks are not caught up."""
        due = self.is_due(now_ns)
        self._last = now_ns * self._ticks // self._ns
        return due
