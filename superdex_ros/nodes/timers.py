"""The controller's side of free running: a timer for the goal, and a timer or the state for control."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from superdex_ros.drivers.base import Setpoint
from superdex_ros.host import Host
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.state_feed import listen_to_state

_SAMPLES = 2000
_GIVE_WAY_S = 1e-4


class Ticks:
    """When a timer fired. Missed ticks are counted, never caught up."""

    def __init__(self, rate_hz: float) -> None:
        self.period_ns = round(1e9 / rate_hz)
        self.times_ns: deque[int] = deque(maxlen=_SAMPLES)
        self.last_ns = self.missed = 0

    def note(self, now_ns: int) -> None:
        if self.last_ns and 2 * (now_ns - self.last_ns) > 3 * self.period_ns:
            self.missed += round((now_ns - self.last_ns) / self.period_ns) - 1
        self.last_ns = now_ns
        self.times_ns.append(now_ns)


class FreeRunning:
    def __init__(self, entities: Entities, host: Host, send: Callable[[Sequence[Setpoint | None]], None]) -> None:
        settings = host.loop.robot.settings
        self._host, self._send = host, send
        self.goal_ticks, self.control_ticks = Ticks(settings.rates.goal), Ticks(settings.rates.control)
        self._earliest_ns = 0
        entities.every(1 / settings.rates.goal, self._goal_step)
        if settings.trigger == "timer":
            listen_to_state(entities, host)
            entities.every(1 / settings.rates.control, self._on_timer)
        else:
            listen_to_state(entities, host, self._on_state)
            shortest = min(driver.cmd_timeout for driver in settings.drivers.values())
            self._patience_ns = max(round(shortest / 8 * 1e9), 3 * self.control_ticks.period_ns // 2)
            entities.every(shortest / 8, self._watch_for_silence)

    @property
    def now_ns(self) -> int:
        return time.monotonic_ns()

    def _goal_step(self) -> None:
        now_ns = time.monotonic_ns()
        self.goal_ticks.note(now_ns)
        self._host.goal_step(now_ns)

    def _on_timer(self) -> None:
        self._control_step(time.monotonic_ns())

    def _on_state(self, now_ns: int) -> None:
        # The reference advances by the nominal period, so states that come too fast must not speed it up.
        if now_ns >= self._earliest_ns:
            period_ns = self.control_ticks.period_ns
            self._earliest_ns = max(self._earliest_ns + period_ns * 19 // 20, now_ns - period_ns)
            self._control_step(now_ns)
            # Linux often wakes the command's reader on this core, where it would wait behind our work.
            time.sleep(_GIVE_WAY_S)
            self._host.look_ahead()

    def _watch_for_silence(self) -> None:
        """With no state there would be no step, and so nothing to notice that the state is stale."""
        now_ns = time.monotonic_ns()
        if now_ns - self.control_ticks.last_ns > self._patience_ns:
            self._control_step(now_ns)

    def _control_step(self, now_ns: int) -> None:
        setpoints = self._host.control_step(now_ns)
        self._send(self._host.confirm(time.monotonic_ns(), setpoints))
        self.control_ticks.note(now_ns)
