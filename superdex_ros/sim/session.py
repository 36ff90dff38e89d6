"""A loop and a simulated robot in lockstep, in one process and with no ROS."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from superdex_ros.errors import InputError
from superdex_ros.goals.goal import Input
from superdex_ros.host import Host
from superdex_ros.loop.configure import is_gain
from superdex_ros.loop.control_loop import ControlLoop, build
from superdex_ros.loop.records import STOP_REASON, Fault
from superdex_ros.settings.schema import Settings
from superdex_ros.sim.robot import SimulatedRobot
from superdex_ros.trace.recorder import Recording, Save

S = TypeVar("S", bound="Session")


class Session:
    """It starts active. `nodes.session.RosSession` does the same through the two nodes."""

    host: Host
    sim: SimulatedRobot

    def __init__(self, settings: Settings, trace: Path | None = None) -> None:
        self.settings = settings
        self.recording: Recording | None = None
        with ExitStack() as self._cleanup:
            self._connect()
            if trace:
                self.recording = Recording(self.loop, trace, background=False)
                self._cleanup.callback(self.recording.close)
            self._nominal_gains = self.loop.assembly.gains()
            self._randomize_gains()
            self.activate()
            self._cleanup = self._cleanup.pop_all()

    @property
    def loop(self) -> ControlLoop:
        return self.host.loop

    @property
    def goal_is_due(self) -> bool:
        """Whether the next step begins with a goal step."""
        return self.host.goal_is_due(self.sim.now_ns)

    def save_fault_trace(self) -> Save:
        """Start saving the flight recorder, which has the seconds before the latched fault."""
        return self.host.flight_recorder.save("run_fault")

    def send(self, sent: Input) -> None:
        """It takes effect at the next goal step. Raises `InputError` if the loop refuses it."""
        refusals = self.loop.refusals
        self._submit(sent)
        if self.loop.refusals > refusals:
            raise InputError(self.loop.last_refusal)

    def step(self) -> None:
        """One control period."""
        self._step()
        if self.recording:
            self.recording.drain()

    def reset(self, seed: int) -> None:
        """A new episode: the plant at home, time at zero, components reset, no fault, and the params kept."""
        self.deactivate()
        self._reset(seed)
        self.reset_fault()
        self._randomize_gains()
        self.activate()

    def activate(self) -> None:
        self._active = True
        self.loop.activate(self._controller_ns)

    def deactivate(self) -> None:
        self._active = False
        self.loop.stop(self._controller_ns)

    def stop(self) -> None:
        self.loop.stop(self._controller_ns, Fault("stop", STOP_REASON))

    def reset_fault(self) -> None:
        if self.loop.fault:
            self.loop.clear_fault(self._controller_ns)
            if self._active:
                self.loop.activate(self._controller_ns)

    def set_gains(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        self._set_gains(changes)
        for name, gains in self.loop.assembly.gains().items():
            self._nominal_gains[name] |= {key: value for key, value in gains.items() if key in changes.get(name, ())}

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _randomize_gains(self) -> None:
        if spread := self.settings.sim.randomize.gains:
            random = np.random.default_rng([self.sim.seed, 1])

            def varied(gains: Mapping[str, Any]) -> dict[str, Any]:
                return {
                    key: np.multiply(value, random.uniform(*spread, np.shape(value))).tolist()
                    for key, value in gains.items()
                    if is_gain(key)
                }

            self._set_gains({name: varied(gains) for name, gains in self._nominal_gains.items() if gains})

    def _set_gains(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        self.loop.set_params(self._controller_ns, changes)

    def _connect(self) -> None:
        self.host = Host(build(self.settings))
        self.sim = SimulatedRobot(self.loop.robot, self.settings.rates.control)
        self._controller_ns = 0  # the last time that the controller was told of
        self._cleanup.callback(self.host.flight_recorder.wait)

    def _submit(self, sent: Input) -> None:
        self.loop.submit(self._controller_ns, sent)

    def _step(self) -> None:
        sim, host = self.sim, self.host
        if not sim.controller_is_stalled:
            self._controller_ns = now_ns = sim.now_ns
            if report := sim.report:
                host.receive_state(now_ns, now_ns, report.names, report.values, now_ns - report.measured_ns)
                for index, wrench in enumerate(report.wrenches):
                    host.assembler.update_wrench(report.measured_ns, index, wrench)
            for index, message in enumerate(host.lockstep(now_ns)):
                if message:
                    sim.deliver(index, message)
        sim.advance()

    def _reset(self, seed: int) -> None:
        self.sim.reset(seed)
        self.host.restart()
        self._controller_ns = 0
