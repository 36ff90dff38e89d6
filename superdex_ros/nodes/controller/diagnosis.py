"""The controller's diagnostics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from superdex_ros.finding import Finding
from superdex_ros.loop.records import Record, StepRecord
from superdex_ros.model.state import NEVER
from superdex_ros.nodes.common.messages import diagnostic
from superdex_ros.nodes.controller.traces import Traces
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.timer_stats import TimerStats

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnosis:
    """Makes the statuses for /diagnostics, by REP 107. They are for people: a program reads `~/status`."""

    def __init__(self, label: str, runtime: Runtime) -> None:
        self._label, self._runtime = label, runtime
        self._counts: dict[str, int] = {}

    def loop(self) -> Any:
        loop = self._runtime.loop
        values: dict[str, object] = {
            "phase": loop.phase,
            "mode": loop.mode.name,
            "fault": loop.fault.reason if loop.fault else "",
            "dry run": loop.settings.dry_run,
            "goal steps": loop.goal_steps,
            "control steps": loop.control_steps,
            "inputs": loop.inputs.arrivals,
            "inputs dropped": loop.inputs.refusals,
            "last dropped": loop.inputs.last_refusal,
        }
        values |= {f"saturation {name}": share for name, share in self._saturation().items()}
        if loop.fault:
            return self._status(ERROR, "loop", f"fault: {loop.fault.reason}", values)
        if self._rose("refusals", loop.inputs.refusals):
            return self._status(WARN, "loop", f"dropped an input: {loop.inputs.last_refusal}", values)
        return self._status(OK, "loop", f"{loop.phase}, dry run" if loop.settings.dry_run else loop.phase, values)

    def state(self, now_ns: int) -> Any:
        runtime, log = self._runtime, self._runtime.state_log
        state, topic = runtime.merger.state(), runtime.loop.settings.state.topic
        values: dict[str, object] = {"topic": topic, "messages dropped": log.dropped, "last dropped": log.problem}
        values["rate (Hz)"] = log.rate(runtime.loop.drivers[0].name, now_ns)
        if state.received_ns == NEVER:
            return self._status(ERROR, "state", f"no complete state on {topic}. {log.problem}".strip(), values)
        values["age (ms)"] = (now_ns - state.received_ns) / 1e6
        if not runtime.loop.sources.is_fresh(now_ns, state):
            return self._status(ERROR, "state", f"the state on {topic} is stale", values)
        if self._rose("dropped", log.dropped):
            return self._status(WARN, "state", f"dropped a message: {log.problem}", values)
        return self._status(OK, "state", "fresh", values)

    def clearance(self, now_ns: int) -> Any:
        """The two parts that are nearest together, of the robot and the obstacles."""
        sample, model = self._runtime.sample(now_ns), self._runtime.loop.collisions
        if sample is None or (gap := model.nearest(sample.position)) is None:
            return self._status(OK, "clearance", "unknown" if len(model) else "nothing is kept apart", {})
        values = {"first": gap.first, "second": gap.second, "distance (m)": gap.distance}
        return self._status(OK, "clearance", str(gap), values)

    def timing(self, ticks: Mapping[str, TimerStats], now_ns: int, priority: str) -> Any:
        """The rates and periods of the timers in `ticks`, of which lockstep has none."""
        rates = self._runtime.loop.settings.rates
        values: dict[str, object] = {
            "goal rate configured (Hz)": rates.goal,
            "control rate configured (Hz)": rates.control,
            "stalls": (stalls := self._runtime.loop.stalls.count),
            "priority": priority,
        }
        slow = ["rode through a stall"] if self._rose("stalls", stalls) else []
        for name, log in ticks.items():
            times = np.array(log.times_ns)
            gaps = np.sort(np.diff(times[times >= now_ns - max(2 * 10**9, 4 * log.period_ns)])) / 1e6
            if len(gaps):
                values[f"{name} rate measured (Hz)"] = rate = float(1e3 / gaps.mean())
                values |= {
                    f"{name} period {label} (ms)": float(gaps[int(share * (len(gaps) - 1))])
                    for label, share in (("p50", 0.5), ("p99", 0.99), ("max", 1))
                }
                if rate * log.period_ns < 0.9e9:
                    slow.append(f"{name} runs at {rate:.0f} Hz")
            values[f"{name} ticks missed"] = log.missed
        if durations := self._runtime.step_durations_ns:
            values["last step (us)"] = durations[-1] / 1e3
        return self._status(
            WARN if slow else OK, "timing", ", ".join(slow) or ("on time" if ticks else "in lockstep"), values
        )

    def checks(self, findings: list[Finding]) -> Any:
        failed = [one.summary for one in findings if not one.passed]
        values = {one.subject: one.text for one in findings}
        return self._status(ERROR if failed else OK, "checks", failed[0] if failed else "all pass", values)

    def trace(self, traces: Traces) -> Any:
        recording = traces.recording
        values = {
            "last saved": traces.last_saved,
            "file": recording.path if recording else "",
            "records dropped": recording.dropped if recording else 0,
        }
        problem = traces.failure
        if recording and recording.dropped:
            problem = f"{recording.dropped} records dropped. {recording.failure}".strip()
        return self._status(
            WARN if problem else OK, "trace", problem or ("recording" if recording else "flight recorder on"), values
        )

    def _saturation(self) -> dict[str, float]:
        """For each effort joint, the share of the last second's steps in which a limit cut its effort."""
        robot = self._runtime.loop.robot
        # Every tenth step is enough for a display, and keeps this callback short.
        recent: list[Record] = self._runtime.flight_recorder.recent(
            round(self._runtime.loop.settings.rates.control), every=10
        )
        cut = [one.actuated != one.command.effort for one in recent if isinstance(one, StepRecord) and one.command]
        shares = np.mean(cut, axis=0) if cut and self._runtime.loop.phase == "running" else np.zeros(robot.size)
        return {
            self._runtime.loop.settings.prefix + robot.joint_names[joint]: float(shares[joint])
            for joint in robot.on_effort
        }

    def _rose(self, name: str, count: int) -> bool:
        before, self._counts[name] = self._counts.get(name, 0), count
        return count > before

    def _status(self, level: bytes, part: str, message: str, values: dict[str, Any]) -> Any:
        return diagnostic(level, f"{self._label}: {part}", message, values)
