"""Playing a timed trajectory."""

import math

import numpy as np

from superdex_ros.arrays import Array, Indices, largest
from superdex_ros.motion.base import Goal, Motion
from superdex_ros.motion.following.spline import Spline
from superdex_ros.motion.following.steering import Steering
from superdex_ros.motion.reference import GroupReference
from superdex_ros.motion.status import Obstruction

_MOST_LAG = 0.01  # rad or m along the path. If the setpoint is held further back, the trajectory waits for it
_ARRIVED = 1e-8  # rad or m
_SEARCHED_S = np.linspace(0.1, -0.3, 201)  # around the time of a stall, for where the arm is on the path


class Playback:
    """A trajectory and its clock, which the groups that follow it share. Its times are in s from its start."""

    def __init__(self, spline: Spline, dofs: Indices) -> None:
        """`dofs` are those of the spline's columns."""
        self.spline, self.dofs = spline, dofs
        self.duration = float(spline.times[-1])
        self.delay = 0.0  # s for which it has had to wait
        self.start_ns: int | None = None  # on the loop's clock
        self.obstruction: Obstruction | None = None  # that has stopped one of the groups

    def time_at(self, now_ns: int) -> float:
        return (0.0 if self.start_ns is None else (now_ns - self.start_ns) / 1e9) - self.delay


class TrajectoryMove(Motion):
    """One group's share of a trajectory. Where a guard slows it, it keeps to its path and ends late."""

    is_following = True

    def __init__(self, reference: GroupReference, playback: Playback) -> None:
        self.playback = playback
        self._columns = np.searchsorted(playback.dofs, reference.group.dofs)
        super().__init__(reference, Goal(playback.spline.end[self._columns]))
        self._steering = Steering(reference)
        self._most_lag = math.inf  # until it is held back. It starts behind, by its lead, and catches up
        self._now_ns = 0
        self._resume_at: float | None = None

    @property
    def has_final_goal(self) -> bool:
        return False

    def is_due(self, now_ns: int) -> bool:
        return self.playback.time_at(now_ns) >= self.playback.duration

    def advance(self, now_ns: int, measured: Array) -> None:
        reference, setpoint, playback = self.reference, self.reference.setpoint, self.playback
        if playback.start_ns is None:
            playback.start_ns = now_ns
        self._now_ns, was_at_rest = now_ns, setpoint.is_at_rest
        if playback.obstruction:
            reference.brake()
            self.is_finished, self.obstruction = setpoint.is_at_rest, playback.obstruction
            return
        error, step = self._error_and_step()
        has_ended = self._time - reference.robot.dt >= playback.duration
        if has_ended and largest(abs(error) + abs(setpoint.step)) < _ARRIVED:
            reference.brake()
            self.is_finished = setpoint.is_at_rest
            return
        step = self._steering.next_step(step + self._steering.correction(error, is_last=has_ended))
        if has_ended:
            step = self._steering.short_of(step, error, 0.0)
        obstruction = reference.take(step)
        if self._steering.is_at_top_speed or setpoint.step is not step or math.isfinite(self._most_lag):
            self._most_lag = max(min(self._most_lag, math.hypot(*error.tolist())), _MOST_LAG)
        if was_at_rest and setpoint.is_at_rest and obstruction:
            self.is_finished, self.obstruction = True, obstruction
            playback.obstruction = obstruction

    def resume(self, position: Array, velocity: Array) -> None:
        """Go on from the point of the path to which the arm had got."""
        super().resume(position, velocity)
        times = self._time + _SEARCHED_S
        path = self.playback.spline.at_each(times)[:, self._columns]
        self._resume_at = float(times[np.linalg.norm(path - self.reference.setpoint.position, axis=1).argmin()])

    def remaining_goal(self) -> Goal:
        """The rest of a trajectory that is cut short must not become a straight move to its end."""
        return super().remaining_goal() if self.is_finished else Goal(self.reference.setpoint.stop_position())

    @property
    def _time(self) -> float:
        """The trajectory's time for the setpoint."""
        return self.playback.time_at(self._now_ns) + self.reference.lead_s

    def _error_and_step(self) -> tuple[Array, Array]:
        """The displacement from the setpoint to where it should be, and the path's next step from there."""
        if self._resume_at is not None:
            self.playback.delay += max(self._time - self._resume_at, 0.0)
            self._resume_at, self._most_lag = None, _MOST_LAG
        error, step = self._sample()
        if length := math.hypot(*step.tolist()):
            lag = float(error.dot(step)) / length
            if lag > self._most_lag:
                self.playback.delay += self.reference.robot.dt * min((lag - self._most_lag) / length, 1.0)
                return self._sample()
        return error, step

    def _sample(self) -> tuple[Array, Array]:
        setpoint, spline, time = self.reference.setpoint, self.playback.spline, self._time
        here = setpoint.within_limits(spline.at(time - self.reference.robot.dt)[self._columns])
        return here - setpoint.position, setpoint.within_limits(spline.at(time)[self._columns]) - here
