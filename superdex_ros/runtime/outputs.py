"""The messages to the drivers: while the loop commands, while it waits out a stall, and after it has stopped."""

import numpy as np

from superdex_ros.arrays import Array, finite
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.loop.records import StepRecord
from superdex_ros.model.state import State, unwrapped
from superdex_ros.safety.driver_message import EFFORT, POSITION, Command, DriverMessage
from superdex_ros.safety.stop_plan import StopPlanner

Messages = list[DriverMessage | None]  # one for each driver. None is silence

# An arm that is this far from its command, in rad or m, is not following it. A hold by effort also gives under a load.
_ASTRAY_ON_POSITION, _ASTRAY_ON_EFFORT = (0.01, 0.002), (0.1, 0.02)
_AT_REST = (0.02, 0.005)  # rad/s, m/s


class Outputs:
    """Decides what each driver is sent after each control step."""

    def __init__(self, loop: ControlLoop) -> None:
        robot = loop.robot
        self._loop, self._planners = loop, loop.stopping.planners
        # A gripper that holds something is meant to fall short, and would drop it if its command were taken back.
        self._is_arm = robot.mask(np.setdiff1d(robot.driven, loop.groups.fingers))
        on_effort = robot.mask(robot.on_effort)
        self._astray = np.where(on_effort, robot.by_kind(_ASTRAY_ON_EFFORT), robot.by_kind(_ASTRAY_ON_POSITION))
        self._at_rest = robot.by_kind(_AT_REST)
        self._latest: StepRecord | None = None  # of the last command, while the drivers are ours to stop
        self._rest_ns: int | None = None  # when the stop that is under way will be over
        self._release_ns: int | None = None
        self._finished: set[StopPlanner] = set()  # of the drivers that need no further message

    def is_braking(self, now_ns: int) -> bool:
        """Whether a stop is under way that needs further messages from this process."""
        plays_all = all(planner.driver_plays_it for planner in self._planners)
        return self._rest_ns is not None and now_ns < self._rest_ns and not plays_all

    def release(self) -> None:
        """Send nothing more until the next command."""
        self._latest = self._rest_ns = None

    def release_at(self, time_ns: int) -> None:
        """Release the drivers at this time, or as soon after it as the arm has been braked."""
        self._release_ns = time_ns

    def commanding(self, record: StepRecord, command: Command) -> Messages:
        """The messages for a step's command."""
        self._latest, self._rest_ns, self._release_ns = record, None, None
        return [self._command(planner, command) for planner in self._planners]

    def not_commanding(self, now_ns: int, state: State) -> Messages:
        """The messages for a step that gave no command. This runs no component's code."""
        if self._release_ns is not None and now_ns > self._release_ns and not self.is_braking(now_ns):
            self.release()
        if self._latest is None or self._loop.stopping.last_command is None:
            return [None] * len(self._planners)
        stop_begins = self._loop.phase != "running" and self._rest_ns is None
        if stop_begins:
            self._rest_ns = self._loop.stopping.rest_time_ns()
            self._finished.clear()
        return [self._stop(planner, now_ns, state, begins=stop_begins) for planner in self._planners]

    def _command(self, planner: StopPlanner, command: Command) -> DriverMessage:
        if planner.driver_plays_it:
            return planner.plan(command)
        row = EFFORT if planner.on_effort else POSITION
        return DriverMessage.single(row, command[row][planner.dofs])

    def _stop(self, planner: StopPlanner, now_ns: int, state: State, *, begins: bool) -> DriverMessage | None:
        loop, latest = self._loop, self._latest
        assert latest
        assert latest.command
        if planner.on_effort and not planner.driver_plays_it:
            # No effort but that of a grip. It is repeated, since one can be lost.
            return DriverMessage.single(EFFORT, planner.hold(latest.command.position).points[0, EFFORT])
        if self._rest_ns is not None and planner in self._finished:
            return None
        has_ended = self._rest_ns is not None and now_ns >= self._rest_ns
        was_at_rest = begins and (abs(np.asarray(latest.velocity)) < self._at_rest)[planner.dofs].all()
        if (has_ended or was_at_rest) and (position := self._astray_at(planner, now_ns, state)) is not None:
            # Otherwise a blocked arm would keep pushing, and jump when it is freed. A shoved one would spring back.
            self._finished.add(planner)
            return planner.hold(position)
        if has_ended:
            self._finished.add(planner)
        if not planner.driver_plays_it:
            return DriverMessage.single(POSITION, loop.stopping.point(planner, now_ns)[POSITION])
        elapsed_ns = now_ns - latest.now_ns
        if begins and elapsed_ns < planner.horizon_ns:  # any later, and the driver is braking already
            return planner.immediate_plan(latest.command, elapsed_ns)
        return None

    def _astray_at(self, planner: StopPlanner, now_ns: int, state: State) -> Array | None:
        """Where to hold the arm, for every DOF, if it is not where this planner's driver is commanding it to be."""
        loop = self._loop
        if not loop.sources.is_fresh(now_ns, state) or not finite(state.motion[0]):
            return None
        if loop.fault and loop.fault.kind == "state":  # a frozen state does not say where the arm is
            return None
        commanded = state.motion[0].copy()
        commanded[planner.dofs] = loop.stopping.point(planner, now_ns)[POSITION]
        measured = np.where(self._is_arm, unwrapped(state.motion[0], commanded, loop.robot.continuous), commanded)
        return measured if (abs(measured - commanded) > self._astray).any() else None
