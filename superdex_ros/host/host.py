"""State messages in, driver messages out."""

import time
from collections import deque
from collections.abc import Sequence

from superdex_ros.arrays import Array, selector
from superdex_ros.checks.live import StateLog
from superdex_ros.drivers import make_drivers
from superdex_ros.drivers.base import Setpoint
from superdex_ros.errors import InputError
from superdex_ros.loop.cadence import Cadence
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.loop.records import Fault, StepRecord
from superdex_ros.loop.state import NEVER, State, StateAssembler, source_timeouts_ns
from superdex_ros.trace.recorder import FlightRecorder

# Stamps below this are a simulator's. A robot's are wall time, which may be set back without harm.
_SIMULATED_STAMPS_NS = 10**17
_SAMPLES = 5000


class Host:
    def __init__(self, loop: ControlLoop, epoch_ns: int = 0) -> None:
        """`epoch_ns` turns the loop's clock into wall time, for the log times of traces."""
        robot = loop.robot
        self.loop = loop
        self.drivers = make_drivers(robot.settings, robot.driver_joints)
        self.assembler = StateAssembler(robot)
        self.state_log = StateLog(robot)
        self.flight_recorder = FlightRecorder(loop, epoch_ns)
        self.latest: StepRecord | None = None  # of the last step that gave a command
        self.step_durations_ns: deque[int] = deque(maxlen=_SAMPLES)
        self._timeouts_ns = source_timeouts_ns(robot)
        self._dofs = [selector(robot.indices(driver.joints)) for driver in self.drivers]
        self._silence: list[Setpoint | None] = [None] * len(self.drivers)
        self._stops = self._silence  # until we have commanded, the drivers are not ours to stop
        self._stamps: dict[tuple[str, ...], int] = {}
        self._logs: dict[tuple[str, ...], list[deque[int]]] = {}
        self._goal_cadence = Cadence(robot.settings.rates.goal)
        self.commanded_ns = self._before_ns = NEVER

    def receive_state(self, now_ns: int, stamp_ns: int, names: tuple[str, ...], values: Array) -> bool:
        """Returns whether it was new. The age of a state counts from its arrival, on our own clock."""
        log, previous_ns = self.state_log, self._stamps.get(names, 0)
        if stamp_ns and stamp_ns == previous_ns:
            return False
        if stamp_ns < previous_ns < _SIMULATED_STAMPS_NS and self.loop.phase == "running":
            self.loop.stop(now_ns, Fault("state", "the state's time jumped back: the simulation was reset"))
        try:
            heard = self.assembler.update(now_ns, names, values)
        except InputError as error:
            self.drop_state(error)
            return False
        if (logs := self._logs.get(names)) is None:
            logs = self._learn(names, set(self.loop.robot.names(heard)), now_ns)
        if stamp_ns >= _SIMULATED_STAMPS_NS and logs:
            log.lags_ns.append(now_ns - stamp_ns)
        for arrivals in logs:
            arrivals.append(now_ns)
        self._stamps[names], log.names = stamp_ns, names if logs or not log.names else log.names
        return bool(logs)

    def drop_state(self, error: Exception) -> None:
        self.state_log.problem = str(error)
        self.state_log.dropped += 1

    def is_fresh(self, state: State, now_ns: int) -> bool:
        return now_ns - state.received_ns <= self._timeouts_ns[state.oldest]

    def goal_step(self, now_ns: int) -> None:
        self.loop.update_goal(now_ns, self.assembler.state())

    def control_step(self, now_ns: int) -> Sequence[Setpoint | None]:
        """A message for each driver, or None for silence."""
        state = self.assembler.state()
        started_ns = time.perf_counter_ns()
        record = self.loop.step(now_ns, state)
        if (command := record.command) is None:
            return self._stops
        self.step_durations_ns.append(time.perf_counter_ns() - started_ns)
        self.latest, self._before_ns, self.commanded_ns = record, self.commanded_ns, now_ns
        if self.loop.robot.settings.dry_run:
            return self._silence
        if self._stops is self._silence:
            self._stops = [driver.stop_setpoint() for driver in self.drivers]
        position, velocity, effort = command
        return [
            driver.encode(position[dofs], velocity[dofs], effort[dofs])
            for driver, dofs in zip(self.drivers, self._dofs, strict=True)
        ]

    def look_ahead(self) -> None:
        """What of the next step can be done before its state arrives."""
        self.loop.look_ahead()
        self.flight_recorder.make_room()

    def confirm(self, now_ns: int, setpoints: Sequence[Setpoint | None]) -> Sequence[Setpoint | None]:
        """Call just before sending: the process may have stalled in the step, and its command be stale."""
        if self.loop.phase == "running":
            try:
                first = self.loop.steps_since_start == 1
                self.loop.check_gap(now_ns, self.commanded_ns if first else self._before_ns)
            except Fault as fault:
                self.loop.stop(now_ns, fault)
                return self._stops
        return setpoints

    def stop_setpoints(self) -> Sequence[Setpoint | None]:
        return self._stops

    def release_drivers(self) -> None:
        """After deactivation someone else may command them."""
        self._stops = self._silence

    # In lockstep the simulator's time is the only clock.

    def restart(self) -> None:
        """The simulator was reset, and its time starts again from zero."""
        self.assembler.clear()
        self._stamps.clear()
        self._goal_cadence.restart()
        self.loop.restart(0)

    def goal_is_due(self, now_ns: int) -> bool:
        return self._goal_cadence.is_due(now_ns)

    def lockstep(self, now_ns: int) -> Sequence[Setpoint | None]:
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
