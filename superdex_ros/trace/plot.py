"""A trace as a picture: a row for each joint and tool, the controllers' own signals, and timing."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError, import_extra, unknown
from superdex_ros.model.groups import Group
from superdex_ros.trace.reader import Trace
from superdex_ros.trace.timing import control_periods, state_ages

MAX_JOINTS = 24
_POINTS = 4000


def plot_trace(trace: Trace, joints: Sequence[str] = (), output: Path | None = None) -> None:
    """Plot these joints, or all driven ones, to the file `output` or else to a window."""
    header = trace.header
    if strays := set(joints) - set(trace.joints):
        raise InputError(unknown("joint", min(strays), trace.joints))
    chosen = [trace.joints.index(name) for name in joints] or header["on_effort"] + header["on_position"]
    if len(chosen) > MAX_JOINTS:
        raise InputError(
            f"{len(chosen)} joints is more than the limit of {MAX_JOINTS} in one plot. Choose some with --joint"
        )
    if not len(trace.steps):
        raise InputError("the trace has no control step to plot")
    if not (output or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("there is no display for a window. Write a file with --output plot.png")
    pyplot = import_extra("matplotlib.pyplot", "matplotlib")
    with pyplot.rc_context({"text.parse_math": False, "font.size": 8, "lines.linewidth": 1.1}):
        rows = len(chosen) + len(_arms(trace)) + math.ceil(len(trace.signals) / 2) + 1
        figure, axes = pyplot.subplots(rows, 2, sharex=True, figsize=(11, 0.6 + 1.3 * rows), layout="constrained")
        _draw(trace, chosen, axes)
        try:
            if output:
                figure.savefig(output, dpi=110)
            else:
                pyplot.show()
        except (OSError, ValueError) as error:
            raise InputError(f"{output}: {error}") from None
        finally:
            pyplot.close(figure)


def _arms(trace: Trace) -> list[Group]:
    """The arms whose tool the trace has."""
    return trace.groups.arms if trace.has("tool_pose") else []


def _draw(trace: Trace, joints: list[int], axes: Any) -> None:
    steps, time = trace.steps, trace.time
    goal_rows = trace.goal_rows()

    def line(axis: Any, values: Array, label: str, colour: str, style: str = "-") -> None:
        axis.plot(*_thinned(time, values), style, color=colour, label=label)

    for (left, right), joint in zip(axes, joints, strict=False):
        unit = trace.header["units"][joint]
        if len(trace.goals):
            goals = np.where(trace.is_posture(joint), np.nan, trace.goals["goal_position"][:, joint])
            line(left, goals[goal_rows], "goal", "0.55", ":")
        line(left, steps["reference_position"][:, joint], "reference", "C1")
        line(left, trace.position[:, joint], "state", "C0", "--")
        left.set_ylabel(f"{trace.joints[joint]}\n({unit})")
        if joint in trace.header["on_effort"]:
            line(right, steps["actuated"][:, joint], "raw effort", "C3")
            line(right, steps["command_effort"][:, joint], "limited effort", "C2")
            right.set_ylabel("N m" if unit == "rad" else "N")
        else:
            line(right, steps["command_position"][:, joint] - trace.position[:, joint], "command - state", "C2")
            right.set_ylabel(unit)
    arms = _arms(trace)
    for (left, right), arm in zip(axes[len(joints) :], arms, strict=False):
        reference, tool = (trace.poses(field, arm)[:, :3] for field in ("reference_pose", "tool_pose"))
        for axis, name in enumerate("xyz"):
            line(left, reference[:, axis], f"{name} reference", f"C{axis + 4}")
            line(left, tool[:, axis], "_", "0.2", "--")
        line(right, np.linalg.norm(tool - reference, axis=1) * 1e3, "_", "C0")
        left.set_ylabel("tool (m)" if len(arms) == 1 else f"{arm.name} tool (m)")
        left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        right.set_ylabel("tool error (mm)")
    for axis, (name, values) in zip(axes[len(joints) + len(arms) :].flat, trace.signals.items(), strict=False):
        for index, column in enumerate(values.T):
            line(axis, column, str(index), f"C{index % 10}")
        if 1 < values.shape[1] <= 10:
            axis.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=10, frameon=False, columnspacing=1)
        axis.set_ylabel(name)
    for axis, values, label in zip(
        axes[-1], (control_periods(trace), state_ages(trace)), ("control period", "state age"), strict=True
    ):
        line(axis, values, label, "0.3")
        axis.set(ylabel=f"{label}\n(ms)", xlabel="time (s)", ylim=(0, 1.15 * np.nanmax(values, initial=1)))
    for event in trace.events:
        if "fault" in event or event["kind"] == "set_mode":
            when = time[max(np.searchsorted(steps["index"], event["index"]) - 1, 0)]
            for axis in axes.flat:
                axis.axvline(when, color="red" if "fault" in event else "0.4", alpha=0.5)
            label = event["fault"] if "fault" in event else event["mode"]
            axes[-1, 0].text(when, 0.05, label, rotation=90, ha="right", transform=axes[-1, 0].get_xaxis_transform())
    for axis in axes.flat:
        axis.ticklabel_format(useOffset=False)
        axis.grid(alpha=0.25)
    for axis in axes[0]:
        axis.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)


def _thinned(time: Array, values: Array) -> tuple[Array, Array]:
    """The least and the greatest of each stretch, so that a spike in an hour's trace still shows."""
    if len(time) <= 2 * _POINTS:
        return time, values
    starts = np.linspace(0, len(time), _POINTS, endpoint=False, dtype=np.intp)
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return time[starts].repeat(2), extremes.ravel()
