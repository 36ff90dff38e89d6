"""State messages in, driver messages out."""

import time
from collections import deque

from superdex_ros.arrays import Array
from superdex_ros.checks.live import StateLog
from superdex_ros.drivers import make_drivers
from superdex_ros.errors import InputError
from superdex_ros.host.outputs import Messages, Outputs
from superdex_ros.loop.cadence import Cadence
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.loop.records import Fault, StepRecord
from superdex_ros.loop.state import StateAssembler
from superdex_ros.trace.recorder import FlightRecorder

# Stamps below this are a simulator's. A robot's are wall time, which may be set back without harm.
_SIMULATED_STAMPS_NS = 10**17
_SAMPLES = 5000


def lateness_ns(stamp_ns: int, wall_ns: int) -> int | None:
    """How long before its arrival at `wall_ns` a state was measured. None for a stamp that is not wall time."""
    return wall_ns - stamp_ns if stamp_ns >= _SIMULATED_STAMPS_NS else None


class Host:
    """A loop with the intake of its state, the messages to its drivers and its flight recorder."""

    def __init__(self, loop: ControlLoop, epoch_ns: int = 0) -> None:
        """`epoch_ns` turns the loop's clock into wall time, for the log times of traces."""
        robot = loop.robot
        self.loop = loop
        self.drivers = make_drivers(robot.settings, robot.driver_joints)
        self.assembler = StateAssembler(robot)
        self.outputs = Outputs(loop)
        self.state_log = StateLog(robot)
        self.flight_recorder = FlightRecorder(loop, epoch_ns)
        self.latest: StepRecord | None = None  # of the last step that gave a command
        self.step_durations_ns: deque[int] = deque(maxlen=_SAMPLES)
        self._has_just_commanded = False
        self._stamps: dict[tuple[str, ...], int] = {}
        self._logs: dict[tuple[str, ...], list[deque[int]]] = {}
        self._goal_cadence = Cadence(robot.settings.rates.goal)

    def receive_state(
        self, now_ns: int, stamp_ns: int, names: tuple[str, ...], values: Array, late_ns: int | None = None
    ) -> bool:
        """Take a state message, and return whether it was new and had a driver's joints.

        `late_ns` is how long before its arrival it was measured, where that is known. It counts toward its age.
        """
        log, previous_ns = self.state_log, self._stamps.get(names, 0)
        if stamp_ns and stamp_ns == previous_ns:
            return False
        if stamp_ns < previous_ns < _SIMULATED_STAMPS_NS:
            self.outputs.release()  # the arm is no longer where a stop would hold it
            if self.loop.phase == "running":
                self.loop.stop(now_ns, Fault("state", "the state's time jumped back: the simulation was reset"))
        try:
            heard = self.assembler.update(now_ns - max(late_ns or 0, 0), names, values)
        except InputError as error:
            self.drop_state(error)
            return False
        if (logs := self._logs.get(names)) is None:
            logs = self._learn(names, set(self.loop.robot.names(heard)), now_ns)
        if late_ns is not None and logs:
            log.lags_ns.append(late_ns)
        for arrivals in logs:
            arrivals.append(now_ns)
        self._stamps[names], log.names = stamp_ns, names if logs or not log.names else log.names
        return bool(logs)

    def drop_state(self, error: Exception) -> None:
        self.state_log.problem = str(error)
        self.state_log.dropped += 1

    def is_state_silent(self, now_ns: int) -> bool:
        """Whether states have come, and have stopped."""
        return self.state_log.first_ns is not None and not self.loop.stalls.is_fresh(now_ns, self.assembler.state())

    def goal_step(self, now_ns: int) -> None:
        self.loop.update_goal(now_ns, self.assembler.state())

    def control_step(self, now_ns: int) -> Messages:
        """Run one control step, and return what to send to each driver."""
        state = self.assembler.state()
        started_ns = time.perf_counter_ns()
        record = self.loop.step(now_ns, state)
        self._has_just_commanded = record.command is not None
        if record.command is None:
            return self.outputs.not_commanding(now_ns, state)
        self.step_durations_ns.append(time.perf_counter_ns() - started_ns)
        self.latest = record
        if self.loop.robot.settings.dry_run:
            return [None] * len(self.drivers)
        return self.outputs.commanding(record, record.command)

    def confirm(self, now_ns: int, messages: Messages) -> Messages:
        """Call just before sending. If the process stalled within the step, its command is too old to send."""
        stalls = self.loop.stalls
        if self._has_just_commanded and stalls.is_interrupted(now_ns):
            return [None] * len(messages)
        return messages

    # In lockstep the simulator's time is the only clock.

    def restart(self) -> None:
        """The simulator was reset, and its time starts again from zero."""
        self.assembler.clear()
        self.outputs.release()
        self._stamps.clear()
        self._goal_cadence.restart()
        self.loop.restart(0)

    def goal_is_due(self, now_ns: int) -> bool:
        return self._goal_cadence.is_due(now_ns)

    def lockstep(self, now_ns: int) -> Messages:
        """One control step, after a goal step if one is due."""
        if self._goal_cadence.take(now_ns):
            self.goal_step(now_ns)
        return self.control_step(now_ns)

    def _learn(self, names: tuple[str, ...], heard: set[str], now_ns: int) -> list[deque[int]]:
        if len(self._logs) >= 64:  # a driver that shuffles its joints must not grow these without end
            self._logs.clear()
            self._stamps.clear()
        log = self.state_log
        log.first_ns = now_ns if log.first_ns is None else log.first_ns
        self._logs[names] = [log.arrivals[driver.name] for driver in self.drivers if driver.joints[0] in heard]
        return self._logs[names]
