"""Keeping a timer to its rate, and measuring it."""

from collections import deque

_SAMPLES = 2000


class TimerStats:
    """When a timer fired. Missed ticks are counted, never caught up."""

    def __init__(self, rate_hz: float) -> None:
        self.period_ns = round(1e9 / rate_hz)
        self.times_ns: deque[int] = deque(maxlen=_SAMPLES)
        self.last_ns = self.missed = self._earliest_ns = 0

    def admit(self, now_ns: int) -> bool:
        """Whether a tick may be taken now. The reference advances by the nominal period, so a burst would speed it up.

        States can come in bursts, and the events executor can fire a timer twice after it has been reset.
        """
        if now_ns < self._earliest_ns:
            return False
        self._earliest_ns = max(self._earliest_ns + self.period_ns * 19 // 20, now_ns - self.period_ns)
        return True

    def note(self, now_ns: int) -> None:
        """Count a tick that was taken, and those that were missed before it."""
        if self.last_ns and 2 * (now_ns - self.last_ns) > 3 * self.period_ns:
            self.missed += round((now_ns - self.last_ns) / self.period_ns) - 1
        self.last_ns = now_ns
        self.times_ns.append(now_ns)
