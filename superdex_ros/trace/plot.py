"""A trace as a picture: a row for each joint, two for each tool, the controllers' own signals, and timing."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.display import has_display
from superdex_ros.errors import InputError, import_extra, unknown
from superdex_ros.model.groups import Group
from superdex_ros.model.transform import quaternion, turn
from superdex_ros.trace.reader import Trace
from superdex_ros.trace.timing import control_periods, state_ages

_LEAST_SPAN = 0.05  # rad or m, of an axis of positions
MAX_JOINTS = 24
_POINTS = 4000


def plot_trace(trace: Trace, joints: Sequence[str] = (), output: Path | None = None) -> None:
    """Plot these joints, or all driven ones, to the file `output` or else to a window."""
    if strays := set(joints) - set(trace.joints):
        raise InputError(unknown("joint", min(strays), trace.joints))
    chosen = [trace.joints.index(name) for name in joints] or _driven(trace)
    if len(chosen) > MAX_JOINTS:
        raise InputError(
            f"{len(chosen)} joints is more than the limit of {MAX_JOINTS} in one plot. Choose some with --joint"
        )
    if not len(trace.steps):
        raise InputError("the trace has no control step to plot")
    rows = len(chosen) + 2 * len(trace.groups.arms) + math.ceil(len(trace.signals) / 2) + 1
    with figure_for(output, rows) as axes:
        _draw(trace, chosen, axes)


def _driven(trace: Trace) -> list[int]:
    """The joints on effort and on position, and those of grippers that are driven by an action."""
    in_groups = [joint for group in trace.groups.values() for joint in group.joints]
    return sorted({*trace.header["on_effort"], *trace.header["on_position"], *in_groups})


@contextmanager
def figure_for(output: Path | None, rows: int) -> Iterator[Any]:
    """Rows of two axes to draw on. They then go to the file `output`, or else to a window."""
    if not (output or has_display()):
        raise InputError("there is no display for a window. Write a file with --output plot.png")
    pyplot = import_extra("matplotlib.pyplot", "matplotlib")
    style = {"text.parse_math": False, "font.size": 8, "lines.linewidth": 1.1, "axes.formatter.useoffset": False}
    with pyplot.rc_context(style | {"axes.grid": True, "grid.alpha": 0.25}):
        size = (11, 0.6 + 1.3 * rows)
        figure, axes = pyplot.subplots(rows, 2, sharex=True, squeeze=False, figsize=size, layout="constrained")
        yield axes
        try:
            if output:
                figure.savefig(output, dpi=110)
            else:
                pyplot.show()
        except (OSError, ValueError) as error:
            raise InputError(f"{output}: {error}") from None
        finally:
            pyplot.close(figure)


def _draw(trace: Trace, joints: list[int], axes: Any) -> None:
    steps, time = trace.steps, trace.time
    goal_rows = trace.goal_rows()

    def line(axis: Any, values: Array, label: str, colour: str, style: str = "-") -> None:
        axis.plot(*thinned(time, values), style, color=colour, label=label)

    for (left, right), joint in zip(axes, joints, strict=False):
        unit = trace.header["units"][joint]
        if len(trace.goals):
            goals = np.where(trace.is_posture(joint), np.nan, trace.goals["goal_position"][:, joint])
            line(left, goals[goal_rows], "goal", "0.55", ":")
        line(left, steps["reference_position"][:, joint], "reference", "C1")
        line(left, trace.position[:, joint], "state", "C0", "--")
        left.set_ylabel(f"{trace.joints[joint]}\n({unit})")
        show_rest_as_rest(left)
        if joint in trace.header["on_effort"]:
            line(right, steps["actuated"][:, joint], "raw effort", "C3")
            line(right, steps["command_effort"][:, joint], "limited effort", "C2")
            right.set_ylabel("N m" if unit == "rad" else "N")
        elif joint in trace.header["on_position"]:
            line(right, steps["command_position"][:, joint] - trace.position[:, joint], "command - state", "C2")
            right.set_ylabel(unit)
        else:  # no control step commands it
            right.set_visible(False)
    arms = trace.groups.arms
    for number, arm in enumerate(arms):
        _draw_tool(trace, arm, axes[len(joints) + 2 * number :])
    for axis, (name, values) in zip(axes[len(joints) + 2 * len(arms) :].flat, trace.signals.items(), strict=False):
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
    for axis in axes[0]:
        axis.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)


def _draw_tool(trace: Trace, arm: Group, axes: Any) -> None:
    """A row for the tool's position and one for its orientation, as their changes since the start."""
    steps = np.arange(0, len(trace.steps), len(trace.steps) // (2 * _POINTS) + 1)
    time, name = trace.time[steps], "tool" if len(trace.groups.arms) == 1 else arm.name
    tool = trace.tool_poses_at(arm, trace.position[steps])
    reference = trace.tool_poses_at(arm, trace.steps["reference_position"][steps])
    if trace.has("reference_pose"):  # a pose that is given directly to a controller has no joints' reference
        recorded = trace.poses("reference_pose", arm)[steps]
        reference = np.where(np.isfinite(recorded), recorded, reference)
    start = np.broadcast_to(tool[np.isfinite(tool[:, 0]).argmax()], tool.shape)
    ways = [_ways(*pair) for pair in ((start, reference), (start, tool), (reference, tool))]
    for (left, right), columns, what, unit in zip(
        axes, ((0, 1, 2), (3, 4, 5)), ("shift", "turn"), ("m", "rad"), strict=False
    ):
        for column, axis in zip(columns, "xyz", strict=True):
            left.plot(
                time, ways[0][:, column], color=("C3", "C2", "C0")[column % 3], linewidth=2, label=f"{axis} reference"
            )
            left.plot(time, ways[1][:, column], "--", color="0.1", linewidth=0.7, label="state" if axis == "z" else "_")
        left.set_ylabel(f"{name} {what}\n({unit})")
        show_rest_as_rest(left)
        right.plot(time, np.linalg.norm(ways[2][:, columns], axis=1) * 1e3, color="C0")
        right.set_ylabel(f"{name} error\n(m{unit})")
    axes[0, 0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)


def show_rest_as_rest(axis: Any) -> None:
    """Widen an axis of positions, or the noise of a joint at rest would fill it."""
    low, high = axis.get_ylim()
    if high - low < _LEAST_SPAN:
        axis.set_ylim((low + high - _LEAST_SPAN) / 2, (low + high + _LEAST_SPAN) / 2)


def _ways(starts: Array, ends: Array) -> Array:
    """From each pose to another, in the root frame's axes: x, y, z in m, then a rotation vector in rad."""
    turns = [turn(quaternion(start), quaternion(end)) for start, end in zip(starts[:, 3:], ends[:, 3:], strict=True)]
    return np.hstack([ends[:, :3] - starts[:, :3], turns])


def thinned(time: Array, values: Array) -> tuple[Array, Array]:
    """The least and the greatest of each stretch, so that a spike in an hour's trace still shows."""
    if len(time) <= 2 * _POINTS:
        return time, values
    starts = np.linspace(0, len(time), _POINTS, endpoint=False, dtype=np.intp)
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return time[starts].repeat(2), extremes.ravel()
