"""A loop and a simulated robot in lockstep, in one process and with no ROS."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from superdex_ros.components.joint_params import is_gain
from superdex_ros.errors import InputError
from superdex_ros.loop.assembly import Changes
from superdex_ros.loop.control_loop import ControlLoop, build
from superdex_ros.motion.base import Input
from superdex_ros.runtime.activation import Activation
from superdex_ros.runtime.lockstep import Lockstep
from superdex_ros.runtime.outputs import Messages
from superdex_ros.runtime.runtime import JointSample, Runtime
from superdex_ros.settings.schema import DEFAULT_MODE, Settings
from superdex_ros.sim.robot import SimulatedRobot
from superdex_ros.trace.recorder import Recording, Save

SENDER = "script"

S = TypeVar("S", bound="Session")


class Session:
    """Steps the two together. It starts active. `RosSession` does the same through the two nodes."""

    def __init__(self, settings: Settings, trace: Path | None = None) -> None:
        self.settings = settings
        self.recording: Recording | None = None
        self.after_step: Callable[[], None] = lambda: None
        with ExitStack() as self._cleanup:
            self.sim, self.pace, self._activation = self._connect()
            self._cleanup.callback(self.sim.close)
            if trace:
                self.recording = Recording(self.loop, trace, background=False)
                self._cleanup.callback(self.recording.close)
            self._nominal_gains = self.loop.assembly.gains()
            self._begin_episode()
            self._cleanup = self._cleanup.pop_all()

    @property
    def runtime(self) -> Runtime:
        return self.pace.runtime

    @property
    def loop(self) -> ControlLoop:
        return self.pace.runtime.loop

    @property
    def goal_is_due(self) -> bool:
        """Whether the next step begins with a goal step."""
        return self.pace.goal_is_due(self.sim.now_ns)

    def save_fault_trace(self) -> Save:
        """Start saving the flight recorder, which has the seconds before the latched fault."""
        return self.runtime.flight_recorder.save("run_fault")

    def send(self, sent: Input) -> int:
        """Queue an input for the next goal step, and return its id. Raises `InputError` if the loop refuses it."""
        record = self.pace.submit(sent, sender=SENDER)
        if record.refusal:
            raise InputError(record.refusal)
        return record.id

    def cancel(self, goal_id: int) -> None:
        self.pace.cancel(goal_id)

    def step(self) -> None:
        """Advance by one control period."""
        self._step()
        if self.recording:
            self.recording.drain()
        self.after_step()

    def next_sample(self) -> JointSample | None:
        """The state that the next step will go by, as the loop takes it. None if that is stale or not finite."""
        state, wrenches = self.sim.offer()
        if state.names:
            self.pace.receive(state, wrenches)
        return self.runtime.sample(self.pace.now_ns)

    def reset(self, seed: int) -> None:
        """Begin a new episode: at home, at time zero, in the default mode, with no fault and the params kept."""
        self.deactivate()
        self.sim.reset(seed)
        self.pace.begin_episode(self.sim.episode)  # now, so that goals sent before the first step count
        self.reset_fault()
        self.set_mode(DEFAULT_MODE)
        self._begin_episode()

    def activate(self) -> None:
        self._activation.activate()

    def deactivate(self) -> None:
        if self._activation.is_active:
            self._activation.deactivate()

    def stop(self) -> None:
        self._activation.stop_on_request()

    def reset_fault(self) -> None:
        self._activation.reset_fault()

    def set_mode(self, name: str) -> None:
        self.loop.set_mode(self.pace.now_ns, name)

    def set_gains(self, changes: Changes) -> None:
        """Change gains, and take them as the ones around which later episodes draw theirs."""
        self._set_gains(changes)
        for name, gains in self.loop.assembly.gains().items():
            self._nominal_gains[name] |= {key: value for key, value in gains.items() if key in changes.get(name, ())}

    def on_close(self, action: Callable[[], object]) -> None:
        self._cleanup.callback(action)

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> tuple[SimulatedRobot, Lockstep, Activation]:
        runtime = Runtime(build(self.settings))
        self._cleanup.callback(runtime.flight_recorder.wait)
        pace = Lockstep(runtime, self._deliver)
        sim = SimulatedRobot(self.settings, runtime.loop.robot, self.settings.rates.control)
        pace.send_to_gripper = sim.deliver_to_gripper
        return sim, pace, Activation(pace)

    def _begin_episode(self) -> None:
        if spread := self.settings.sim.randomize.gains:
            random = np.random.default_rng([self.sim.seed, 1])

            def varied(gains: Mapping[str, Any]) -> dict[str, Any]:
                return {
                    key: np.multiply(value, random.uniform(*spread, np.shape(value))).tolist()
                    for key, value in gains.items()
                    if is_gain(key)
                }

            self._set_gains({name: varied(gains) for name, gains in self._nominal_gains.items() if gains})
        # With the state known, a goal that is sent before the first step can be judged at once.
        self.pace.receive(*self.sim.offer())
        self.activate()

    def _set_gains(self, changes: Changes) -> None:
        self.loop.set_params(self.pace.now_ns, changes)

    def _step(self) -> None:
        if not self.sim.controller_is_stalled:
            self.pace.step(*self.sim.offer())
        self.sim.advance()

    def _deliver(self, messages: Messages) -> None:
        for index, message in enumerate(messages):
            if message:
                self.sim.deliver(index, message)
