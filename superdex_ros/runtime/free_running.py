"""Free running: a timer for the goal step, and a timer or the state for the control step."""

import time
from collections.abc import Callable

from superdex_ros.runtime.outputs import Messages
from superdex_ros.runtime.pace import Pace
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.timer_stats import TimerStats


class FreeRunning(Pace):
    """Takes a step when its owner's timers or states say so. `clock` is steady, and in ns."""

    def __init__(
        self, runtime: Runtime, send: Callable[[Messages], None], clock: Callable[[], int] = time.monotonic_ns
    ) -> None:
        super().__init__(runtime, send)
        rates = runtime.loop.settings.rates
        self.goal_ticks, self.control_ticks = TimerStats(rates.goal), TimerStats(rates.control)
        self.timers = {"goal": self.goal_ticks, "control": self.control_ticks}
        # How long the state may be silent before a timer takes the steps, where states trigger them.
        self.patience_ns = max(runtime.loop.stalls.shortest_stall_ns // 4, 3 * self.control_ticks.period_ns // 2)
        self._clock = clock
        self._state_ns = 0

    @property
    def now_ns(self) -> int:
        return self._clock()

    def on_goal_timer(self) -> None:
        now_ns = self._clock()
        if self.goal_ticks.admit(now_ns):
            self.goal_ticks.note(now_ns)
            self._on_goal_tick(now_ns)

    def on_control_timer(self) -> None:
        self._control_step(self._clock())

    def on_state(self, now_ns: int) -> None:
        """Take a control step for a state that arrived at this time."""
        self._state_ns = now_ns
        self._control_step(now_ns)

    def watch_for_silence(self) -> int:
        """Take a control step if no state does, or nothing would brake the arm. Returns when to call again, in ns."""
        now_ns = self._clock()
        if now_ns - self._state_ns <= self.patience_ns:
            return self.patience_ns
        self._control_step(now_ns)
        return self.control_ticks.period_ns

    def send_stop(self) -> None:
        self._send(self.runtime.outputs.not_commanding(self._clock(), self.runtime.merger.state()))

    def finish_braking(self) -> None:
        while self.runtime.outputs.is_braking(self._clock()):
            due_ns = self.control_ticks.last_ns + self.control_ticks.period_ns
            time.sleep(max(due_ns - self._clock(), 0) / 1e9)
            self.on_control_timer()

    def _control_step(self, now_ns: int) -> None:
        if not self.control_ticks.admit(now_ns):
            return
        messages = self.runtime.control_step(now_ns)
        self._send(self.runtime.confirm(self._clock(), messages))
        self._send_to_grippers()
        self.control_ticks.note(now_ns)
        if self.intake:
            self.intake.work(self._clock())
        self.after_control_step()
