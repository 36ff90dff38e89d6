"""`ControlLoop`: time and state come in as arguments, and commands come out."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from superdex_ros.arrays import Array, finite
from superdex_ros.components.contract import ComponentError
from superdex_ros.drivers import make_drivers, make_gripper_drivers
from superdex_ros.errors import InputError, Refused, errors_at_lines
from superdex_ros.loop.assembly import Assembly, Changes
from superdex_ros.loop.commander import Commander
from superdex_ros.loop.grippers import Grippers
from superdex_ros.loop.hand_over import check_switch, hand_over
from superdex_ros.loop.inputs import InputQueue, cause_of
from superdex_ros.loop.journal import Journal
from superdex_ros.loop.mode import Mode, build_modes
from superdex_ros.loop.records import ArrivalRecord, GoalRecord, StepRecord
from superdex_ros.model.collision.model import CollisionModel
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import NEVER, State, StateSources, unwrapped
from superdex_ros.motion.base import Input
from superdex_ros.motion.chunk import Chunk
from superdex_ros.motion.following.trajectory import Trajectory
from superdex_ros.motion.parts import ActionLayout
from superdex_ros.motion.status import Status
from superdex_ros.safety.dynamics import Dynamics
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import Measurement
from superdex_ros.safety.stalls import StallMonitor
from superdex_ros.safety.stop_plan import StopPlanner
from superdex_ros.safety.stopping import Stopping
from superdex_ros.settings.modes import Modes, require_mode
from superdex_ros.settings.schema import DEFAULT_MODE, Settings

Phase = Literal["idle", "starting", "running"]


def build(settings: Settings, description: BotPrefab | None = None) -> "ControlLoop":
    """Make the loop for a config. `description` takes the place of the config's file."""
    with errors_at_lines(settings.origins):
        return ControlLoop(settings, description)


class ControlLoop:
    """Turns inputs and states into commands.

    Three events stay distinct: an input arrives (`submit`), the goal is updated (`update_goal`), and the
    controllers run (`step`). An input that is to be followed on time updates the goal at the next control step.
    Times are integer nanoseconds on any clock that never goes back.
    """

    def __init__(self, settings: Settings, description: BotPrefab | None = None) -> None:
        self.settings = settings
        self.robot = robot = RobotModel(settings, description)
        self.mode_settings = modes = Modes(settings)
        self.assembly = Assembly(robot, modes)
        self.groups, self.motions = self.assembly.groups, self.assembly.motions
        self.layout = ActionLayout(robot, self.groups, settings.actions, settings.rates.goal)
        self.sources = StateSources(robot, self.groups, settings)
        self.drivers = make_drivers(settings, robot.driver_joints)
        dynamics = Dynamics(robot)
        self.grippers = Grippers(robot, make_gripper_drivers(settings, robot.driver_joints), self.motions, dynamics)
        self.collisions = CollisionModel(robot, self.groups, settings)
        self.modes = build_modes(modes, robot, self.assembly, self.layout, self.sources, dynamics, self.collisions)
        self.mode = self.modes[DEFAULT_MODE]
        self._use(self.mode)
        self.stalls = StallMonitor(self.sources, robot.control_rate, settings.limits.stall_time)
        acceleration = np.max([mode.limits.acceleration.joints for mode in self.modes.values()], axis=0)
        planners = [
            StopPlanner(robot, driver.name, dynamics, acceleration, driver_plays_it=driver.plays_trajectories)
            for driver in self.drivers
        ]
        self.stopping = Stopping(planners, self.stalls, robot.control_rate)
        self._commander = Commander(
            robot, self.assembly, self.grippers, dynamics, self.stalls, self.stopping, is_dry_run=settings.dry_run
        )

        self.journal = Journal()
        self.inputs = InputQueue(self.journal, self.motions, self.layout, robot.dt)
        self.phase: Phase = "idle"
        self.fault: Fault | None = None
        self.goal_steps = self.control_steps = 0
        self.starts = self.stops = 0
        self._pass_index = 0
        self._start_ns = NEVER  # the earliest time for a start

    @property
    def measurement(self) -> Measurement | None:
        """The robot at the last step since the start."""
        return self._commander.measurement

    # Starting and stopping

    @property
    def why_idle(self) -> str:
        """Why an idle loop takes no input, in words."""
        return f"the loop is stopped: {self.fault.reason}" if self.fault else "the loop is not active"

    def activate(self, now_ns: int) -> None:
        """Start from the measured pose at the next goal or control step.

        If the arm is still braking from an earlier stop, the start waits until it is at rest.
        """
        if self.fault:
            raise Refused(f"a fault is latched: {self.fault.reason}. Reset it first")
        self.journal.add_event(now_ns, "activate")
        self._begin_starting(now_ns, self.stopping.rest_time_ns())

    def stop(self, now_ns: int, fault: Fault | None = None) -> None:
        """Stop commanding, and latch `fault` unless one already is. Runs no component's code.

        News that the arm has stopped itself replaces any other fault, since only its remedy will work.
        """
        if fault and (self.fault is None or fault.kind == "robot"):
            self.fault = fault
        self.journal.add_event(now_ns, "stop", **({"fault": fault.kind, "reason": fault.reason} if fault else {}))
        self._become_idle(now_ns)

    def clear_fault(self, now_ns: int) -> None:
        self.fault = None
        self.journal.add_event(now_ns, "clear_fault")

    def restart(self, now_ns: int) -> None:
        """Forget where the arm was, since a simulation was reset. A loop that was running starts again."""
        self.journal.add_event(now_ns, "restart")
        self.stalls.reset()
        self.grippers.reset()
        for source in self.assembly.wrenches.values():
            source.forget_zero()
        self.stopping.last_command, self._start_ns = None, NEVER
        if self.phase == "running":
            self._begin_starting(now_ns, NEVER)

    def check_start(self, now_ns: int, state: State) -> Measurement:
        """What a start from this state would go by. Raises the `Fault` that it would latch."""
        if not self.sources.is_fresh(now_ns, state):
            raise self.stalls.stale_fault(now_ns, state)
        robot = self.robot
        # Nothing says how often a continuous joint has turned, except limits that allow only one answer.
        limited = robot.continuous[np.isfinite(robot.lower[robot.continuous])]
        position = unwrapped(state.motion[0], np.nan_to_num(robot.lower) / 2 + np.nan_to_num(robot.upper) / 2, limited)
        velocity = np.zeros(robot.size) if self.assembly.estimates_velocity else state.motion[1]
        measurement = Measurement(now_ns, state, np.array([position, velocity]), {})
        for guard in self.mode.guards:
            guard.check_start(measurement)
        return measurement

    # Changes between two steps

    def set_params(self, now_ns: int, changes: Changes) -> None:
        """Change gains, by controller and param. Either all the changes apply, or none does."""
        self.assembly.set_params(changes)
        if any(slot.label in changes for slot in self.mode.controllers):
            self._commander.fade.note_gain_change()
        self.journal.add_event(now_ns, "set_params", changes=changes)

    def set_mode(self, now_ns: int, name: str) -> None:
        """Use this mode from the next step on. Raises `Refused` if the arm is past one of its limits now."""
        require_mode(name, self.modes, self.mode_settings.unfit)
        if (mode := self.modes[name]) is self.mode:
            return
        if self.phase == "running":
            self._switch_to(mode)
        else:
            self._use(mode)
        self.journal.add_event(now_ns, "set_mode", mode=name)
        self._report_ended_goals(now_ns)

    def cancel(self, now_ns: int, goal_id: int | None = None) -> None:
        """Give up this goal, or with no id every goal. Its groups come to rest within their limits."""
        self.journal.add_event(now_ns, "cancel", id=goal_id)
        before = self.motions.goals
        self.inputs.withdraw(now_ns, goal_id, self._commander.position)
        if self.phase == "running":
            for group in self.motions.groups_serving(goal_id):
                self.motions.give_up(group, "it was cancelled", self._commander.position)
            self.motions.pushes.end(goal_id, "cancelled", "it was cancelled")
            self._commander.fade_if_the_law_changed(self.mode, before)
            self._report_ended_goals(now_ns)

    def note_gripper_result(self, now_ns: int, driver: int, serial: int, failure: str = "") -> None:
        """The gripper driver with this index has finished a goal. `failure` is why it could not carry it out."""
        self.journal.add_event(now_ns, "gripper_result", driver=driver, serial=serial, failure=failure)
        self.grippers.note_result(driver, serial, failure)

    # The three events

    def submit(
        self, now_ns: int, sent: Input, state: State | None = None, sender: str = "", *, is_examined: bool = False
    ) -> ArrivalRecord:
        """Queue an input for the next goal step. A bad one is counted, and changes nothing.

        With the latest `state`, a loop that has yet to start can refuse at once all that a running one would.
        `sender` is the name that it gave. If `is_examined`, `examine` has passed it already.
        """
        try:
            sent.check(self.mode.abilities)
            if isinstance(sent, Chunk):
                self.inputs.rows.check(now_ns, sent, sender)
            is_tried = sent.is_planned_on_arrival and not self.inputs
            if is_tried and (position := self._position_to_plan_from(now_ns, state)) is not None:
                self.inputs.try_out(now_ns, sent, sender, self.mode, position)
            if not is_examined:
                for _ in self.examine(now_ns, sent, state):
                    pass
        except InputError as error:
            return self.inputs.refuse(now_ns, type(sent), str(error), cause_of(error))
        if self.phase == "idle":
            return self.inputs.refuse(now_ns, type(sent), self.why_idle, "inactive")
        return self.inputs.add(now_ns, sent, sender)

    def examine(self, now_ns: int, sent: Input, state: State | None) -> Iterator[None]:
        """Raise `InputError` for a trajectory that must not start. Control steps may be taken wherever it yields."""
        if isinstance(sent, Trajectory):
            sent.check(self.mode.abilities)
            yield
            if self.phase != "idle":
                position = self._position_to_plan_from(now_ns, state)
                if position is None:
                    position = self._commander.position
                yield from self.inputs.check_path(sent, self.mode, position)

    def update_goal(self, now_ns: int, state: State, *, is_early: bool = False) -> GoalRecord:
        """Apply each queued input once, in the order of arrival. While the state is stale they stay queued."""
        record = GoalRecord(self.journal.index, now_ns, state, self.motions.goals, is_early)
        if not self._is_due(now_ns):
            return record
        fault = None
        try:
            if self._prepare(now_ns, state):
                self._goal_step(record)
        except (Fault, ComponentError) as error:
            fault = error
        record.goals, record.id = self.motions.goals, self.inputs.applied_id
        self.journal.add(record)
        self._conclude(now_ns, fault)
        return record

    def step(self, now_ns: int, state: State) -> StepRecord:
        """Run the controllers once. The record has a command only if the loop is running and the state is fresh."""
        if self.inputs.is_urgent(now_ns):
            self.update_goal(now_ns, state, is_early=True)
        record = StepRecord(self.journal.index, now_ns, state, self.mode.name, self._pass_index)
        if self._is_due(now_ns):
            fault = None
            try:
                if self._prepare(now_ns, state):
                    self._commander.step(self.mode, record)
                    self.control_steps += 1
                    self._pass_index += 1
            except (Fault, ComponentError) as error:
                fault = error
            self.journal.add(record)
            self._conclude(now_ns, fault)
        if record.command is None:
            self.stalls.note_step(now_ns)
        return record

    # The goal step

    def _goal_step(self, record: GoalRecord) -> None:
        if not record.is_early:
            self.goal_steps += 1
            self._pass_index = 0
            self.inputs.note_goal_period()
        position = unwrapped(record.state.motion[0], self._commander.position, self.robot.continuous)
        has_work = self.inputs or self.inputs.is_urgent(record.now_ns)
        if has_work and finite(position):  # the control step will name what is not finite
            before = self.motions.goals
            self.inputs.apply(record, self.mode, position)
            self._commander.fade_if_the_law_changed(self.mode, before)

    def _position_to_plan_from(self, now_ns: int, state: State | None) -> Array | None:
        """Where the next goal step will find every DOF, if that can be told now."""
        if self.phase == "running":
            return self._commander.position
        if self.phase == "idle" or state is None:
            return None
        try:
            position: Array = self.check_start(now_ns, state).motion[0]
        except Fault:
            return None
        self.motions.hold(np.where(self.robot.mask(self.groups.fingers), self.motions.reference.position, position))
        return position

    # What both steps share

    def _is_due(self, now_ns: int) -> bool:
        return self.phase == "running" or (self.phase == "starting" and now_ns >= self._start_ns)

    def _prepare(self, now_ns: int, state: State) -> bool:
        """Start if the loop is starting. Returns False while a stale state is being waited out."""
        # The gap comes first: after a stall of this process the state is stale too, but that is not the cause.
        if self.phase == "running":
            self.stalls.check_gap(now_ns)
        if not self.stalls.check_state(now_ns, state):
            return False
        if self.phase == "starting":
            self._commander.start(self.mode, self.check_start(now_ns, state))
            self.phase, self.inputs.applied_id = "running", 0
        return True

    def _conclude(self, now_ns: int, error: Fault | ComponentError | None) -> None:
        """Report the goals that have ended in this step, and latch its fault if it had one."""
        self._report_ended_goals(now_ns)
        if error:
            self.fault = error.with_traceback(None) if isinstance(error, Fault) else Fault("component", str(error))
            self.journal.add_event(now_ns, "fault", fault=self.fault.kind, reason=self.fault.reason)
            self._become_idle(now_ns)

    def _begin_starting(self, now_ns: int, earliest_ns: int) -> None:
        self._end_all_goals(now_ns, "cancelled", "the loop started again")
        self.phase, self._start_ns = "starting", earliest_ns
        self._commander.measurement = None
        if self.starts:
            self.inputs.rows.note_new_start(now_ns)
        self.starts += 1

    def _become_idle(self, now_ns: int) -> None:
        if self.phase != "idle":
            self.stops += 1
        if self.phase != "idle" and self.mode.floating_arms:  # the next start must not find the arm limp
            self._use(self.modes[DEFAULT_MODE])
        self.phase = "idle"
        if self.fault:
            self._end_all_goals(now_ns, "faulted", self.fault.reason)
        else:
            self._end_all_goals(now_ns, "cancelled", "the controller was deactivated")

    def _end_all_goals(self, now_ns: int, status: Status, reason: str) -> None:
        self.motions.end_all(status, reason)
        self.inputs.drop(status, reason)
        self._report_ended_goals(now_ns)

    def _report_ended_goals(self, now_ns: int) -> None:
        while self.motions.ended:
            self.journal.add_status(now_ns, self.motions.ended.pop(0))

    def _use(self, mode: Mode) -> None:
        self.mode = mode
        for reference in self.motions.reference.groups.values():
            reference.guards = mode.guards
            reference.set_limits(mode.limits)

    def _switch_to(self, mode: Mode) -> None:
        """Change the mode while the loop runs."""
        measurement, position, fade = self.measurement, self._commander.position, self._commander.fade
        assert measurement
        command = self.stopping.last_command or self._commander.command_at_rest(position)
        check_switch(mode, measurement, self.motions, command)
        if mode.controllers is not self.mode.controllers:
            try:
                self.assembly.reset_controllers(mode.name)
            except ComponentError as error:
                raise Refused(str(error)) from None
        earlier = self.mode
        if mode.floating_arms or earlier.floating_arms:  # what is left of an effort would push an arm that floats
            fade.reset()
        elif mode.controllers is not earlier.controllers or self.motions.goals.has_gains:
            fade.note_gain_change()
        self._use(mode)
        if mode.action_error:
            self.inputs.end_chunk("cancelled", "the mode was changed", position)
        command = command._replace(position=unwrapped(command.position, position, self.robot.continuous))
        mode.start(measurement, command)
        hand_over(self.motions, earlier, mode, command)
