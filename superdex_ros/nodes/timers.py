"""The controller's side of free running: a timer for the goal, and a timer or the state for control."""

import time
from collections import deque
from collections.abc import Callable

from superdex_ros.host import Host
from superdex_ros.host.outputs import Messages
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.state_feed import listen_to_state

_SAMPLES = 2000


class Ticks:
    """When a timer fired. Missed ticks are counted, never caught up."""

    def __init__(self, rate_hz: float) -> None:
        self.period_ns = round(1e9 / rate_hz)
        self.times_ns: deque[int] = deque(maxlen=_SAMPLES)
        self.last_ns = self.missed = self._earliest_ns = 0

    def admit(self, now_ns: int) -> bool:
        """Whether a tick may be taken now. The reference advances by the nominal period, so a burst would speed it up.

        States can come in bursts, and the events executor can fire an overdue timer many times.
        """
        if now_ns < self._earliest_ns:
            return False
        self._earliest_ns = max(self._earliest_ns + self.period_ns * 19 // 20, now_ns - self.period_ns)
        return True

    def note(self, now_ns: int) -> None:
        if self.last_ns and 2 * (now_ns - self.last_ns) > 3 * self.period_ns:
            self.missed += round((now_ns - self.last_ns) / self.period_ns) - 1
        self.last_ns = now_ns
        self.times_ns.append(now_ns)


class FreeRunning:
    def __init__(self, entities: Entities, host: Host, send: Callable[[Messages], None]) -> None:
        settings = host.loop.robot.settings
        self._host, self._send = host, send
        self.goal_ticks, self.control_ticks = Ticks(settings.rates.goal), Ticks(settings.rates.control)
        self._state_ns = 0
        entities.every(1 / settings.rates.goal, self._goal_step)
        if settings.trigger == "timer":
            listen_to_state(entities, host)
            entities.every(1 / settings.rates.control, self._on_timer)
        else:
            listen_to_state(entities, host, self._on_state)
            # With no state there would be no step, and so nothing to brake the arm or to latch a fault.
            self._patience_ns = max(host.loop.stalls.shortest_stall_ns // 4, 3 * self.control_ticks.period_ns // 2)
            self._watchdog = entities.every(self._patience_ns / 1e9, self._watch_for_silence)

    @property
    def now_ns(self) -> int:
        return time.monotonic_ns()

    def _goal_step(self) -> None:
        now_ns = time.monotonic_ns()
        if self.goal_ticks.admit(now_ns):
            self.goal_ticks.note(now_ns)
            self._host.goal_step(now_ns)

    def _on_timer(self) -> None:
        self._control_step(time.monotonic_ns())

    def _on_state(self, now_ns: int) -> None:
        self._state_ns = now_ns
        self._control_step(now_ns)

    def _watch_for_silence(self) -> None:
        """While the state is silent, this timer takes the steps, at the control rate."""
        now_ns = time.monotonic_ns()
        is_silent = now_ns - self._state_ns > self._patience_ns
        if is_silent:
            self._control_step(now_ns)
        period_ns = self.control_ticks.period_ns if is_silent else self._patience_ns
        if self._watchdog.timer_period_ns != period_ns:
            self._watchdog.timer_period_ns = period_ns
            self._watchdog.reset()

    def _control_step(self, now_ns: int) -> None:
        if not self.control_ticks.admit(now_ns):
            return
        messages = self._host.control_step(now_ns)
        self._send(self._host.confirm(time.monotonic_ns(), messages))
        self.control_ticks.note(now_ns)

    def finish_braking(self) -> None:
        """Block until the stop that is under way needs no more messages, since the timers are about to go."""
        while self._host.outputs.is_braking(time.monotonic_ns()):
            due_ns = self.control_ticks.last_ns + self.control_ticks.period_ns
            time.sleep(max(due_ns - time.monotonic_ns(), 0) / 1e9)
            self._on_timer()
