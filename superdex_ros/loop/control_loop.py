"""`ControlLoop`: time and state come in as arguments, and commands come out."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError, Refused, blaming, shortened
from superdex_ros.goals.goal import Action, Goal, Input
from superdex_ros.goals.maker import BadTarget, GoalMaker
from superdex_ros.goals.parts import Measured
from superdex_ros.goals.reference import Reference
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.dynamics import Dynamics
from superdex_ros.loop.fade import EffortFade
from superdex_ros.loop.guard import StateGuard
from superdex_ros.loop.limiter import Limiter
from superdex_ros.loop.records import ArrivalRecord, Command, EventRecord, Fault, GoalRecord, Record, StepRecord
from superdex_ros.loop.stalls import StallGuard
from superdex_ros.loop.state import NEVER, State, unwrapped
from superdex_ros.loop.stop_plan import horizon_ns
from superdex_ros.loop.stopping import Stopping
from superdex_ros.loop.tick import REFERENCE_FIELDS
from superdex_ros.loop.tracking import TrackingGuard
from superdex_ros.loop.wiring import check_wiring, finger_joints
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.robot import Robot
from superdex_ros.settings.schema import Settings

MAX_PENDING = 100  # inputs between two goal steps


def build(settings: Settings, description: BotPrefab | None = None) -> "ControlLoop":
    """Make the loop for any host. `description` takes the place of the config's file."""
    with blaming(settings.origins):
        return ControlLoop(Robot(settings, description))


class ControlLoop:
    """Three events stay distinct: an input arrives (`submit`), the goal is updated (`update_goal`),
    and the controllers run (`step`). Times are integer nanoseconds on any clock that never goes back.
    """

    def __init__(self, robot: Robot) -> None:
        settings = robot.settings
        self.robot = robot
        self.assembly = assembly = Assembly(robot)
        self.takes_pose = assembly.takes_pose
        following = np.union1d(assembly.joints_reading(*REFERENCE_FIELDS), robot.on_position)
        self._maker = GoalMaker(robot, assembly.tool, assembly.arm, following)
        self.layout = self._maker.layout
        check_wiring(robot, assembly, self.layout)
        self.reference = Reference(robot, assembly.tool, assembly.arm, takes_pose=self.takes_pose)
        self._guard = StateGuard(robot)
        self.stalls = StallGuard(robot)
        self._dynamics = Dynamics(robot)
        self.tracking = TrackingGuard(robot, assembly, self.layout)
        self._fade = EffortFade(robot)
        self.fingers = finger_joints(robot, assembly, self.layout)
        self._limiter = Limiter(robot, assembly.controllers, self._dynamics, self.fingers)
        self.stopping = Stopping(robot, self._dynamics, self.stalls)
        self._horizon_ns = horizon_ns(settings)
        self._action_timeout_ns = round((settings.actions.timeout or max(3 / settings.rates.goal, 0.1)) * 1e9)
        self._is_plain = not len(robot.continuous) and not settings.state.velocity_from
        self._watches_tool = self.takes_pose or settings.limits.workspace is not None

        self.observers: list[Callable[[Record], None]] = []  # each is given every record
        self.phase: Literal["idle", "starting", "running"] = "idle"
        self.fault: Fault | None = None
        self.goal: Goal = self._maker.at_rest(robot.home)
        self.arrivals = self.refusals = self.goal_steps = self.control_steps = 0
        self.last_refusal = ""
        self._index = self._pass_index = self.steps_since_start = self._goal_id = 0
        self._pending: list[tuple[int, Input]] = []
        self._start_ns = NEVER  # the earliest time for a start
        self._expires_ns: int | None = None
        self._position = robot.home  # unwrapped

    # Starting and stopping

    def activate(self, now_ns: int) -> None:
        """Start from the measured pose at the next goal or control step.

        If the arm is still braking from an earlier stop, the start waits until it is at rest.
        """
        if self.fault:
            raise Refused(f"a fault is latched: {self.fault.reason}. Reset it first")
        self.phase, self._pending = "starting", []
        self._start_ns = self.stopping.rest_time_ns()
        self._event(now_ns, "activate")

    def stop(self, now_ns: int, fault: Fault | None = None) -> None:
        """Stop commanding, and latch `fault` unless one already is. Runs no component's code.

        News that the arm has stopped itself replaces any other fault, since only its remedy will work.
        """
        self.phase = "idle"
        if fault and (self.fault is None or fault.kind == "robot"):
            self.fault = fault
        self._event(now_ns, "stop", **({"fault": fault.kind, "reason": fault.reason} if fault else {}))

    def clear_fault(self, now_ns: int) -> None:
        self.fault = None
        self._event(now_ns, "clear_fault")

    def restart(self, now_ns: int) -> None:
        """A simulation was reset: its clock starts again, and so does a loop that was running."""
        self.stalls.reset()
        self.stopping.last_command, self._start_ns = None, NEVER
        if self.phase == "running":
            self.phase, self._pending = "starting", []
        self._event(now_ns, "restart")

    def check_start(self, now_ns: int, state: State) -> Array:
        """The position to start from. Raises the `Fault` that starting from this state would latch."""
        if not self.stalls.is_fresh(now_ns, state):
            raise self.stalls.stale_fault(now_ns, state)
        self._guard.check_wrenches(state)
        robot = self.robot
        # Nothing says how often a continuous joint has turned, except limits that allow only one answer.
        fenced = robot.continuous[np.isfinite(robot.lower[robot.continuous])]
        position = unwrapped(state.motion[0], np.nan_to_num(robot.lower) / 2 + np.nan_to_num(robot.upper) / 2, fenced)
        velocity = np.zeros(robot.size) if robot.settings.state.velocity_from else state.motion[1]
        self._guard.check_start(np.array([position, velocity]))
        return position

    def set_params(self, now_ns: int, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Change gains, by controller and param. Either all the changes apply, or none does."""
        self.assembly.set_params(changes)
        self._fade.note_gain_change()
        self._event(now_ns, "set_params", changes=changes)

    # The three events

    def submit(self, now_ns: int, sent: Input) -> ArrivalRecord:
        """Queue an action or a goal for the next goal step. A bad one is counted, and changes nothing."""
        self.arrivals += 1
        record = ArrivalRecord(self._index, now_ns, self.arrivals, type(sent).__name__)
        try:
            self._maker.check(sent)
        except InputError as error:
            record.cause = "target" if isinstance(error, BadTarget) else "malformed"
            record.refusal = shortened(str(error))
        else:
            if self.phase == "idle":
                record.cause = "inactive"
                record.refusal = f"the loop is stopped: {self.fault.reason}" if self.fault else "the loop is not active"
            elif len(self._pending) >= MAX_PENDING:
                record.cause = "flood"
                record.refusal = f"more than the limit of {MAX_PENDING} inputs arrived within one goal period"
        if record.refusal:
            self._count_refusal(record.refusal)
        else:
            record.sent = sent
            self._pending.append((self.arrivals, sent))
        self._emit(record)
        return record

    def refuse(self, now_ns: int, kind: type, reason: str) -> None:
        """Count an input of this class that was not even read."""
        self.arrivals += 1
        self._count_refusal(reason)
        self._emit(ArrivalRecord(self._index, now_ns, self.arrivals, kind.__name__, None, reason, "malformed"))

    def update_goal(self, now_ns: int, state: State) -> GoalRecord:
        """Apply each queued input once, in the order of arrival. While the state is stale they stay queued."""
        record = GoalRecord(self._index, now_ns, state, self.goal)
        if not self._is_due(now_ns):
            return record
        findings: list[tuple[int, str]] = []
        fault = None
        try:
            if self._prepare(now_ns, state):
                self._goal_step(record, findings)
        except Fault as raised:
            fault = raised
        record.goal, record.id = self.goal, self._goal_id
        self._emit(record)
        for number, reason in findings:
            self._event(now_ns, "goal_refused", id=number, reason=reason)
        if fault:
            self._latch(now_ns, fault)
        return record

    def step(self, now_ns: int, state: State) -> StepRecord:
        """Run the controllers once. The record has a command only if the loop is running and the state is fresh."""
        record = StepRecord(self._index, now_ns, state, self._pass_index)
        if self._is_due(now_ns):
            try:
                if self._prepare(now_ns, state):
                    self._control(record)
            except Fault as fault:
                self._emit(record)
                self._latch(now_ns, fault)
            else:
                self._emit(record)
        if record.command is None:
            self.stalls.note_step(now_ns)
        return record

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
            self._start(now_ns, state)
        self._guard.check_wrenches(state)
        return True

    def _start(self, now_ns: int, state: State) -> None:
        position = self.check_start(now_ns, state)
        self.assembly.reset()
        self.stalls.reset()
        self.stopping.last_command = None
        self._guard.reset()
        self._guard.allow_start_at(position)
        self.tracking.reset()
        self._fade.reset()
        self.goal = self._maker.at_rest(position)
        self.reference.reset(self.goal)
        self._set_goal(self.goal, position)
        self.assembly.hold_at(position)
        self._limiter.reset(Command(position, self.goal.velocity, self._dynamics.holding_effort(position)))
        self.phase, self._position, self._expires_ns = "running", position, None
        self.steps_since_start = self._goal_id = 0

    def _goal_step(self, record: GoalRecord, refused: list[tuple[int, str]]) -> None:
        self.goal_steps += 1
        self._pass_index = 0
        if self._pending:
            self._apply_pending(record, refused)
        if self.takes_pose and self.goal.pose_leads and self.steps_since_start:
            tick = self.assembly.tick
            self._guard.check_room_to_stop(self.assembly.arm, tick.dof_positions, tick.dof_velocities)

    def _apply_pending(self, record: GoalRecord, refused: list[tuple[int, str]]) -> None:
        pending, self._pending = self._pending, []
        position, tick = unwrapped(record.state.motion[0], self._position, self.robot.continuous), self.assembly.tick
        self._guard.check_motion(np.array([position, self.goal.velocity * 0.0]))
        tick.set_state(position, tick.dof_velocities)
        measured = Measured(position, tick.root_from_ee)
        for number, sent in pending:
            try:
                goal = self._maker.next_goal(sent, self.goal, measured, self.reference)
            except InputError as error:
                refused.append((number, self._count_refusal(str(error))))
                continue
            self._set_goal(goal, position)
            record.was_set, self._goal_id = True, number
            record.action = sent.values if isinstance(sent, Action) else record.action
            expires = isinstance(sent, Action) and self.layout.actions_expire
            self._expires_ns = record.now_ns + self._action_timeout_ns if expires else None

    def _set_goal(self, goal: Goal, position: Array) -> None:
        tick = self.assembly.tick
        if self.goal.has_gains and not goal.has_gains:
            self._fade.note_gain_change()
        self.goal = goal
        self.reference.set_goal(goal, position)
        tick.target_effort, tick.pose_leads = goal.effort, goal.pose_leads
        tick.target_joint_gains, tick.target_task_gains = goal.joint_gains, goal.task_gains

    def _expire_action(self, position: Array) -> None:
        """A velocity, an effort or a stiffness would go on acting on the arm after its policy has died."""
        self._expires_ns = None
        if any(part.settings.type == "joint_effort" for part in self.layout.parts.values()):
            raise Fault("actions", f"no effort action has come for {self._action_timeout_ns / 1e6:.0f} ms")
        goal = dataclasses.replace(self.goal.draft(), velocity_joints=self.goal.velocity_joints)
        if (joints := self.goal.live_joints) is not None:
            goal.position[joints] = self.reference.position[joints]
        self._set_goal(goal.seal(), position)

    def _control(self, record: StepRecord) -> None:
        now_ns, state, assembly = record.now_ns, record.state, self.assembly
        tick, motion = assembly.tick, state.motion
        reported = position = motion[0]
        if self._is_plain:
            self._guard.check_motion(motion)
            velocity = assembly.sense(position, motion[1], state.wrenches)
        else:
            position = self._position = unwrapped(reported, self._position, self.robot.continuous)
            estimated = self.robot.settings.state.velocity_from
            self._guard.check_motion(np.array([position, np.zeros(len(position)) if estimated else motion[1]]))
            gap_s = self.stalls.gap_before(now_ns, reported) if estimated else 0.0
            velocity = assembly.sense(position, motion[1], state.wrenches, gap_s)
            self._guard.check_motion(np.array([position, velocity]))
        record.position, record.velocity = position, velocity
        has_stalled = self.stalls.ends_stall(now_ns)
        if has_stalled:
            self._guard.note_stall()
        self._guard.check_alive(now_ns, motion)
        if self._watches_tool:
            record.tool_pose = tick.root_from_ee
            self._guard.check_workspace(record.tool_pose)

        gap_ns = now_ns - self.stalls.commanded_ns if self.steps_since_start else 0
        if has_stalled or gap_ns > self._horizon_ns:
            self._resume(now_ns, position, velocity, has_stalled=has_stalled)
        if self._expires_ns is not None and now_ns >= self._expires_ns:
            self._expire_action(position)
        reference = self.reference
        reference.advance(position)
        if self.goal.interpolation == "hold" and not self.layout.is_all_velocity:
            tick.target_dt = 0.0
        else:
            tick.target_dt = gap_ns / 1e9 if has_stalled else tick.dt
        record.reference_position = tick.target_pose = reference.position
        record.reference_velocity = tick.target_velocity = reference.velocity
        record.reference_pose = pose = reference.pose
        if pose is not None:
            tick.set_target_ee(pose)
        tick.time = self.steps_since_start * tick.dt

        record.outputs, effort = assembly.compute()
        record.actuated = self._fade.apply(effort)
        aim = self._limiter.aim(reference)
        if not self.robot.settings.dry_run:  # in a dry run the arm is not meant to follow
            self.tracking.check(record, aim[0], steps=self.goal.interpolation != "limited")
        record.command = self.stopping.last_command = self._limiter.command(record.actuated, aim, reported, velocity)
        self.stalls.note_command(now_ns)
        self.control_steps += 1
        self.steps_since_start += 1
        self._pass_index += 1

    def _resume(self, now_ns: int, position: Array, velocity: Array, *, has_stalled: bool) -> None:
        """Take over from drivers that have begun their stop plans, and keep the goal."""
        present = self.stopping.present_command(now_ns, position, velocity)
        # After only a few missed steps, the controllers catch up by themselves. A servo's command must never jump.
        self.reference.resume(
            present.position, present.velocity, self.robot.driven if has_stalled else self.robot.on_position
        )
        self._limiter.reset(present)
        if has_stalled:
            self.tracking.reset()
            if self._expires_ns is not None:  # the policy could not be heard, or could not see
                self._expires_ns += now_ns - self.stalls.commanded_ns

    def _latch(self, now_ns: int, fault: Fault) -> None:
        self.phase, self.fault = "idle", fault.with_traceback(None)
        self._event(now_ns, "fault", fault=fault.kind, reason=fault.reason)

    def _count_refusal(self, reason: str) -> str:
        self.refusals, self.last_refusal = self.refusals + 1, reason
        return reason

    def _event(self, now_ns: int, kind: Any, **detail: Any) -> None:
        self._emit(EventRecord(self._index, now_ns, kind, detail))

    def _emit(self, record: Record) -> None:
        self._index += 1
        for observe in self.observers:
            observe(record)
