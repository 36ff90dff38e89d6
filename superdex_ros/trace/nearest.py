"""The nearest that the arm came to itself or to an obstacle, in a trace."""

from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.model.collision.model import CollisionModel, Proximity
from superdex_ros.model.robot import RobotModel
from superdex_ros.settings.parse import parse
from superdex_ros.settings.schema import Settings
from superdex_ros.trace.reader import Trace

_MOST_SAMPLES = 20_000
_LEAST_SPACING = 0.002  # m that some part may have moved between two samples


class Approach(NamedTuple):
    first: str
    second: str
    distance: float  # m, negative for an overlap
    time: float  # s since the trace began

    def __str__(self) -> str:
        how = f"came within {self.distance * 1e3:.1f} mm of" if self.distance >= 0 else "touched"
        depth = f", {-self.distance * 1e3:.1f} mm deep" if self.distance < 0 else ""
        return f"Nearest pair: {self.first} {how} {self.second}{depth}, at {self.time:.3f} s."


def nearest_approach(trace: Trace) -> Approach | None:
    """By the measured positions. None if the trace has no steps, or no shapes."""
    steps = np.flatnonzero(np.isfinite(trace.position).all(axis=1))
    if trace.header["format_version"] == 1 or not len(steps):
        return None
    settings = parse(Settings, trace.header["config"], "the trace's config")
    model = CollisionModel(RobotModel(settings, trace.description), trace.groups, settings)
    if not len(model):
        return None
    positions = trace.position[steps]
    travel = np.cumsum(abs(np.diff(positions, axis=0, prepend=positions[:1])) @ model.levers.max(axis=0))
    spacing = max(travel[-1] / _MOST_SAMPLES, _LEAST_SPACING)
    samples = np.unique(travel // spacing, return_index=True)[1]
    # A long trace is sampled, and then searched again on both sides of its nearest sample.
    best = _nearest_of(model, positions, samples)
    start, end = np.searchsorted(travel, [travel[best] - spacing, travel[best] + 2 * spacing])
    best = _nearest_of(model, positions, np.append(best, np.arange(start, end, (end - start) // _MOST_SAMPLES + 1)))
    gap = model.nearest(positions[best])
    return Approach(*gap, float(trace.time[steps[best]])) if gap else None


def _nearest_of(model: CollisionModel, positions: Array, rows: Indices) -> int:
    proximity, limits, best = Proximity(model), model.notable_within, int(rows[0])
    for row in rows.tolist():
        _, distances = proximity.nearer_than(limits, positions[row])
        if len(distances):
            limits, best = np.minimum(limits, distances.min()), row
    return best
