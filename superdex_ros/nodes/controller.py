"""The `controller` node. It cannot tell the `sim` node from a robot, unless it is in lockstep."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from superdex_ros.checks.gains import Changes, GainChecker
from superdex_ros.checks.live import fault_from
from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.drivers.base import Finding
from superdex_ros.errors import InputError, Refused
from superdex_ros.host import Host
from superdex_ros.host.outputs import Messages
from superdex_ros.loop.control_loop import build
from superdex_ros.loop.records import STOP_REASON, Fault
from superdex_ros.model.load import load_bot_prefab_from_urdf_text
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.nodes import process
from superdex_ros.nodes.cdr import CommandEncoder
from superdex_ros.nodes.diagnosis import Diagnosis
from superdex_ros.nodes.gains import as_changes, declare_gains, prepare_before_setting
from superdex_ros.nodes.lockstep import Lockstep
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.nodes.messages import (
    COMMAND,
    INPUT_TOPICS,
    LATCHED,
    MAX_INPUT_BYTES,
    RELIABLE,
    command_type,
    to_input,
)
from superdex_ros.nodes.plots import Plots
from superdex_ros.nodes.recovery import Recovery
from superdex_ros.nodes.timers import FreeRunning
from superdex_ros.nodes.traces import Traces
from superdex_ros.nodes.watch import DriverWatch
from superdex_ros.settings.schema import Settings
from superdex_ros.waiting import Waiting, interruptible

_PARAMETERS = {
    "lockstep": (False, "Step on the sim node's states, in place of timers"),
    "dry_run": (False, "Compute everything and send nothing"),
    "trace": ("", "Record every step to this new MCAP file"),
    "description_topic": ("", "Take the robot's URDF from this topic, in place of the config's file"),
}
_REPEAT_STOP_NS = 500_000_000  # after deactivation: a single message can be lost


class ControllerNode(ManagedNode):
    host: Host
    pace: FreeRunning | Lockstep

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("controller", _PARAMETERS, settings, **options)
        self._descriptions: dict[str, str | None] = {}  # by topic
        self._recordings = 0
        self._commands: list[tuple[Any, CommandEncoder]] = []
        self._checker: GainChecker | None = None
        self._seen_fault: Fault | None = None  # latched and logged. It outlasts a cleanup
        prepare_before_setting(self, self._prepare_gains)
        self.deferred.serve(Trigger, "~/recover", self._recover)
        self.deferred.serve(Trigger, "~/save_trace", self._save_trace)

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
        self._release_ns = self._seen_refusals = 0
        # Lockstep is always a simulation, which is the place to try gains that are not fit for an arm.
        self._checker = None if lockstep else GainChecker(OfflineChecks(host.loop.robot, host.drivers))
        if not settings.dry_run:
            self._commands = [
                (entities.publisher(command_type(one), one.topic, COMMAND), CommandEncoder(one)) for one in host.drivers
            ]
        self.pace = (Lockstep if lockstep else FreeRunning)(entities, host, self._send)
        self._watch = DriverWatch(self, entities, host, self.get_fully_qualified_name(), self._on_driver_news)
        self._recovery = Recovery(entities, self._watch.robot)
        self._diagnosis = Diagnosis(self.label, host)
        # Before the recording's thread starts, which takes its priority from ours.
        self._priority = process.schedule(self, settings.process, 0 if lockstep else process.CONTROLLER_PRIORITY)
        self.traces = Traces(self, host, self._next_trace_path(), epoch_ns)
        self._recordings += bool(self.traces.recording)
        if self._seen_fault:
            host.loop.stop(self.pace.now_ns, self._seen_fault)
        declare_gains(self, host.loop, self._apply_gains)
        Plots(self, host, lambda: self.pace.now_ns)
        for kind, (message_type, topic) in INPUT_TOPICS.items():
            entities.subscribe(message_type, f"~/{topic}", partial(self._on_input, kind), RELIABLE, raw=True)
        entities.serve(Trigger, "~/stop", self._on_stop)
        entities.serve(Trigger, "~/reset_fault", self._on_reset_fault)
        entities.every(0.05, self.follow_up)
        process.freeze_garbage(self)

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
        try:
            if self._is_configured():
                if isinstance(self.pace, FreeRunning):
                    self.pace.finish_braking()
                self.follow_up()
        finally:
            self._commands, self._checker = [], None

    def diagnose(self) -> list[Any]:
        diagnosis, pace = self._diagnosis, self.pace
        ticks = {"goal": pace.goal_ticks, "control": pace.control_ticks} if isinstance(pace, FreeRunning) else {}
        running = self.host.loop.phase != "idle"
        return [
            diagnosis.loop(),
            diagnosis.state(pace.now_ns),
            diagnosis.timing(ticks, pace.now_ns, self._priority),
            diagnosis.checks(self._watch.driver_findings() if running else self._findings()),
            diagnosis.trace(self.traces),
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

    def _is_configured(self) -> bool:
        return self.phase in ("inactive", "active")

    def _next_trace_path(self) -> Path | None:
        if not self.option("trace"):
            return None
        path = Path(self.option("trace")).expanduser()
        # Each later configure gets a file of its own.
        return path.with_stem(f"{path.stem}_{self._recordings + 1}") if self._recordings else path

    def _findings(self) -> list[Finding]:
        if isinstance(self.pace, Lockstep):
            remedy = "" if self.pace.has_simulator else ". Start the sim node with lockstep:=true"
            found = Finding("lockstep", not remedy, f"{'no' if remedy else 'the'} simulator takes our steps{remedy}")
            return [found, *self._watch.driver_findings()]
        assert self._checker is not None
        return self._checker.findings + self._watch.findings()

    def _failed_checks(self) -> str:
        failed = [one.summary for one in self._findings() if not one.passed]
        if not failed and not all(publisher.get_subscription_count() for publisher, _ in self._commands):
            return "the command topic is not connected yet"
        return "\n".join(failed)

    def _on_driver_news(self) -> None:
        if fault := fault_from(self._watch.driver_findings(), self.host.loop):
            self._stop(fault)

    def _prepare_gains(self, changes: Changes) -> Waiting[None]:
        if checker := self._checker:
            yield from interruptible(
                checker.prepare(changes), lambda: "" if self._checker is checker else "the node was cleaned up"
            )

    def _apply_gains(self, changes: Changes) -> None:
        loop, checker = self.host.loop, self._checker
        # While the loop is idle they may pass through unstable values, which activation would then refuse.
        if checker and not (verdict := checker.verdict(changes)).passed and loop.phase != "idle":
            raise InputError(verdict.text)
        loop.set_params(self.pace.now_ns, changes)
        if checker:
            checker.note_applied(changes)

    def _send(self, messages: Messages) -> None:
        for (publisher, encoder), message in zip(self._commands, messages, strict=False):
            if message is not None:
                publisher.publish(encoder.encode(message))

    def _stop(self, fault: Fault | None) -> None:
        host, now_ns = self.host, self.pace.now_ns
        host.loop.stop(now_ns, fault)
        if isinstance(self.pace, FreeRunning):  # in lockstep, messages go out only in answer to a state
            self._send(host.outputs.not_commanding(now_ns, host.assembler.state()))

    def _on_input(self, kind: type, data: bytes) -> None:
        loop, now_ns = self.host.loop, self.pace.now_ns
        if len(data) > MAX_INPUT_BYTES:
            loop.refuse(now_ns, kind, f"the message has {len(data)} bytes, and the limit is {MAX_INPUT_BYTES}")
        else:
            loop.submit(now_ns, to_input(deserialize_message(data, INPUT_TOPICS[kind][0])))

    def _on_stop(self, _: Any) -> tuple[bool, str]:
        self._recovery.interrupt(STOP_REASON)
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
        self._seen_fault = None
        if self.phase == "active":
            self.activate()
        self.report()
        return True, "resuming from the measured pose" if self.phase == "active" else "cleared; the node is inactive"

    def _recover(self) -> Waiting[str]:
        if not self._is_configured():
            raise Refused("the controller node is not configured")
        if self.host.loop.phase != "idle":
            return "the arm is running, so there is nothing to recover from"
        ours = [driver.name for driver in self.host.drivers] if self._commands else []  # none in a dry run
        return (yield from self._recovery.run(ours, self._failed_checks, partial(self._on_reset_fault, None)))

    def _save_trace(self) -> Waiting[str]:
        if not self._is_configured():
            raise Refused("the controller node is not configured")
        return (yield from self.traces.save_on_request())

    def follow_up(self) -> None:
        """What a refusal, a fault or a deactivation calls for, outside the control step."""
        loop = self.host.loop
        if loop.refusals > self._seen_refusals:
            self._seen_refusals = loop.refusals
            self.warn("input", f"dropped an input: {loop.last_refusal}")
        if loop.fault and loop.fault is not self._seen_fault:
            self._seen_fault = loop.fault
            self.get_logger().error(f"fault: {loop.fault.reason}")
            self.traces.save("fault")
            self.report()
        self.traces.report_finished()
        now_ns = time.monotonic_ns()
        if self._release_ns and now_ns > self._release_ns and not self.host.outputs.is_braking(self.pace.now_ns):
            self._release_ns = 0
            self.host.outputs.release()


def main() -> None:
    process.run(ControllerNode)


if __name__ == "__main__":
    main()
