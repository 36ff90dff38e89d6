"""How closely the arm followed a stream of goals, in a trace."""

from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.model.groups import Group
from superdex_ros.motion.following.goal_path import LONGEST_GAP_S
from superdex_ros.trace.evidence import STREAM
from superdex_ros.trace.reader import Trace

_KINDS = ("JointGoal", "PoseGoal", "Action")
_MOST_SAMPLES = 3000
_WARM_UP_S = 1.5  # in which the arm catches up with a stream that began in motion. At most a third of it is left out
_LAGS_S = np.arange(-0.02, 1.0, 0.01)
_TURN_WEIGHT = 0.25  # m for each rad, in choosing the lag


class StreamReport(NamedTuple):
    """One group's longest stream. Errors are RMS: of the tool in m and rad, or with no tool of the worst joint."""

    subject: str
    time: float  # s since the trace began
    goals: int
    rate: float  # Hz
    lag: float  # s: the delay of the goals that fits the measured motion best
    error: float  # from the goals as they came
    error_without_lag: float
    angle_without_lag: float | None
    unit: str

    def __str__(self) -> str:
        stream = f"{self.goals} goals at {self.rate:.0f} Hz, from {self.time:.3f} s"
        errors = [f"{error * 1e3:.1f} m{self.unit}" for error in (self.error, self.error_without_lag)]
        if self.angle_without_lag is not None:
            errors[1] += f" and {self.angle_without_lag * 1e3:.1f} mrad"
        return (
            f"Stream: {self.subject} followed {stream}, with a lag of {self.lag * 1e3:.0f} ms. The RMS error was "
            f"{errors[0]}, or {errors[1]} apart from the lag."
        )


def stream_reports(trace: Trace) -> list[StreamReport]:
    """A report for each group, other than a gripper, that had a stream of changing goals."""
    groups = [group for group in trace.groups.values() if not group.is_gripper] if len(trace.steps) else []
    return [report for group in groups if (report := _report(trace, group))]


def _report(trace: Trace, group: Group) -> StreamReport | None:
    goals = trace.poses("goal_pose", group) if group.tool_link else trace.goals["goal_position"][:, group.dofs]
    if len(rows := _longest_stream(trace, group, goals)) < STREAM:
        return None
    times, goals = trace.seconds(trace.goals["time_ns"][rows]), goals[rows]
    is_inside = (trace.time > times[0] + min(_WARM_UP_S, (times[-1] - times[0]) / 3)) & (trace.time < times[-1])
    if not len(steps := np.flatnonzero(is_inside & np.isfinite(trace.position).all(axis=1))):
        return None
    steps = steps[:: len(steps) // _MOST_SAMPLES + 1]
    when, measured = trace.time[steps], trace.position[steps]
    measured = trace.tool_poses_at(group, measured) if group.tool_link else measured[:, group.dofs]
    if group.tool_link:  # the same orientation has two quaternions
        goals[1:, 3:] *= np.cumprod(np.where((goals[1:, 3:] * goals[:-1, 3:]).sum(axis=1) < 0, -1, 1))[:, None]

    def errors(lag: float) -> tuple[float, float]:
        wanted = np.array([np.interp(when - lag, times, column) for column in goals.T]).T
        if not group.tool_link:
            return float(np.sqrt(((measured - wanted) ** 2).mean(axis=0)).max()), 0.0
        cosines = abs((measured[:, 3:] * wanted[:, 3:]).sum(axis=1)) / np.linalg.norm(wanted[:, 3:], axis=1)
        return _rms(np.linalg.norm(measured[:, :3] - wanted[:, :3], axis=1)), _rms(2 * np.arccos(cosines.clip(0, 1)))

    def best_of(lags: Array) -> float:
        weights = (1.0, _TURN_WEIGHT * group.can_hold_orientation)
        return float(min(lags, key=lambda lag: np.hypot(*np.multiply(errors(lag), weights))))

    lag = best_of(best_of(_LAGS_S) + np.linspace(-0.01, 0.01, 21))
    rest, angle = errors(lag)
    stream = (float(times[0]), len(rows), float((len(rows) - 1) / (times[-1] - times[0])), lag, errors(0.0)[0], rest)
    if group.tool_link:
        return StreamReport("the tool" if len(trace.groups.arms) == 1 else group.name, *stream, angle, "m")
    return StreamReport(group.name, *stream, None, trace.header["units"][group.joints[0]])


def _longest_stream(trace: Trace, group: Group, goals: Array) -> Indices:
    """The rows of `trace.goals` that each changed this group's goal, soon after the one before."""
    ids = [row["action_id"] for row in trace.arrivals if row["kind"] in _KINDS]
    is_a_place = ~trace.goals["goal_velocity"][:, group.dofs].any(axis=1) & np.isfinite(goals).all(axis=1)
    rows = np.flatnonzero((trace.goals["was_set"] == 1) & np.isin(trace.goals["action_id"], ids) & is_a_place)
    rows = rows[np.diff(goals[rows], axis=0, prepend=np.inf).any(axis=1)] if len(rows) else rows
    breaks = np.flatnonzero(np.diff(trace.goals["time_ns"][rows]) > LONGEST_GAP_S * 1e9)
    longest: Indices = max(np.split(rows, breaks + 1), key=len)
    return longest


def _rms(values: Array) -> float:
    return float(np.sqrt((values * values).mean()))
