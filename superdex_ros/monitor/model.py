"""What the monitor knows of each controller node, and what it shows of that. No Qt and no ROS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

STALE_AFTER_S = 3.0
JOINT_TOPICS = ("goal", "reference", "measured", "command")
JOINT_COLUMNS = ("Joint", "Goal", "Reference", "State", "Effort", "Saturated")
BUTTONS = {
    "stop": "Stop",
    "activate": "Activate",
    "deactivate": "Deactivate",
    "reset_fault": "Reset fault",
    "recover": "Recover arm",
    "save_trace": "Save trace",
}

Level = Literal["ok", "warn", "error", "stale"]


@dataclass(frozen=True)
class Status:
    is_ok: bool
    message: str
    values: Mapping[str, str]
    received: float  # s


@dataclass(frozen=True)
class View:
    level: Level
    headline: str
    detail: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    joints: Sequence[tuple[str, ...]] = ()  # by JOINT_COLUMNS
    enabled: frozenset[str] = frozenset()  # of BUTTONS
    reply: str = ""


class MonitorModel:
    """ROS's thread only replaces entries, and Qt's only reads them, so neither needs a lock."""

    def __init__(self) -> None:
        self.selected = ""
        self.reply = ""
        self._statuses: dict[tuple[str, str], Status] = {}
        self._joints: dict[tuple[str, str], tuple[dict[str, float], float]] = {}

    def controllers(self) -> list[str]:
        return sorted(node for node, part in list(self._statuses) if part == "lifecycle" and self._is_controller(node))

    def on_status(self, name: str, status: Status) -> None:
        node, _, part = name.partition(": ")
        self._statuses[node, part] = status
        if not self.selected and part == "lifecycle" and self._is_controller(node):
            self.selected = node

    def on_joints(self, node: str, topic: str, names: Sequence[str], values: Sequence[float], now: float) -> None:
        self._joints[node, topic] = (dict(zip(names, values, strict=False)), now)

    def view(self, now: float) -> View:
        if (lifecycle := self._statuses.get((self.selected, "lifecycle"))) is None:
            return View("stale", "Waiting for a controller node")
        if now - lifecycle.received > STALE_AFTER_S:
            # Stop stays available: the node may be running, with only its diagnostics lost.
            return View(
                "stale",
                f"No word from the node for {now - lifecycle.received:.0f} s",
                enabled=frozenset({"stop"}),
                reply=self.reply,
            )
        state = lifecycle.values.get("state", "")
        if state not in ("active", "inactive"):
            return View(
                "warn", state.capitalize(), lifecycle.message.removeprefix(state).lstrip(": "), reply=self.reply
            )
        loop, timing, joint_state = (self._values(part) for part in ("loop", "timing", "state"))
        fault = loop.get("fault", "")
        troubles = [
            status.message
            for part in ("checks", "state", "loop", "timing", "trace")
            if (status := self._statuses.get((self.selected, part))) and not status.is_ok
        ]
        enabled = {"stop", "save_trace"} | ({"reset_fault"} if fault else set())
        enabled |= {"deactivate"} if state == "active" else set() if fault else {"activate"}
        if fault or not self._is_ok("checks"):
            enabled.add("recover")
        facts = {
            "Goal rate": _rate(timing, "goal"),
            "Control rate": _rate(timing, "control"),
            "State": f"{_number(joint_state, 'age (ms)', 1)} ms old, {_number(joint_state, 'rate (Hz)', 0)} Hz",
            "Inputs": f"{loop.get('inputs', '-')} received, {loop.get('inputs dropped', '-')} dropped",
        }
        headline = state.capitalize() + ", dry run" * (loop.get("dry run") == "True") + ", fault latched" * bool(fault)
        level: Level = "error" if fault else "ok" if state == "active" and not troubles else "warn"
        return View(
            level,
            headline,
            fault or next(iter(troubles), ""),
            facts,
            self._rows(loop, now),
            frozenset(enabled),
            self.reply,
        )

    def _is_controller(self, node: str) -> bool:
        return node.rpartition("/")[2] == "controller" or (node, "loop") in self._statuses

    def _is_ok(self, part: str) -> bool:
        status = self._statuses.get((self.selected, part))
        return status is None or status.is_ok

    def _values(self, part: str) -> Mapping[str, str]:
        status = self._statuses.get((self.selected, part))
        return status.values if status else {}

    def _rows(self, loop: Mapping[str, str], now: float) -> list[tuple[str, ...]]:
        known = [self._joints.get((self.selected, topic), ({}, now)) for topic in JOINT_TOPICS]
        fresh = [values if now - received < 0.5 else {} for values, received in known]
        rows = []
        for name in dict.fromkeys(name for values, _ in known for name in values):
            cells = [f"{round(values[name], 3) + 0.0:.3f}" if name in values else "-" for values in fresh]
            share = loop.get(f"saturation {name}")  # only an effort joint has one
            rows.append((name, *cells[:3], *((cells[3], f"{float(share):.0%}") if share else ("-", "-"))))
        return rows


def _number(values: Mapping[str, str], key: str, decimals: int) -> str:
    return f"{float(values[key]):.{decimals}f}" if key in values else "-"


def _rate(timing: Mapping[str, str], name: str) -> str:
    configured = f"{timing.get(f'{name} rate configured (Hz)', '-')} Hz configured"
    if f"{name} rate measured (Hz)" not in timing:
        return f"{configured}, on simulated time" if f"{name} ticks missed" not in timing else configured
    return (
        f"{_number(timing, f'{name} rate measured (Hz)', 1)} Hz measured, {configured}; p99 period "
        f"{_number(timing, f'{name} period p99 (ms)', 2)} ms"
    )
