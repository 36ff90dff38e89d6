"""The `controller` node. It cannot tell the `sim` node from a robot, unless it is in lockstep."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.drivers.base import Finding, Setpoint
from superdex_ros.errors import InputError, Refused
from superdex_ros.host import Host
from superdex_ros.loop.control_loop import build
from superdex_ros.loop.records import STOP_REASON, Fault
from superdex_ros.model.load import load_bot_prefab_from_urdf_text
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.nodes import process
from superdex_ros.nodes.cdr import CommandEncoder
from superdex_ros.nodes.diagnosis import Diagnosis
from superdex_ros.nodes.gains import Changes, as_changes, declare_gains
from superdex_ros.nodes.lockstep import Lockstep
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.nodes.messages import COMMAND, INPUT_TOPICS, LATCHED, RELIABLE, command_type, to_input
from superdex_ros.nodes.plots import Plots
from superdex_ros.nodes.timers import FreeRunning
from superdex_ros.nodes.watch import DriverWatch
from superdex_ros.settings.schema import Settings
from superdex_ros.trace.recorder import Recording

_PARAMETERS = {
    "lockstep": (False, "Step on the sim node's states, in place of timers"),
    "dry_run": (False, "Compute everything and send nothing"),
    "trace": ("", "Record every step to this new MCAP file"),
    "description_topic": ("", "Take the robot's URDF from this topic, in place of the config's file"),
}
_REPEAT_STOP_NS = 500_000_000  # after deactivation: a single message can be lost
_MAX_SAVES = 2


class ControllerNode(ManagedNode):
    host: Host
    pace: FreeRunning | Lockstep

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("controller", _PARAMETERS, settings, **options)
        self._descriptions: dict[str, str | None] = {}  # by topic
        self._recordings = 0
        self._commands: list[tuple[Any, CommandEncoder]] = []

    def waiting_to_configure(self) -> str:
        try:
            self._description(self._settings())
        except Refused as error:
            return str(error)
        except InputError:
            pass  # no wait will mend it, and configure will report it
        return ""

    def configure(self) -> None:
        settings, entities, lockstep = self._settings(), self.entities, self.option("lockstep")
        epoch_ns = 0 if lockstep else time.time_ns() - time.monotonic_ns()
        self.host = host = Host(build(settings, self._description(settings)), epoch_ns)
        entities.on_destroy(host.flight_recorder.wait)
        self.saved_trace, self._release_ns, self._seen_refusals = "", 0, 0
        self._seen_fault: Fault | None = None
        # Lockstep is always a simulation, which is the place to try gains that are not fit for an arm.
        self._checks = None if lockstep else OfflineChecks(host.loop.robot, host.drivers)
        self._offline: list[Finding] | None = None
        if not settings.dry_run:
            self._commands = [
                (entities.publisher(command_type(one), one.topic, COMMAND), CommandEncoder(one)) for one in host.drivers
            ]
        self.pace = (Lockstep if lockstep else FreeRunning)(entities, host, self._send)
        self._watch = DriverWatch(self, entities, host, self.get_fully_qualified_name(), self._check_drivers)
        self._diagnosis = Diagnosis(self.label, host)
        self._recording = self._start_recording(epoch_ns)
        declare_gains(self, host.loop, self._apply_gains)
        Plots(self, host, lambda: self.pace.now_ns)
        for kind, topic in INPUT_TOPICS.values():
            entities.subscribe(kind, f"~/{topic}", self._on_input, RELIABLE)
        entities.serve(Trigger, "~/stop", self._on_stop)
        entities.serve(Trigger, "~/reset_fault", self._on_reset_fault)
        entities.serve(Trigger, "~/save_trace", lambda _: self._save_trace("saved"))
        entities.every(0.05, self.follow_up)
        process.tune(self, settings.process)

    def obstacle(self) -> str:
        if fault := self.host.loop.fault:
            return f"a fault is latched: {fault.reason}. Call ~/reset_fault first"
        return self._failed_checks()

    def activate(self) -> None:
        self._release_ns = 0
        self.host.loop.activate(self.pace.now_ns)
        self.get_logger().info("commanding the arm" if self._commands else "dry run: sending nothing")

    def deactivate(self) -> None:
        self._stop(None)
        self._release_ns = time.monotonic_ns() + _REPEAT_STOP_NS

    def release(self) -> None:
        if self._commands and isinstance(self.pace, FreeRunning):
            for _ in range(10 if any(self.host.stop_setpoints()) else 0):
                self._send(self.host.stop_setpoints())
                time.sleep(0.01)  # the publisher is about to go, and with it anything not yet delivered
        self._commands = []

    def diagnose(self) -> list[Any]:
        diagnosis, pace = self._diagnosis, self.pace
        ticks = {"goal": pace.goal_ticks, "control": pace.control_ticks} if isinstance(pace, FreeRunning) else {}
        running = self.host.loop.phase != "idle"
        return [
            diagnosis.loop(),
            diagnosis.state(pace.now_ns),
            diagnosis.timing(ticks, pace.now_ns),
            diagnosis.checks(self._watch.driver_findings() if running else self._findings()),
            diagnosis.trace(self._recording, self.saved_trace),
        ]

    def on_exception(self, error: BaseException) -> None:
        if self.phase == "active":
            self._stop(Fault("component", f"the node raised {type(error).__name__}: {error}"))
        super().on_exception(error)

    def set_live_parameters(self, values: Mapping[str, Any]) -> None:
        if self.phase != "unconfigured" and (changes := as_changes(values)):
            self._apply_gains(changes)

    def _settings(self) -> Settings:
        return self.read_settings(dry_run=self.option("dry_run"), description_topic=self.option("description_topic"))

    def _description(self, settings: Settings) -> BotPrefab | None:
        if (topic := settings.description_topic) is None:
            return None
        if topic not in self._descriptions:
            self._descriptions[topic] = None
            self.permanent.subscribe(
                String, topic, lambda message: self._descriptions.update({topic: message.data}), LATCHED
            )
        if (text := self._descriptions[topic]) is None:
            raise Refused(f"no description has arrived on {topic} yet. Is robot_state_publisher running?")
        return load_bot_prefab_from_urdf_text(text, topic, settings.prefix)

    def _start_recording(self, epoch_ns: int) -> Recording | None:
        if not self.option("trace"):
            return None
        path = Path(self.option("trace")).expanduser()
        if self._recordings:  # each later configure gets a file of its own
            path = path.with_stem(f"{path.stem}_{self._recordings + 1}")
        recording = Recording(self.host.loop, path, epoch_ns, background=True)
        self._recordings += 1
        self.entities.on_destroy(recording.close)
        return recording

    def _findings(self) -> list[Finding]:
        if isinstance(self.pace, Lockstep):
            remedy = "" if self.pace.has_simulator else ". Start the sim node with lockstep:=true"
            found = Finding("lockstep", not remedy, f"{'no' if remedy else 'the'} simulator takes our steps{remedy}")
            return [found, *self._watch.driver_findings()]
        assert self._checks is not None
        self._offline = self._offline or self._checks.run()
        return self._offline + self._watch.findings()

    def _failed_checks(self) -> str:
        failed = [f"{one.subject}: {one.text}" for one in self._findings() if not one.passed]
        if not failed and not all(publisher.get_subscription_count() for publisher, _ in self._commands):
            return "the command topic is not connected yet"
        return "\n".join(failed)

    def _check_drivers(self) -> None:
        """What was checked at activation has to stay true: a fresh state does not prove that commands are obeyed."""
        if self.host.loop.phase != "idle":
            for finding in self._watch.driver_findings():
                if not finding.passed:
                    self._stop(Fault("driver", f"{finding.subject}: {finding.text}"))
                    return

    def _apply_gains(self, changes: Changes) -> None:
        loop = self.host.loop
        if self._checks and loop.phase != "idle":
            verdict = self._checks.try_params(changes)
            if not verdict.passed:
                raise InputError(verdict.text)
        loop.set_params(self.pace.now_ns, changes)
        if self._checks:
            self._checks.set_params(changes)
            self._offline = None

    def _send(self, setpoints: Sequence[Setpoint | None]) -> None:
        for (publisher, encoder), setpoint in zip(self._commands, setpoints, strict=False):
            if setpoint is not None:
                publisher.publish(encoder.encode(setpoint))

    def _stop(self, fault: Fault | None) -> None:
        self.host.loop.stop(self.pace.now_ns, fault)
        if isinstance(self.pace, FreeRunning):  # in lockstep, messages go out only in answer to a state
            self._send(self.host.stop_setpoints())

    def _on_input(self, message: Any) -> None:
        self.host.loop.submit(self.pace.now_ns, to_input(message))

    def _on_stop(self, _: Any) -> tuple[bool, str]:
        self._stop(Fault("stop", STOP_REASON))
        return True, "stopped. Call ~/reset_fault to resume"

    def _on_reset_fault(self, _: Any) -> tuple[bool, str]:
        loop = self.host.loop
        if loop.fault is None:
            return True, "no fault is latched"
        if self.phase == "active" and (failed := self._failed_checks()):
            return False, failed
        self.follow_up()
        loop.clear_fault(self.pace.now_ns)
        if self.phase == "active":
            self.activate()
        self.report()
        return True, "resuming from the measured pose" if self.phase == "active" else "cleared; the node is inactive"

    def _save_trace(self, label: str) -> tuple[bool, str]:
        recorder = self.host.flight_recorder
        if label != "fault" and recorder.saves_under_way >= _MAX_SAVES:
            return False, "still saving the last ones. Try again in a moment"
        self.saved_trace = str(recorder.save(f"{self.label.replace('/', '_')}_{label}"))
        return True, self.saved_trace

    def follow_up(self) -> None:
        """What a refusal, a fault or a deactivation calls for, outside the control step."""
        if self.host.loop.refusals > self._seen_refusals:
            self._seen_refusals = self.host.loop.refusals
            self.warn("input", f"dropped an input: {self.host.loop.last_refusal}")
        if (fault := self.host.loop.fault) and fault is not self._seen_fault:
            self._seen_fault = fault
            self.get_logger().error(f"fault: {fault.reason}. The last seconds are in {self._save_trace('fault')[1]}")
            self.report()
        if self._release_ns and time.monotonic_ns() > self._release_ns:
            self._release_ns = 0
            self.host.release_drivers()


def main() -> None:
    process.run(ControllerNode)


if __name__ == "__main__":
    main()
