"""A timed trajectory as an input: its points, and the way from where the arm is to the first of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.errors import BadTarget, InputError
from superdex_ros.motion.base import MAX_MAGNITUDE, Abilities, Input, Motion, on_nearest_turn
from superdex_ros.motion.following.playback import Playback, TrajectoryMove
from superdex_ros.motion.following.spline import Spline, natural_velocities

MAX_POINTS = 2000
MAX_DURATION_S = 300.0

Rows = tuple[tuple[float, ...], ...]

_START_ERROR = (0.05, 0.01)  # rad, m: a trajectory that starts this near the arm is blended into
_START_S = 0.1  # a moving arm may be further away, by its way in this time
_AT_ONCE_S = 0.25  # a first point that is due sooner leaves no time for a move of its own
_REJOIN_S = 0.5  # for getting onto a trajectory that began in the past
_AT_REST = 1e-3  # rad/s or m/s
_LEAST_SEGMENT_S = 1e-6


class Points(NamedTuple):
    times: Array
    positions: Array  # a row for each time
    velocities: Array | None
    accelerations: Array | None


@dataclass(frozen=True)
class Trajectory(Input):
    """Positions of some joints in rad or m, with a row for each time in s. Other joints of their groups hold still.

    Velocities and accelerations may be left out. The times count from `start` s after it arrives.
    """

    names: tuple[str, ...]
    times: tuple[float, ...]
    positions: Rows
    velocities: Rows = ()
    accelerations: Rows = ()
    start: float = 0.0

    is_urgent = True

    def check(self, abilities: Abilities) -> None:
        if not self.names:
            raise InputError("the trajectory names no joint")
        abilities.require_followed(abilities.driven_dofs(self.names, "the trajectory"))
        times, _, velocities, _ = self.points
        if velocities is not None and abs(velocities[-1]).max() > _AT_REST:
            joint = int(abs(velocities[-1]).argmax())
            problem = f"{self.names[joint]} ends with a velocity of {velocities[-1, joint]:g}"
            raise InputError(f"the trajectory must end at rest, but {problem}")
        end = self.start + times[-1]
        if end < 0:
            raise InputError(f"the trajectory ended {-end:.3g} s ago, by its stamp. A stamp of zero means now")
        _check_end(end)

    def plan(self, abilities: Abilities, present: Mapping[str, Motion], measured: Array) -> list[Motion]:
        named = np.array(abilities.driven_dofs(self.names, "the trajectory"))
        references = [present[group.name].reference for group in abilities.groups.having(named)]
        position, velocity, first = measured.copy(), np.zeros(len(measured)), measured.copy()
        first[named] = self.points.positions[0]
        turns, held = np.zeros(len(measured)), measured.copy()
        for reference in references:
            dofs = reference.dofs
            if not reference.direct_pose:  # under which the joints' reference is only a posture
                position[dofs], velocity[dofs] = reference.position, reference.velocity
                held[dofs] = reference.setpoint.stop_position()
            turns[dofs] = on_nearest_turn(reference, first[dofs]) - first[dofs]
        points = self.points._replace(times=self.points.times + self.start)
        points = points._replace(positions=points.positions + turns[named])
        tolerance = abilities.robot.by_kind(_START_ERROR)[named] + _START_S * abs(velocity[named])
        points = self._from_the_arm(points, np.array([position, measured])[:, named], velocity[named], tolerance)
        dofs = np.sort(np.concatenate([reference.group.dofs for reference in references]))
        playback = Playback(_spline(_widened(points, np.searchsorted(dofs, named), held[dofs])), dofs)
        return [TrajectoryMove(reference, playback) for reference in references]

    @cached_property
    def points(self) -> Points:
        """The points as arrays. Raises `InputError` if they are malformed."""
        if not 0 < len(self.times) <= MAX_POINTS:
            raise InputError(f"the trajectory has {len(self.times)} points, and must have 1 to {MAX_POINTS}")
        times = np.array(self.times)
        is_bad = ~(np.diff(times, prepend=-_LEAST_SEGMENT_S) >= _LEAST_SEGMENT_S) | np.isinf(times)
        if is_bad.any():
            point = int(is_bad.argmax())
            problem = f"point {point + 1} is at {times[point]:g} s"
            raise InputError(f"the trajectory's times must increase from 0 or later, but {problem}")
        _check_end(times[-1])
        positions = self._table(self.positions, "positions")
        velocities = self._table(self.velocities, "velocities") if self.velocities else None
        accelerations = self._table(self.accelerations, "accelerations") if self.accelerations else None
        return Points(times, positions, velocities, None if velocities is None else accelerations)

    def _table(self, rows: Rows, what: str) -> Array:
        if len(rows) != len(self.times):
            raise InputError(f"the trajectory has {len(self.times)} times and {len(rows)} rows of {what}")
        for number, row in enumerate(rows, 1):
            if len(row) != len(self.names):
                raise InputError(f"point {number} of the trajectory has {len(row)} {what} for {len(self.names)} joints")
        table = np.array(rows, dtype=np.float64)
        if len(bad := np.argwhere(~(abs(table) <= MAX_MAGNITUDE))):
            point, joint = bad[0]
            problem = f"at {self.times[point]:g} s, {self.names[joint]} has {table[point, joint]:g}"
            raise InputError(f"the {what} must be finite and within {MAX_MAGNITUDE:g}, but {problem}")
        return table

    def _from_the_arm(self, points: Points, positions: Array, velocity: Array, tolerance: Array) -> Points:
        """The points, led by one at the arm unless they start there. `positions` are the reference and the measured."""
        if points.times[0] < _AT_ONCE_S:
            errors = abs(_spline(points).at(0.0) - positions).min(axis=0)
            if (errors <= tolerance).all():
                return points
            if points.times[0] <= 0 <= self.start or points.times[-1] <= 0:
                joint = int((errors / tolerance).argmax())
                raise BadTarget(
                    f"at 0 s the trajectory puts {self.names[joint]} {errors[joint]:.3g} from where it is, and at most "
                    f"{tolerance[joint]:.2g} is allowed. Start it at the arm, or give its first point a later time"
                )
        skipped = min(int(points.times.searchsorted(_REJOIN_S)), len(points.times) - 1) if self.start < 0 else 0

        def led_by(row: Array, table: Array | None) -> Array | None:
            return None if table is None else np.vstack([row, table[skipped:]])

        return Points(
            np.append(0.0, points.times[skipped:]),
            np.vstack([positions[0], points.positions[skipped:]]),
            led_by(velocity, points.velocities),
            led_by(np.zeros(len(velocity)), points.accelerations),
        )


def _check_end(seconds: float) -> None:
    if not seconds <= MAX_DURATION_S:
        raise InputError(f"the trajectory would end in {seconds:.4g} s, and the limit is {MAX_DURATION_S:g} s")


def _widened(points: Points, columns: Indices, held: Array) -> Points:
    """The points as these columns of wider tables, whose other columns stay at `held`."""

    def wide(table: Array, rest: Array) -> Array:
        result = np.tile(rest, (len(table), 1))
        result[:, columns] = table
        return result

    rates = [None if table is None else wide(table, np.zeros(len(held))) for table in points[2:]]
    return Points(points.times, wide(points.positions, held), *rates)


def _spline(points: Points) -> Spline:
    times, positions, velocities, accelerations = points
    if len(times) == 1:
        return Spline(
            np.append(times - 1.0, times), positions.repeat(2, axis=0), np.zeros((2, len(positions[0]))), None
        )
    return Spline(
        times, positions, natural_velocities(times, positions) if velocities is None else velocities, accelerations
    )
