"""What decides when the goal step and the control step are taken."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from superdex_ros.drivers.grippers import FingerCommand
from superdex_ros.loop.records import ArrivalRecord
from superdex_ros.motion.action import Action
from superdex_ros.motion.base import Input
from superdex_ros.motion.chunk import Chunk
from superdex_ros.motion.following.trajectory import Trajectory
from superdex_ros.runtime.intake import OnArrival, TrajectoryIntake
from superdex_ros.runtime.outputs import Messages
from superdex_ros.runtime.runtime import JointSample, Runtime
from superdex_ros.runtime.timer_stats import TimerStats

POLICY = "policy"  # as a sender
FLOATING = " floating"  # ends the label of an observation while an arm is guided by hand
_OBSERVATION = "start "


class Pace(ABC):
    """Owns the loop's clock, and takes its steps. `FreeRunning` goes by timers, and `Lockstep` by a simulator.

    A policy is shown the state just before each goal step. While one is answering, the goal step waits for its
    action, so that each action is applied once and without delay.
    """

    is_lockstep: ClassVar[bool] = False

    def __init__(self, runtime: Runtime, send: Callable[[Messages], None]) -> None:
        self.runtime, self._send = runtime, send
        self.intake = TrajectoryIntake(runtime)
        self.show_policy: Callable[[JointSample], None] | None = None
        self.send_to_gripper: Callable[[int, FingerCommand], None] = lambda driver, command: None
        self.after_control_step: Callable[[], None] = lambda: None
        self.timers: dict[str, TimerStats] = {}
        self._policy_is_answering = False
        self._goal_step_is_waiting = False

    @property
    @abstractmethod
    def now_ns(self) -> int:
        """The loop's clock."""

    @property
    def observation_label(self) -> str:
        """A name for the loop's present run, which changes whenever it starts again."""
        loop = self.runtime.loop
        return f"{_OBSERVATION}{loop.starts}{FLOATING if loop.mode.floating_arms else ''}"

    def send_stop(self) -> None:
        """Tell the drivers that the loop has stopped, if that need not wait for the next control step."""

    def finish_braking(self) -> None:
        """Block until the stop that is under way needs no more messages, since no more steps will be taken."""

    def submit(self, sent: Input, label: str = "", sender: str = "") -> ArrivalRecord:
        """Hand an input to the loop. A policy's answer carries the `observation_label` that it was shown.

        A chunk's start is on the robot's clock.
        """
        runtime, now_ns = self.runtime, self.now_ns
        is_answer = label.startswith(_OBSERVATION)
        if is_answer and label != self.observation_label:
            reason = "it answers an observation from before the loop started again, or changed its mode"
            return runtime.loop.inputs.refuse(now_ns, type(sent), reason, "inactive")
        if isinstance(sent, Chunk) and sent.start_ns is not None:
            sent = dataclasses.replace(sent, start_ns=sent.start_ns + runtime.clock_offset_ns)
        record = runtime.loop.submit(now_ns, sent, runtime.merger.state(), POLICY if is_answer else sender)
        if is_answer and isinstance(sent, Action):
            self._policy_is_answering = True
            if self._goal_step_is_waiting:
                self._goal_step_is_waiting = False
                runtime.goal_step(now_ns)
        return record

    def offer(self, sent: Input, label: str, sender: str, on_arrival: OnArrival) -> None:
        """As `submit`, except that where time is real, a trajectory is checked between the next control steps."""
        if isinstance(sent, Trajectory) and not self.is_lockstep:
            self.intake.add(self.now_ns, sent, sender, on_arrival)
        else:
            on_arrival(self.submit(sent, label, sender))

    def cancel(self, goal_id: int | None) -> None:
        """Give up this goal, or with no id every goal."""
        if goal_id is None:
            self.intake.drop(self.now_ns)
        self.runtime.loop.cancel(self.now_ns, goal_id)

    def _send_to_grippers(self) -> list[int]:
        """Send the goals that the last control step has queued. Returns the indices of their drivers."""
        loop = self.runtime.loop
        commands = loop.grippers.take_commands()
        if loop.settings.dry_run:
            for driver, command in commands:
                loop.note_gripper_result(self.now_ns, driver, command.serial, "this is a dry run")
            return []
        for driver, command in commands:
            self.send_to_gripper(driver, command)
        return [driver for driver, _ in commands]

    def _on_goal_tick(self, now_ns: int) -> None:
        runtime = self.runtime
        if self._goal_step_is_waiting:  # no action has come for a whole period
            self._policy_is_answering = self._goal_step_is_waiting = False
        if self.show_policy and runtime.loop.phase != "idle" and (sample := runtime.sample(now_ns)):
            self.show_policy(sample)
            self._goal_step_is_waiting = self._policy_is_answering
        if not self._goal_step_is_waiting:
            runtime.goal_step(now_ns)
