"""A lifecycle node whose transitions all work, repeatedly, and say why when they fail."""

import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_msgs.msg import String

from superdex_ros.checks.config import load_config
from superdex_ros.errors import InputError, Refused, unknown
from superdex_ros.nodes.common.deferred import DeferredServices
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import LATCHED, RELIABLE, diagnostic, stamp
from superdex_ros.runtime.cadence import NS_PER_S
from superdex_ros.settings.load import as_data, settings_from
from superdex_ros.settings.schema import Settings
from superdex_ros.waiting import Waiting, until

_HOUSEKEEPING_S = 0.1
_WARNING_INTERVAL_S = 2.0
_DISCOVERY_S = 3.0  # after configure, for the answers that the checks need
_RCLPY_PARAMETERS = ("use_sim_time", "start_type_description_service")
_PARAMETERS: dict[str, tuple[Any, str]] = {
    "config": ("", "A profile's name, a YAML config or a robot description"),
    "prefix": ("", "In front of every joint's name, in place of the config's"),
    "autoconfigure": (False, "Configure at start-up, and stay inactive"),
    "autostart": (False, "Configure and activate at start-up"),
    "autostart_timeout": (60.0, "How long to keep trying, in s"),
}


class ManagedNode(LifecycleNode):  # type: ignore[misc]
    """The base of our nodes. A subclass fills in the methods under "For subclasses"."""

    def __init__(
        self, name: str, parameters: Mapping[str, tuple[Any, str]], settings: Settings | None, **options: Any
    ) -> None:
        """`settings`, from a caller in the same process, takes the place of the `config` parameter."""
        super().__init__(name, **options)
        self.phase = "unconfigured"
        self.last_failure = ""  # why the last transition failed
        self.owns_process = False
        self.label = self.get_fully_qualified_name().lstrip("/")
        self.entities = Entities(self, self.on_exception)  # from configure to cleanup
        self.permanent = Entities(self, self.on_exception)
        self.deferred = DeferredServices(self, self.permanent)
        self._given_settings = settings
        self._configured = 0.0  # when
        self._warned: dict[str, float] = {}
        self._latched: dict[str, str | None] = {}  # by topic
        self._defaults = {key: default for key, (default, _) in (_PARAMETERS | dict(parameters)).items()}
        for key, (default, description) in (_PARAMETERS | dict(parameters)).items():
            self.declare_parameter(key, default, ParameterDescriptor(description=description, dynamic_typing=True))
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._guard_change_state()
        self._diagnostics = self.permanent.publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._reported = (0.0, 0)  # when, and to how many
        self._started = time.monotonic()
        self._autostarting = True
        self.permanent.every(_HOUSEKEEPING_S, self._keep_house)

    @property
    def is_configured(self) -> bool:
        return self.phase in ("inactive", "active")

    @property
    def will_autostart(self) -> bool:
        """Whether the node is still trying to activate itself."""
        return self._autostarting and self.phase != "active" and bool(self.option("autostart"))

    # For subclasses

    def waiting_to_configure(self) -> str:
        """What has yet to arrive before configure can work, or nothing."""
        return ""

    def configure(self) -> None:
        raise NotImplementedError

    def why_not_ready(self) -> str:
        """Why activation would fail now, or nothing."""
        return ""

    def activate(self) -> None:
        raise NotImplementedError

    def deactivate(self) -> None:
        """Stop working. It is also called before a shutdown from active."""

    def release(self) -> None:
        """Let go of everything, before the entities are destroyed. It also follows a configure that has failed."""

    def robot_time_ns(self) -> int | None:
        """The time on the clock of the robot's states, once that is known. It is asked only while configured."""
        return None

    def diagnose(self) -> list[Any]:
        """The node's DiagnosticStatus messages, while it is configured."""
        return []

    def on_exception(self, error: BaseException) -> None:
        self.warn("exception", "".join(traceback.format_exception(error)))

    def set_live_parameters(self, values: Mapping[str, Any]) -> None:
        """Apply parameters that the subclass declared itself. Raises `InputError` to refuse them."""

    def option(self, name: str) -> Any:
        """The value of a parameter that is read at configure."""
        value, kind = self.get_parameter(name).value, type(self._defaults[name])
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise InputError(f"the parameter {name} must be a {kind.__name__}, not {value!r}")
        return kind(value)

    def read_settings(self, **overrides: Any) -> Settings:
        """Load the config. Overrides that are false or empty leave the config as it is."""
        overrides["prefix"] = self.option("prefix")
        overrides = {key: value for key, value in overrides.items() if value}
        if given := self._given_settings:
            return settings_from(as_data(given), given.origins, overrides) if overrides else given
        if not self.option("config"):
            raise InputError("the parameter config is not set. Give a profile or a file, as in: -p config:=fr3")
        return load_config(self.option("config"), overrides)

    def latched_text(self, topic: str) -> str | None:
        """The latest message of a latched String topic. The first call subscribes, for good."""
        if topic not in self._latched:
            self._latched[topic] = None
            self.permanent.subscribe(
                String, topic, lambda message: self._latched.update({topic: message.data}), LATCHED
            )
        return self._latched[topic]

    def warn(self, kind: str, text: str) -> None:
        """Log a warning, at most one of each kind every two seconds."""
        now = time.monotonic()
        if now - self._warned.get(kind, -_WARNING_INTERVAL_S) >= _WARNING_INTERVAL_S:
            self._warned[kind] = now
            self.get_logger().warning(text)

    def report(self) -> None:
        """Publish diagnostics now. They also go out once a second."""
        self._reported = (time.monotonic(), self._diagnostics.get_subscription_count())
        level = DiagnosticStatus.OK if self.phase == "active" else DiagnosticStatus.WARN
        text = f"{self.phase}: {self.last_failure}" if self.last_failure else self.phase
        statuses = [
            diagnostic(
                DiagnosticStatus.ERROR if self.last_failure and self.phase != "active" else level,
                f"{self.label}: lifecycle",
                text,
                {"state": self.phase},
            )
        ]
        statuses += self.diagnose() if self.is_configured else []
        message = DiagnosticArray(status=statuses)
        time_ns = self.robot_time_ns() if self.is_configured else None
        # A simulation starts at zero, and the aggregator warns of any stamp within the first second as a missing one.
        message.header.stamp = self.get_clock().now().to_msg() if time_ns is None else stamp(max(time_ns, NS_PER_S))
        for one in statuses:
            one.hardware_id = self.get_namespace()
        self._diagnostics.publish(message)

    def shut_down(self) -> None:
        """Stop safely from any state."""
        if self.phase != "finalized":
            try:
                self.trigger_shutdown()
            except RuntimeError:  # interrupted in the middle of a transition
                self._release()

    def close(self) -> None:
        """Shut down, and destroy the node."""
        self.shut_down()
        self.permanent.destroy()
        self.destroy_node()
        # rclpy leaves this to the garbage collector, and until then the node stays in the graph.
        self._state_machine.destroy_when_not_in_use()

    # rclpy's callbacks

    def on_configure(self, _: Any) -> Any:
        def configure() -> None:
            try:
                self.configure()
                self._check_overrides()
                self._configured = time.monotonic()
            except BaseException:
                self._release()
                raise

        return self._transition("configure", configure, "inactive")

    def on_activate(self, _: Any) -> Any:
        def activate() -> None:
            if reason := self.why_not_ready():
                raise Refused(reason)
            self.activate()

        return self._transition("activate", activate, "active")

    def on_deactivate(self, _: Any) -> Any:
        return self._transition("deactivate", self.deactivate, "inactive")

    def on_cleanup(self, _: Any) -> Any:
        return self._transition("clean up", self._release, "unconfigured")

    def on_shutdown(self, _: Any) -> Any:
        # rclpy calls neither on_deactivate nor on_cleanup on the way here.
        def shut_down() -> None:
            try:
                if self.phase == "active":
                    self.deactivate()
            except Exception as error:  # a failed shutdown ends finalized all the same
                self.on_exception(error)
            self._release()

        return self._transition("shut down", shut_down, "finalized")

    def _transition(self, verb: str, action: Callable[[], None], phase: str) -> Any:
        """rclpy would swallow an exception without a word."""
        try:
            action()
        except Exception as error:
            expected = isinstance(error, InputError | Refused)
            self.last_failure = f"cannot {verb}: {error if expected else repr(error)}"
            self.get_logger().error(self.last_failure if expected else f"cannot {verb}: {traceback.format_exc()}")
            self._reported = (0.0, 0)
            return TransitionCallbackReturn.FAILURE
        self.phase, self.last_failure, self._reported = phase, "", (0.0, 0)
        self.get_logger().info(phase)
        return TransitionCallbackReturn.SUCCESS

    def _release(self) -> None:
        try:
            self.release()
        except Exception as error:
            self.on_exception(error)
        self.entities.destroy()
        self.entities = Entities(self, self.on_exception)

    def _guard_change_state(self) -> None:
        """Jazzy's own handler raises out of the executor when a transition's id is not valid now."""
        service = next(service for service in self.services if service.srv_type is ChangeState)
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Waiting[Any]:
            self._autostarting = False  # whoever asked is in charge now
            if request.transition.label == "activate" or request.transition.id == Transition.TRANSITION_ACTIVATE:
                # A script may ask at once, before there has been time to hear from the robot.
                patience_s = self._configured + _DISCOVERY_S - time.monotonic()
                yield from until(lambda: self.phase != "inactive" or not self.why_not_ready(), patience_s)
            try:
                return change_state(request, response)
            except RuntimeError:
                self.get_logger().error(f"transition {request.transition.id} is not possible while {self.phase}")
                response.success = False
                return response

        self.deferred.take_over(service, guarded)

    def _check_overrides(self) -> None:
        # rclpy ignores a misspelt override, and has no public way to list them.
        declared = self.list_parameters([], 0).names
        for name in self._parameter_overrides:
            if name not in declared and name not in _RCLPY_PARAMETERS and not name.startswith("qos_overrides."):
                raise InputError(unknown("parameter", name, declared))

    def _on_set_parameters(self, parameters: list[Any]) -> Any:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            for name in values.keys() & self._defaults.keys():
                if self.phase != "unconfigured" and values[name] != self.get_parameter(name).value:
                    raise InputError(f"{name} is read at configure. Clean the node up first")
            self.set_live_parameters({name: value for name, value in values.items() if name not in self._defaults})
        except Exception as error:
            self.warn("parameters", f"refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _keep_house(self) -> None:
        if self._autostarting:
            self._autostart()
        when, listeners = self._reported
        if time.monotonic() - when >= 1 - _HOUSEKEEPING_S / 2 or self._diagnostics.get_subscription_count() > listeners:
            self.report()

    def _autostart(self) -> None:
        """One try. The last one is made in earnest, so that its failure is logged and shown."""
        self._autostarting = False
        wanted = {
            "unconfigured": self.option("autostart") or self.option("autoconfigure"),
            "inactive": self.option("autostart"),
        }
        if not wanted.get(self.phase):
            return
        configuring = self.phase == "unconfigured"
        waiting = self.waiting_to_configure() if configuring else self.why_not_ready()
        elapsed = time.monotonic() - self._started
        if waiting and elapsed < self.option("autostart_timeout"):
            self._autostarting = True
            if elapsed > 2 * _WARNING_INTERVAL_S:
                self.warn("autostart", f"waiting to start: {waiting}")
        elif configuring:
            self._autostarting = self.trigger_configure() == TransitionCallbackReturn.SUCCESS
        else:
            self.trigger_activate()
