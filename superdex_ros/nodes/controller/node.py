"""The `controller` node. It cannot tell the `sim` node from a robot, unless it is in lockstep."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from superdex_ros.checks.gains import GainChecker
from superdex_ros.checks.live import fault_from
from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.errors import InputError, Refused
from superdex_ros.finding import Finding
from superdex_ros.loop.assembly import Changes
from superdex_ros.loop.control_loop import build
from superdex_ros.model.load import published_description
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.nodes.common import process
from superdex_ros.nodes.common.cdr import CommandEncoder
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import COMMAND, RELIABLE, interface, to_status
from superdex_ros.nodes.common.scheduling import CONTROLLER_PRIORITY, schedule
from superdex_ros.nodes.controller.client_feed import ClientFeed
from superdex_ros.nodes.controller.debug_topics import DebugTopics
from superdex_ros.nodes.controller.diagnosis import Diagnosis
from superdex_ros.nodes.controller.driver_watch import DriverWatch
from superdex_ros.nodes.controller.gripper_clients import GripperClient
from superdex_ros.nodes.controller.gripper_server import serve_grippers
from superdex_ros.nodes.controller.inputs import listen_to_inputs
from superdex_ros.nodes.controller.markers import publish_obstacles
from superdex_ros.nodes.controller.pacing import follow_simulator, run_free
from superdex_ros.nodes.controller.parameters import MODE, as_changes, declare_live_parameters, prepare_before_setting
from superdex_ros.nodes.controller.recovery import Recovery
from superdex_ros.nodes.controller.traces import Traces
from superdex_ros.nodes.controller.trajectory_server import TrajectoryServer
from superdex_ros.runtime.activation import Activation
from superdex_ros.runtime.free_running import FreeRunning
from superdex_ros.runtime.lockstep import Lockstep
from superdex_ros.runtime.mode_lease import ModeLease
from superdex_ros.runtime.outputs import Messages
from superdex_ros.runtime.pace import Pace
from superdex_ros.runtime.peers import Peers
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.status import HEARTBEAT_S
from superdex_ros.safety.fault import STOP_REASON, Fault
from superdex_ros.settings.schema import Settings
from superdex_ros.waiting import Waiting, interruptible, pause

_PARAMETERS = {
    "lockstep": (False, "Step on the sim node's states, in place of timers"),
    "dry_run": (False, "Compute everything and send nothing"),
    "trace": ("", "Record every step to this new MCAP file"),
    "description_topic": ("", "Take the robot's URDF from this topic, in place of the config's file"),
}


class ControllerNode(ManagedNode):
    """Runs one loop, from configure to cleanup."""

    runtime: Runtime
    pace: Pace
    activation: Activation

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("controller", _PARAMETERS, settings, **options)
        self._recordings = 0
        self._commands: list[tuple[Any, CommandEncoder]] = []
        self._checker: GainChecker | None = None
        self._seen_fault: Fault | None = None  # latched and logged. It outlasts a cleanup
        prepare_before_setting(self, self._prepare_gains)
        self.deferred.serve(Trigger, "~/recover", self._recover)
        self.deferred.serve(Trigger, "~/save_trace", self._save_trace)
        self.deferred.serve(Trigger, "~/finish_recording", self._finish_recording)

    # The lifecycle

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
        self.runtime = runtime = Runtime(build(settings, self._description(settings)), epoch_ns)
        self._seen_refusals = 0
        if not settings.dry_run:
            self._commands = [
                (entities.publisher(interface(driver.message_type), driver.topic, COMMAND), CommandEncoder(driver))
                for driver in runtime.loop.drivers
            ]
        self._watch = DriverWatch(self, entities, runtime, self.get_fully_qualified_name(), self._on_driver_news)
        self.pace = self._start_lockstep() if lockstep else self._start_free_running()
        self.pace.after_control_step = self._after_control_step
        grippers = () if settings.dry_run else range(len(runtime.loop.grippers.drivers))
        self._grippers = [GripperClient(entities, self.pace, index) for index in grippers]
        self.pace.send_to_gripper = lambda index, command: self._grippers[index].send(command)
        self._recovery = Recovery(entities, self._watch.robot)
        self._diagnosis = Diagnosis(self.label, runtime)
        # Before the recording's thread starts, which takes its priority from ours.
        self._priority = schedule(self, settings.process, 0 if lockstep else CONTROLLER_PRIORITY)
        self.traces = Traces(self, runtime, self._next_trace_path(), epoch_ns)
        self._recordings += bool(self.traces.recording)
        self.activation = Activation(self.pace, self._failed_checks, self._seen_fault, self._listen_to_peers(settings))
        declare_live_parameters(self, runtime.loop, self._set_live)
        self._feed = ClientFeed(entities, self.pace, lambda: self.will_autostart)
        DebugTopics(entities, self.pace)
        publish_obstacles(entities, runtime.loop)
        listen_to_inputs(entities, self.pace, self._feed)
        self._trajectories = TrajectoryServer(self, entities, self.pace, self._feed.note_arrival)
        serve_grippers(self, entities, self.pace, self._feed.note_arrival)
        self.lease = ModeLease(self.pace, self.activation.stop)
        entities.subscribe(Empty, "~/keep_mode", lambda _: self.lease.renew(), RELIABLE)
        entities.serve(Trigger, "~/stop", self._on_stop)
        entities.serve(Trigger, "~/reset_fault", lambda _: self._reset_fault())
        entities.serve(Trigger, "~/start_recording", lambda _: self.traces.start_recording())
        entities.every(HEARTBEAT_S, self.follow_up)
        process.freeze_garbage(self)

    def why_not_ready(self) -> str:
        return self.activation.why_not_ready()

    def activate(self) -> None:
        self.activation.activate()
        self.get_logger().info("commanding the arm" if self._commands else "dry run: sending nothing")

    def deactivate(self) -> None:
        self.activation.deactivate()
        self._feed.publish_status()

    def release(self) -> None:
        try:
            if self.is_configured:
                self.pace.finish_braking()
                self.follow_up()
        finally:
            self._commands, self._checker = [], None

    def robot_time_ns(self) -> int | None:
        return self.runtime.stamp_ns if self.runtime.state_log.first_ns is not None else None

    def diagnose(self) -> list[Any]:
        diagnosis, pace = self._diagnosis, self.pace
        is_running = self.runtime.loop.phase != "idle"
        return [
            diagnosis.loop(),
            diagnosis.state(pace.now_ns),
            diagnosis.clearance(pace.now_ns),
            diagnosis.timing(pace.timers, pace.now_ns, self._priority),
            diagnosis.checks(self._watch.driver_findings() if is_running else self._findings() + self._peer_findings()),
            diagnosis.trace(self.traces),
        ]

    def on_exception(self, error: BaseException) -> None:
        if self.phase == "active":
            self.activation.stop(Fault("component", f"the node raised {type(error).__name__}: {error}"))
        super().on_exception(error)

    def set_live_parameters(self, values: Mapping[str, Any]) -> None:
        if self.is_configured:
            self._set_live(values)

    def follow_up(self) -> None:
        """Do what has to be done soon, but not within a control step."""
        loop = self.runtime.loop
        self.activation.check_peers()
        if reason := self.lease.check():
            self.get_logger().warning(f"back in the default mode, since {reason}")
        if self.get_parameter(MODE).value != loop.mode.name:  # the loop has left a mode by itself
            self.set_parameters([Parameter(MODE, value=loop.mode.name)])
        self._feed.beat()
        self._trajectories.update()
        self._trajectories.publish_feedback()
        if loop.inputs.refusals > self._seen_refusals:
            self._seen_refusals = loop.inputs.refusals
            self.warn("input", f"dropped an input: {loop.inputs.last_refusal}")
        if loop.fault and loop.fault is not self._seen_fault:
            self._seen_fault = loop.fault
            self.get_logger().error(f"fault: {loop.fault.reason}")
            self.traces.save("fault")
            self.report()
        self.traces.report_finished()
        self.traces.requested.end_if_too_long()

    # Configuring

    def _settings(self) -> Settings:
        return self.read_settings(dry_run=self.option("dry_run"), description_topic=self.option("description_topic"))

    def _description(self, settings: Settings) -> BotPrefab | None:
        if (topic := settings.description_topic) is None:
            return None
        if (text := self.latched_text(topic)) is None:
            raise Refused(f"no description has arrived on {topic} yet. Is robot_state_publisher running?")
        return published_description(text, topic, settings)

    def _start_lockstep(self) -> Pace:
        """Gains are not checked: a simulation is the place to try those that are not fit for an arm."""
        pace = Lockstep(self.runtime, self._send)
        self._check_simulator = follow_simulator(self.entities, pace)
        return pace

    def _start_free_running(self) -> Pace:
        self._checker = GainChecker(OfflineChecks(self.runtime.loop))
        pace = FreeRunning(self.runtime, self._send)
        run_free(self.entities, pace)
        return pace

    def _listen_to_peers(self, settings: Settings) -> Peers:
        # Our own name is left out, so that all the arms of a cell can have one config.
        names = {self.resolve_topic_name(name) for name in settings.stop_with} - {self.get_fully_qualified_name()}
        peers = Peers(sorted(names), settings.limits.stall_time)

        def on_status(name: str, message: Any) -> None:
            peers.hear(name, to_status(message))
            self.activation.check_peers()

        for name in names:
            self.entities.subscribe(DiagnosticArray, f"{name}/status", partial(on_status, name), RELIABLE)
        return peers

    def _next_trace_path(self) -> Path | None:
        if not self.option("trace"):
            return None
        path = Path(self.option("trace")).expanduser()
        # Each later configure gets a file of its own.
        return path.with_stem(f"{path.stem}_{self._recordings + 1}") if self._recordings else path

    # Checks

    def _findings(self) -> list[Finding]:
        if self._checker is None:
            return [self._check_simulator(), *self._watch.driver_findings()]
        return self._checker.findings + self._watch.findings()

    def _peer_findings(self) -> list[Finding]:
        reason = self.activation.peers.why_not_ready()
        return [Finding("stop_with", False, reason)] if reason else []

    def _failed_checks(self) -> str:
        failed = [one.summary for one in self._findings() if not one.passed]
        if not failed and not all(publisher.get_subscription_count() for publisher, _ in self._commands):
            return "the command topic is not connected yet"
        if not failed and not all(gripper.is_connected for gripper in self._grippers):
            return "the gripper is not connected yet"
        return "\n".join(failed)

    def _on_driver_news(self) -> None:
        if fault := fault_from(self._watch.driver_findings(), self.runtime.loop):
            self.activation.stop(fault)

    # Running

    def _send(self, messages: Messages) -> None:
        for (publisher, encoder), message in zip(self._commands, messages, strict=False):
            if message is not None:
                publisher.publish(encoder.encode(message))

    def _after_control_step(self) -> None:
        self.activation.check_peers()
        self._trajectories.update()
        self._feed.publish_news()

    def _prepare_gains(self, changes: Changes) -> Waiting[None]:
        if checker := self._checker:
            work = checker.prepare(changes)
            yield from interruptible(work, lambda: "" if self._checker is checker else "the node was cleaned up")

    def _set_live(self, values: Mapping[str, Any]) -> None:
        loop, now_ns, changes = self.runtime.loop, self.pace.now_ns, as_changes(values)
        if MODE in values:
            if changes:  # the gains could not be taken back if the mode were then refused
                raise InputError("set it in a request of its own, with no gains", MODE)
            loop.set_mode(now_ns, str(values[MODE]))
        elif changes and self._checker:
            self._checker.apply(loop, now_ns, changes)
        elif changes:
            loop.set_params(now_ns, changes)

    # Services

    def _on_stop(self, _: Any) -> str:
        self._recovery.interrupt(STOP_REASON)
        self.activation.stop_on_request()
        self._feed.publish_status()
        return "stopped. Call ~/reset_fault to resume"

    def _reset_fault(self) -> str:
        self.follow_up()  # so that the fault is logged and saved before it goes
        done = self.activation.reset_fault()
        self._seen_fault = None
        self.get_logger().info(done)
        self._feed.publish_status()
        self.report()
        return done

    def _recover(self) -> Waiting[str]:
        if self.is_configured and self.runtime.loop.settings.stop_with:
            yield from pause(3 * HEARTBEAT_S)  # or news of a peer's stop could still come after we have answered
        self._require_configured()
        if self.runtime.loop.phase != "idle":
            return "the arm is running, so there is nothing to recover from"
        ours = [driver.name for driver in self.runtime.loop.drivers] if self._commands else []  # none in a dry run
        return (yield from self._recovery.run(ours, self._failed_checks, self._reset_fault))

    def _save_trace(self) -> Waiting[str]:
        self._require_configured()
        return (yield from self.traces.save_on_request())

    def _finish_recording(self) -> Waiting[str]:
        self._require_configured()
        return str((yield from self.traces.requested.finish()))

    def _require_configured(self) -> None:
        if not self.is_configured:
            raise Refused("the controller node is not configured")
