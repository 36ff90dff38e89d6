"""What the monitor knows of each controller node, and what it shows of that. No Qt and no ROS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.status import ControllerStatus

STALE_AFTER_S = 3.0
_FRESH_S = 0.5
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
class Diagnostic:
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
    modes: Sequence[str] = ()  # that can be switched to
    mode: str = ""


class MonitorModel:
    """The latest news of each node. It needs no lock: ROS's thread only replaces entries, and Qt's reads them."""

    def __init__(self) -> None:
        self.selected = ""
        self.reply = ""
        self._diagnostics: dict[tuple[str, str], Diagnostic] = {}
        self._statuses: dict[str, ControllerStatus] = {}
        self._infos: dict[str, RobotInfo] = {}
        self._wrenches: dict[tuple[str, str], tuple[Sequence[float], float]] = {}
        self._joints: dict[tuple[str, str], tuple[dict[str, float], float]] = {}

    def controllers(self) -> list[str]:
        return sorted(
            node for node, part in list(self._diagnostics) if part == "lifecycle" and self._is_controller(node)
        )

    def on_diagnostic(self, name: str, diagnostic: Diagnostic) -> None:
        node, _, part = name.partition(": ")
        self._diagnostics[node, part] = diagnostic
        if not self.selected and part == "lifecycle" and self._is_controller(node):
            self.selected = node

    def on_status(self, node: str, status: ControllerStatus) -> None:
        self._statuses[node] = status

    def on_info(self, node: str, info: RobotInfo) -> None:
        self._infos[node] = info

    def on_wrench(self, node: str, arm: str, wrench: Sequence[float], now: float) -> None:
        self._wrenches[node, arm] = (wrench, now)

    def is_floating_in(self, node: str, mode: str) -> bool:
        """Whether the node is in this mode now, and its arm is limp there."""
        info, status = self._infos.get(node), self._statuses.get(node)
        return bool(info and status and status.mode == mode and mode in info.floating_modes)

    def on_joints(self, node: str, topic: str, names: Sequence[str], values: Sequence[float], now: float) -> None:
        self._joints[node, topic] = (dict(zip(names, values, strict=False)), now)

    def view(self, now: float) -> View:
        if (lifecycle := self._diagnostics.get((self.selected, "lifecycle"))) is None:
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
        status = self._statuses.get(self.selected)
        fault = status.reason if status and status.fault else ""
        troubles = [
            diagnostic.message
            for part in ("checks", "state", "loop", "timing", "trace")
            if (diagnostic := self._diagnostics.get((self.selected, part))) and not diagnostic.is_ok
        ]
        applies = {
            "stop": True,
            "save_trace": True,
            "activate": state == "inactive" and not fault,
            "deactivate": state == "active",
            "reset_fault": fault,
            "recover": fault or not self._is_ok("checks"),
        }
        facts = {
            "Goal": _newest_goal(status),
            **self._grippers(status, now),
            **self._tool_wrenches(now),
            "Nearest": _nearest(self._values("clearance")),
            "Goal rate": _rate(timing, "goal"),
            "Control rate": _rate(timing, "control"),
            "State": f"{_number(joint_state, 'age (ms)', 1)} ms old, {_number(joint_state, 'rate (Hz)', 0)} Hz",
            "Inputs": f"{loop.get('inputs', '-')} received, {loop.get('inputs dropped', '-')} dropped",
        }
        headline = state.capitalize()
        if loop.get("dry run") == "True":
            headline += ", dry run"
        if fault:
            headline += ", fault latched"
        level: Level = "error" if fault else "ok" if state == "active" and not troubles else "warn"
        return View(
            level,
            headline,
            fault or next(iter(troubles), ""),
            facts,
            self._rows(loop, now),
            frozenset(button for button, is_enabled in applies.items() if is_enabled),
            self.reply,
            self._infos[self.selected].modes if self.selected in self._infos else (),
            status.mode if status else "",
        )

    def _is_controller(self, node: str) -> bool:
        return node.rpartition("/")[2] == "controller" or (node, "loop") in self._diagnostics

    def _is_ok(self, part: str) -> bool:
        diagnostic = self._diagnostics.get((self.selected, part))
        return diagnostic is None or diagnostic.is_ok

    def _values(self, part: str) -> Mapping[str, str]:
        diagnostic = self._diagnostics.get((self.selected, part))
        return diagnostic.values if diagnostic else {}

    def _grippers(self, status: ControllerStatus | None, now: float) -> dict[str, str]:
        if (info := self._infos.get(self.selected)) is None:
            return {}
        measured, received = self._joints.get((self.selected, "measured"), ({}, now))
        facts = {}
        for group in (group for group in info.groups if group.jaws):
            names = [info.settings.prefix + info.description.dof_joints[dof].name for dof in group.joints]
            parts = ["holding" if status and group.name in status.holding else "not holding"]
            if group.jaws and group.jaws.open and measured.keys() >= set(names) and now - received < _FRESH_S:
                opening = group.jaws.opening(np.array([measured[name] for name in names]))
                parts.insert(0, f"{max(opening, 0.0):.0%} open")
            facts[group.name.replace("_", " ").capitalize()] = ", ".join(parts)
        return facts

    def _tool_wrenches(self, now: float) -> dict[str, str]:
        if (info := self._infos.get(self.selected)) is None:
            return {}
        facts = {}
        for arm in info.arms:
            wrench, received = self._wrenches.get((self.selected, arm), ((), now))
            text = "-" if arm in info.arms_with_wrench else "not measured"
            if wrench and now - received < _FRESH_S:
                force = ", ".join(f"{round(value, 1) + 0.0:.1f}" for value in wrench[:3])
                torque = ", ".join(f"{round(value, 2) + 0.0:.2f}" for value in wrench[3:])
                text = f"force {force} N; torque {torque} N m"
            facts["Wrench" if len(info.arms) == 1 else f"Wrench of {arm}"] = text
        return facts

    def _rows(self, loop: Mapping[str, str], now: float) -> list[tuple[str, ...]]:
        known = [self._joints.get((self.selected, topic), ({}, now)) for topic in JOINT_TOPICS]
        fresh = [values if now - received < _FRESH_S else {} for values, received in known]
        rows = []
        for name in dict.fromkeys(name for values, _ in known for name in values):
            cells = [f"{round(values[name], 3) + 0.0:.3f}" if name in values else "-" for values in fresh]
            share = loop.get(f"saturation {name}")  # only an effort joint has one
            rows.append((name, *cells[:3], *((cells[3], f"{float(share):.0%}") if share else ("-", "-"))))
        return rows


def _newest_goal(status: ControllerStatus | None) -> str:
    goals = [goal for goal, _ in status.goals if goal.status != "refused"] if status else []
    if not goals:
        return "-"
    return f"{goals[-1].status}: {goals[-1].reason}" if goals[-1].reason else goals[-1].status


def _nearest(clearance: Mapping[str, str]) -> str:
    if not clearance:
        return "-"
    return f"{clearance['first']} and {clearance['second']}, {float(clearance['distance (m)']) * 1e3:.0f} mm"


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
