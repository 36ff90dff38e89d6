"""State messages in, driver messages out."""

import copy
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array, finite
from superdex_ros.checks.live import StateLog
from superdex_ros.errors import InputError
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.loop.records import StepRecord
from superdex_ros.model.state import unwrapped
from superdex_ros.runtime.outputs import Messages, Outputs
from superdex_ros.runtime.state_merger import MAX_LAYOUTS, StateMerger
from superdex_ros.safety.fault import Fault
from superdex_ros.trace.recorder import FlightRecorder

_WALL_TIME_FROM_NS = 10**17  # 1973. A simulator's time, which starts at zero, never gets there
_SAMPLES = 5000


def is_wall_time(stamp_ns: int) -> bool:
    """Whether a stamp is a robot's, and not a simulator's."""
    return stamp_ns >= _WALL_TIME_FROM_NS


def lateness_ns(stamp_ns: int, wall_ns: int) -> int | None:
    """How long before its arrival at `wall_ns` a state was measured. None for a stamp that is not wall time."""
    return wall_ns - stamp_ns if is_wall_time(stamp_ns) else None


class JointSample(NamedTuple):
    """The joints as the loop sees them, with a value for every DOF."""

    stamp_ns: int  # of the state, on the robot's clock
    position: Array  # with continuous joints unwrapped
    velocity: Array  # reported or estimated
    effort: Array  # NaN where none is reported


class Runtime:
    """A loop with the intake of its state, the messages to its drivers and its flight recorder."""

    def __init__(self, loop: ControlLoop, epoch_ns: int = 0) -> None:
        """`epoch_ns` turns the loop's clock into wall time, for the log times of traces."""
        self.loop = loop
        self.merger = StateMerger(loop.robot, loop.sources)
        self.outputs = Outputs(loop)
        self.state_log = StateLog(loop.robot)
        self.flight_recorder = FlightRecorder(loop, epoch_ns)
        self.latest: StepRecord | None = None  # of the last step that gave a command
        self.stamp_ns = 0  # of the first driver's latest state
        self.clock_offset_ns = 0  # the loop's clock less the robot's, by that state
        self.step_durations_ns: deque[int] = deque(maxlen=_SAMPLES)
        self._has_just_commanded = False
        # Both are by the joint names of a message, which tell one publisher from another.
        self._stamps: dict[tuple[str, ...], int] = {}
        self._drivers_of: dict[tuple[str, ...], list[str]] = {}

    def receive_state(
        self, now_ns: int, stamp_ns: int, names: tuple[str, ...], values: Array, late_ns: int | None = None
    ) -> list[str]:
        """Take a state message, and return the drivers for which it is a new state.

        `late_ns` is how long before its arrival it was measured, where that is known. It counts toward its age.
        """
        log, previous_ns = self.state_log, self._stamps.get(names, 0)
        if stamp_ns and stamp_ns == previous_ns:
            return []
        if stamp_ns < previous_ns and not is_wall_time(previous_ns):  # a wall clock may be set back without harm
            self.outputs.release()  # the arm is no longer where a stop would hold it
            if self.loop.phase == "running":
                self.loop.stop(now_ns, Fault("state", "the state's time jumped back: the simulation was reset"))
        try:
            self.merger.update(now_ns - max(late_ns or 0, 0), names, values)
        except InputError as error:
            self.drop_state(error)
            return []
        if (drivers := self._drivers_of.get(names)) is None:
            drivers = self._learn(names)
        self._stamps[names] = stamp_ns
        log.note(now_ns, names, drivers, late_ns)
        if drivers and drivers[0] == self.loop.drivers[0].name:
            self.stamp_ns, self.clock_offset_ns = stamp_ns, now_ns - stamp_ns
        return drivers

    def drop_state(self, error: Exception) -> None:
        """Count a state message that could not be used."""
        self.state_log.problem = str(error)
        self.state_log.dropped += 1

    def is_state_silent(self, now_ns: int) -> bool:
        """Whether states have come, and have stopped."""
        return self.state_log.first_ns is not None and not self.loop.sources.is_fresh(now_ns, self.merger.state())

    def sample(self, now_ns: int) -> JointSample | None:
        """The latest state as the loop takes it. None if it is stale, or its positions are not finite."""
        loop, state = self.loop, self.merger.state()
        position, velocity = state.motion
        if not loop.sources.is_fresh(now_ns, state) or not finite(position):
            return None
        if loop.measurement:
            position = unwrapped(position, loop.measurement.motion[0], loop.robot.continuous)
        if loop.assembly.estimates_velocity:  # the estimator runs only in a control step
            velocity = np.zeros(len(position))
            if loop.measurement and loop.phase == "running":
                velocity = loop.measurement.motion[1]
        assert state.effort is not None
        return JointSample(self.stamp_ns, position, velocity, state.effort)

    def wrench(self, now_ns: int, arm: str) -> Array | None:
        """What the surroundings exert on this arm's tool, if that is measured."""
        if (source := self.loop.assembly.wrenches.get(arm)) is None:
            return None
        if self.loop.phase == "running":
            return source.wrench
        # No control step keeps it up to date. A copy is asked, since the loop's own must stay as a replay finds it.
        if (sample := self.sample(now_ns)) is None:
            return None
        source = copy.copy(source)
        source.restart()
        source.update(now_ns, self.merger.state(), sample.position, sample.velocity)
        return source.wrench

    def goal_step(self, now_ns: int) -> None:
        self.loop.update_goal(now_ns, self.merger.state())

    def control_step(self, now_ns: int) -> Messages:
        """Run one control step, and return what to send to each driver."""
        state = self.merger.state()
        started_ns = time.perf_counter_ns()
        record = self.loop.step(now_ns, state)
        self._has_just_commanded = record.command is not None
        if record.command is None:
            return self.outputs.not_commanding(now_ns, state)
        self.step_durations_ns.append(time.perf_counter_ns() - started_ns)
        self.latest = record
        if self.loop.settings.dry_run:
            return [None] * len(self.loop.drivers)
        return self.outputs.commanding(record, record.command)

    def confirm(self, now_ns: int, messages: Messages) -> Messages:
        """The messages, unless this process has stalled since their step, which leaves them too old to send."""
        if self._has_just_commanded and self.loop.stalls.is_interrupted(now_ns):
            return [None] * len(messages)
        return messages

    def restart(self, now_ns: int) -> None:
        """Forget the state and the drivers' commands, since the simulator was reset."""
        self.merger.clear()
        self.outputs.release()
        self._stamps.clear()
        self.stamp_ns = 0
        self.loop.restart(now_ns)

    def _learn(self, names: tuple[str, ...]) -> list[str]:
        if len(self._drivers_of) >= MAX_LAYOUTS:
            self._drivers_of.clear()
            self._stamps.clear()
        heard = self.loop.robot.names(self.merger.dofs_of(names))
        self._drivers_of[names] = [driver.name for driver in self.loop.drivers if driver.joints[0] in heard]
        return self._drivers_of[names]
