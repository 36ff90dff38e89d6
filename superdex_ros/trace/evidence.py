"""What the layers of an explanation share."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from superdex_ros.arrays import Array
from superdex_ros.trace.reader import Trace
from superdex_ros.trace.timing import control_periods, measure

Symptoms = Iterator[tuple[float, str]]  # the time in s, and a sentence

STREAM = 10  # this many inputs are a stream, which has a rate
RATE_SHARE = 0.9
SETTLING_S = 1.0
_AT_REST = 0.01  # rad or m in that time
STEADY_ERROR = {"rad": 0.01, "m": 0.005}


class Evidence:
    """A trace, and what several layers need from it."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.time, self.periods_ms = trace, trace.time, control_periods(trace)
        self.measured = measure(trace, self.periods_ms)
        self.config, self.units, self.joints = trace.header["config"], trace.header["units"], trace.joints
        self.rates = self.config["rates"]
        self.bounds = {name: np.array(values) for name, values in trace.header["bounds"].items()}
        self.driven = trace.header["on_effort"] + trace.header["on_position"]
        self.commanded = trace.steps["commanded"] == 1

    def faults(self, *kinds: str) -> Symptoms:
        for event in self.trace.events:
            if event.get("fault") in kinds:
                yield self.trace.seconds(event["time_ns"]), f"The loop stopped, because {event['reason']}."

    def refusals(self, cause: str, what: str) -> Symptoms:
        if rows := [row for row in self.trace.arrivals if row.get("cause") == cause]:
            count = f"{len(rows)} of {len(self.trace.arrivals)} inputs {what}"
            first = f"the first, number {rows[0]['action_id']}, because {rows[0]['refusal']}"
            yield self.trace.seconds(rows[0]["time_ns"]), f"{count}; {first}."

    def first_lasting(self, flags: NDArray[np.bool_], seconds: float) -> int | None:
        """The step at which `flags` first stays true for this long."""
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
        long = np.flatnonzero(edges[1::2] - edges[::2] >= max(seconds * self.rates["control"], 1))
        return int(edges[2 * long[0]]) if len(long) else None

    @cached_property
    def settled(self) -> list[slice]:
        """The last second under each goal, where the loop ran throughout it on a reference at rest."""
        steps, count = self.trace.steps, round(SETTLING_S * self.rates["control"])
        changes = self.trace.goals["index"][1:][np.diff(self.aims, axis=0).any(axis=1)]
        stops = [event["index"] for event in self.trace.events if event["kind"] in ("stop", "fault")]
        ends = np.unique([*np.searchsorted(steps["index"], np.append(changes, stops)), len(steps)])
        ran = self.commanded & np.isfinite(self.periods_ms)
        fields = ["reference_position", *["reference_pose"] * self.trace.has("reference_pose")]
        ends = ends[(np.diff(ends, prepend=0) >= count) | (ends == len(steps))]
        return [
            tail
            for tail in (slice(end - count, end) for end in ends if end >= count)
            if ran[tail].all() and all(np.ptp(steps[field][tail], axis=0).max() < _AT_REST for field in fields)
        ]

    @cached_property
    def aims(self) -> Array:
        """Everything that was asked for, side by side, with a row for each goal step."""
        goals = self.trace.goals
        fields = ["goal_position", "goal_pose", *(f"slice_{name}" for name in self.config["actions"]["parts"])]
        latest = np.maximum.accumulate(np.arange(len(goals)) * goals["was_set"])
        columns: Array = np.hstack([goals[field] for field in fields if self.trace.has(field)])[latest]
        return np.nan_to_num(columns)

    @cached_property
    def turns(self) -> list[Array]:
        """For each column of `aims`, the times in s at which a new goal started, stopped or reversed it."""
        goals = self.trace.goals
        rows = np.flatnonzero(goals["was_set"])
        times, aims = self.trace.seconds(goals["time_ns"][rows]), self.aims[rows]
        ways = np.sign(np.diff(aims, axis=0, prepend=aims[:1]))
        return [times[turned] for turned in (np.diff(ways, axis=0, prepend=np.nan) != 0).T]
