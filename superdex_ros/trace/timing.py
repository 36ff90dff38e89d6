"""Rates and percentiles, as a trace measured them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from superdex_ros.arrays import Array
from superdex_ros.trace.reader import Trace


@dataclass(frozen=True)
class Spread:
    """The distribution of some durations, in ms."""

    mean: float
    p50: float
    p99: float
    max: float

    def __str__(self) -> str:
        return f"p50 {self.p50:.2f}, p99 {self.p99:.2f}, max {self.max:.2f} ms"


def spread(milliseconds: Array) -> Spread | None:
    values = milliseconds[np.isfinite(milliseconds)]
    return Spread(float(values.mean()), *np.percentile(values, [50, 99, 100]).tolist()) if len(values) else None


def periods(trace: Trace, indices: NDArray[np.int64], times_ns: NDArray[np.int64]) -> Array:
    """The ms before each of these records since the one before it. NaN where the loop started anew in between."""
    starts = [event["index"] for event in trace.events if event["kind"] in ("activate", "restart")]
    gaps = np.diff(times_ns, prepend=0) / 1e6
    gaps[np.diff(np.searchsorted(starts, indices), prepend=-1) != 0] = np.nan
    return gaps


def control_periods(trace: Trace) -> Array:
    return periods(trace, trace.steps["index"], trace.steps["time_ns"])


def state_ages(trace: Trace) -> Array:
    ages: Array = trace.steps["state_age_ns"] / 1e6
    ages[ages > 1e9] = np.nan  # nothing had arrived
    return ages


def measure(trace: Trace, control_periods_ms: Array) -> dict[str, Spread | None]:
    actions = [row for row in trace.arrivals if row["kind"] == "Action"]
    indices, times_ns = (np.array([row[key] for row in actions], dtype=np.int64) for key in ("index", "time_ns"))
    goals = trace.timer_goals
    return {
        "action": spread(periods(trace, indices, times_ns)),
        "goal": spread(periods(trace, goals["index"], goals["time_ns"])),
        "control": spread(control_periods_ms),
        "state age": spread(state_ages(trace)),
    }
