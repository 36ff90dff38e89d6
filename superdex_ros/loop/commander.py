"""The stages of a control step, from the measured state to the command."""

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.grippers import Grippers
from superdex_ros.loop.hand_over import resume
from superdex_ros.loop.mode import Mode
from superdex_ros.loop.records import StepRecord
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import unwrapped
from superdex_ros.motion.coordinator import Goals
from superdex_ros.safety.driver_message import Command
from superdex_ros.safety.dynamics import Dynamics
from superdex_ros.safety.fade import EffortFade
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import Effect, Measurement
from superdex_ros.safety.stalls import StallMonitor
from superdex_ros.safety.stop_plan import horizon_ns
from superdex_ros.safety.stopping import Stopping


class Commander:
    """Makes a command from each state. `ControlLoop` decides when it runs, and in which mode."""

    def __init__(
        self,
        robot: RobotModel,
        assembly: Assembly,
        grippers: Grippers,
        dynamics: Dynamics,
        stalls: StallMonitor,
        stopping: Stopping,
        *,
        is_dry_run: bool,
    ) -> None:
        self.position = robot.home  # unwrapped, of the last state that the guards passed
        self.measurement: Measurement | None = None  # of the last step since the start
        self.fade = EffortFade(robot)
        self._robot, self._assembly, self._motions = robot, assembly, assembly.motions
        self._grippers, self._dynamics, self._stalls, self._stopping = grippers, dynamics, stalls, stopping
        self._is_dry_run = is_dry_run
        self._horizon_ns = horizon_ns(robot.control_rate)
        self._steps_since_start = 0
        self._no_effort = np.zeros(robot.size)

    def start(self, mode: Mode, measurement: Measurement) -> None:
        """Forget every earlier step, and begin at rest at the measured position."""
        self.measurement = measurement
        position, velocity = measurement.motion
        self._assembly.reset(mode.name)
        self._dynamics.refresh(position, velocity)
        self._stalls.reset()
        self._stopping.last_command = None
        for source in self._assembly.wrenches.values():
            source.restart()
        self.fade.reset()
        self._grippers.start(position, measurement.state.effort)
        mode.start(measurement, self.command_at_rest(position))
        self.position, self._steps_since_start = position, 0

    def step(self, mode: Mode, record: StepRecord) -> None:
        """Fill in the record, up to its command. Raises `Fault` or `ComponentError` if there must be none."""
        now_ns, motions = record.now_ns, self._motions
        self.measurement = measurement = self._measure(mode, record)
        position, velocity = record.position, record.velocity
        assert position is not None
        assert velocity is not None
        has_stalled = self._stalls.ends_stall(now_ns)
        for guard in mode.guards:
            if has_stalled:
                guard.note_stall()
            guard.check_state(measurement)
        self.position = position

        gap_ns = now_ns - self._stalls.commanded_ns if self._steps_since_start else 0
        if has_stalled or gap_ns > self._horizon_ns:
            present = self._stopping.present_command(now_ns, position, velocity)
            resume(mode, motions, present, has_stalled=has_stalled)
            if has_stalled:  # the policy could not be heard, or could not see
                motions.postpone_timeouts(now_ns - self._stalls.commanded_ns)
        self._advance_reference(mode, record)

        time = self._steps_since_start * self._robot.dt
        elapsed_s = gap_ns / 1e9 if has_stalled else self._robot.dt
        target_dt = 0.0 if motions.has_jumped else elapsed_s
        feedforward = mode.feedforward.effort(motions.reference)
        self._assembly.set_commanded(mode.output_limits.commanded)
        record.outputs = outputs = self._assembly.compute(mode.name, time, target_dt, feedforward)
        effort, servo_target = mode.within_walls(self.fade.apply(outputs.total), outputs.servo_target, measurement)
        record.actuated = effort = self._grippers.step(now_ns, position, velocity, effort)

        reference = motions.reference
        target = mode.output_limits.target(reference.position, reference.velocity, servo_target)
        if not self._is_dry_run:  # in a dry run the arm is not meant to follow
            effect = Effect(target[0], effort, self._holding_effort)
            for guard in mode.guards:
                guard.check_effect(measurement, motions, effect)
        command = mode.output_limits.command(effort, target, record.state.motion[0], velocity)
        record.command = self._stopping.last_command = command
        self._stalls.note_command(now_ns)
        self._steps_since_start += 1

    def command_at_rest(self, position: Array) -> Command:
        return Command(position, np.zeros(len(position)), self._dynamics.holding_effort(position))

    def fade_if_the_law_changed(self, mode: Mode, before: Goals) -> None:
        """Fade the efforts where the config's gains take over from an action's, or a joint goal from a pose goal."""
        goals = self._motions.goals
        if goals is before:
            return
        # A posture law keeps to the nullspace only while a pose leads.
        has_left_a_pose = mode.pose_followers & (before.pose_leads - goals.pose_leads)
        if has_left_a_pose or (before.has_gains and not goals.has_gains):
            self.fade.note_gain_change()

    def _measure(self, mode: Mode, record: StepRecord) -> Measurement:
        """Put the state in the components' reach, and describe it for the guards."""
        state, assembly = record.state, self._assembly
        reported_position, reported_velocity = state.motion
        position = record.position = unwrapped(reported_position, self.position, self._robot.continuous)
        gap_s = self._stalls.gap_before(record.now_ns, reported_position) if assembly.estimates_velocity else 0.0
        velocity = record.velocity = assembly.set_state(position, reported_velocity, state.wrenches, gap_s)
        is_as_reported = position is reported_position and velocity is reported_velocity
        motion = state.motion if is_as_reported else np.array([position, velocity])
        record.wrenches = {}
        for arm, source in assembly.wrenches.items():
            source.update(record.now_ns, state, position, velocity)
            record.wrenches[arm] = source.wrench
        record.tool_poses = {arm: assembly.tool_pose(arm) for arm in mode.watched_arms}
        return Measurement(record.now_ns, state, motion, record.tool_poses)

    def _advance_reference(self, mode: Mode, record: StepRecord) -> None:
        motions, reference = self._motions, self._motions.reference
        if timeout_ns := motions.has_expired_effort(record.now_ns):
            raise Fault("actions", f"no effort action has come for {timeout_ns / 1e6:.0f} ms")
        before = motions.goals
        motions.advance(record.now_ns, self.position)
        self.fade_if_the_law_changed(mode, before)
        record.reference_position, record.reference_velocity = reference.position, reference.velocity
        record.reference_poses = {arm: reference.tool_pose(arm) for arm in mode.pose_followers}

    def _holding_effort(self) -> Array:
        return self._assembly.tick.gravity_effort if self._robot.loop_owns_gravity else self._no_effort
