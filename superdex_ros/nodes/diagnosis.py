"""The controller's diagnostics."""

from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from superdex_ros.drivers.base import Finding
from superdex_ros.host import Host
from superdex_ros.loop.records import Record, StepRecord
from superdex_ros.loop.state import NEVER
from superdex_ros.nodes.messages import status
from superdex_ros.nodes.timers import Ticks
from superdex_ros.nodes.traces import Traces

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnosis:
    """Statuses by REP 107. The rqt plugin reads their keys."""

    def __init__(self, label: str, host: Host) -> None:
        self._label, self._host = label, host
        self._counts: dict[str, int] = {}

    def loop(self) -> Any:
        loop = self._host.loop
        values: dict[str, object] = {
            "phase": loop.phase,
            "fault": loop.fault.reason if loop.fault else "",
            "dry run": loop.robot.settings.dry_run,
            "goal steps": loop.goal_steps,
            "control steps": loop.control_steps,
            "inputs": loop.arrivals,
            "inputs dropped": loop.refusals,
            "last dropped": loop.last_refusal,
        }
        values |= {f"saturation {name}": share for name, share in self._saturation().items()}
        if loop.fault:
            return self._status(ERROR, "loop", f"fault: {loop.fault.reason}", values)
        if self._rose("refusals", loop.refusals):
            return self._status(WARN, "loop", f"dropped an input: {loop.last_refusal}", values)
        return self._status(OK, "loop", loop.phase + ", dry run" * loop.robot.settings.dry_run, values)

    def state(self, now_ns: int) -> Any:
        host, log = self._host, self._host.state_log
        state, topic = host.assembler.state(), host.loop.robot.settings.state.topic
        values: dict[str, object] = {"topic": topic, "messages dropped": log.dropped, "last dropped": log.problem}
        values["rate (Hz)"] = log.rate(host.drivers[0].name, now_ns)
        if state.received_ns == NEVER:
            return self._status(ERROR, "state", f"no complete state on {topic}. {log.problem}".strip(), values)
        values["age (ms)"] = (now_ns - state.received_ns) / 1e6
        if not host.loop.stalls.is_fresh(now_ns, state):
            return self._status(ERROR, "state", f"the state on {topic} is stale", values)
        if self._rose("dropped", log.dropped):
            return self._status(WARN, "state", f"dropped a message: {log.problem}", values)
        return self._status(OK, "state", "fresh", values)

    def timing(self, ticks: dict[str, Ticks], now_ns: int, priority: str) -> Any:
        """`ticks` is empty in lockstep."""
        rates = self._host.loop.robot.settings.rates
        values: dict[str, object] = {
            "goal rate configured (Hz)": rates.goal,
            "control rate configured (Hz)": rates.control,
            "stalls": (stalls := self._host.loop.stalls.count),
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
                slow += [f"{name} runs at {rate:.0f} Hz"] * (rate * log.period_ns < 0.9e9)
            values[f"{name} ticks missed"] = log.missed
        if durations := self._host.step_durations_ns:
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
        robot = self._host.loop.robot
        # Every tenth step is enough for a display, and keeps this callback short.
        recent: list[Record] = self._host.flight_recorder.recent(round(robot.settings.rates.control), every=10)
        cut = [one.actuated != one.command.effort for one in recent if isinstance(one, StepRecord) and one.command]
        shares = np.mean(cut, axis=0) if cut and self._host.loop.phase == "running" else np.zeros(robot.size)
        return {robot.settings.prefix + robot.joint_names[joint]: float(shares[joint]) for joint in robot.on_effort}

    def _rose(self, name: str, count: int) -> bool:
        before, self._counts[name] = self._counts.get(name, 0), count
        return count > before

    def _status(self, level: bytes, part: str, message: str, values: dict[str, Any]) -> Any:
        return status(level, f"{self._label}: {part}", message, values)
