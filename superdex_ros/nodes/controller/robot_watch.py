"""What the controller manager and the vendor's driver say of the robot."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message

from superdex_ros.drivers.steps import manager_call
from superdex_ros.drivers.vendors import VENDORS
from superdex_ros.drivers.vendors.base import RobotFacts, Signal
from superdex_ros.errors import Refused
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import LATCHED, LATEST, RELIABLE, interface

ACTIVITY = "Controllers Activity"  # the controller manager's diagnostic status
_MOCK_HARDWARE = "mock_components/GenericSystem"
_ASK_EVERY_S = 0.5  # at most
_DIAGNOSED_FOR_S = 1.5  # a manager reports once a second
_JOINT_INTERFACES = ("position", "velocity", "effort")


def _commands_an_arm(controller: Any) -> bool:
    """Whether a ControllerState claims several joints. A gripper's controller claims one, and must keep its grip."""
    claims = [claim.rpartition("/") for claim in controller.claimed_interfaces]
    return len({joint for joint, _, kind in claims if kind in _JOINT_INTERFACES}) > 1


class RobotWatch:
    """Keeps `facts` up to date, by listening where it can.

    Polling the manager's services can overrun its real-time loop. But its activity topic says nothing when
    a hardware error, such as a reflex, takes the hardware and the controllers down. So the services are asked
    at the start, when the manager's diagnostics change, and while the state is silent.
    """

    def __init__(self, node: Any, entities: Entities, facts: RobotFacts, on_news: Callable[[], None]) -> None:
        self.facts = facts
        self._node, self._entities, self._on_news = node, entities, on_news
        self._listers: list[tuple[Any, Callable[[Any], None]]] = []  # clients, each with what takes its answer
        self._requests: list[tuple[Any, Any]] = []  # clients, each with a future
        self._has_manager = self._must_ask = False
        self._asked = -_ASK_EVERY_S  # when
        self._diagnosed: dict[frozenset[tuple[str, str]], float] = {}  # when each set of states was last reported
        self._subscribed: set[Signal] = set()
        self._latest: dict[Signal, bytes] = {}
        with suppress(Refused):  # without ros2_control on this machine, the manager's diagnostics have to do
            for service, callback in (
                ("list_hardware_components", self._on_hardware),
                ("list_controllers", self._on_controllers),
            ):
                call = manager_call("", facts.manager, service)
                self._listers.append((entities.client(interface(call.type), call.name), callback))
            activity = interface("controller_manager_msgs/msg/ControllerManagerActivity")
            # Not the latched one, which is from before any such error.
            entities.subscribe(activity, f"{facts.manager}/activity", self._on_activity, RELIABLE)
        entities.subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, RELIABLE, raw=True)

    def poll(self, *, is_state_silent: bool = False) -> None:
        """Look for services and publishers that have come or gone. Call it several times a second."""
        facts, now = self.facts, time.monotonic()
        has_manager = bool(self._listers) and all(client.service_is_ready() for client, _ in self._listers)
        if self._has_manager and not has_manager:
            facts.controllers, facts.hardware, facts.has_mock_hardware = {}, {}, False
            self._on_news()
        self._must_ask |= has_manager and not self._has_manager
        self._has_manager = has_manager
        is_unanswered = not all(future.done() for _, future in self._requests)
        if has_manager and (self._must_ask or is_state_silent or is_unanswered) and now - self._asked > _ASK_EVERY_S:
            self._ask()
        for vendor in VENDORS:
            for signal in vendor.signals:
                self._follow(signal)

    def _follow(self, signal: Signal) -> None:
        """Subscribe once it has a publisher, so that a vendor's messages are imported only where its arm is."""
        if not self._node.count_publishers(signal.topic):
            self.facts.signals.pop(signal, None)
            self._latest.pop(signal, None)
            return
        self.facts.signals.setdefault(signal, None)
        if signal not in self._subscribed:
            self._subscribed.add(signal)
            try:
                kind = interface(signal.type)
            except Refused as error:
                self._node.get_logger().warning(f"cannot read {signal.topic}: {error}")
                return
            qos = LATCHED if signal.is_latched else LATEST
            self._entities.subscribe(kind, signal.topic, partial(self._on_signal, signal, kind), qos, raw=True)

    def _on_signal(self, signal: Signal, kind: Any, data: bytes) -> None:
        if data == self._latest.get(signal):  # some come in every cycle of the manager
            return
        self._latest[signal] = data
        before = self.facts.signals.get(signal)
        self.facts.signals[signal] = value = getattr(deserialize_message(data, kind), signal.field)
        if value != before:
            self._on_news()

    def _ask(self) -> None:
        for client, future in self._requests:
            client.remove_pending_request(future)
        self._must_ask, self._asked = False, time.monotonic()
        self._requests = [
            (client, self._entities.call(client, client.srv_type.Request(), callback))
            for client, callback in self._listers
        ]

    def _on_activity(self, message: Any) -> None:
        self.facts.controllers = {one.name: one.state.label for one in message.controllers}
        self.facts.hardware = {one.name: one.state.label for one in message.hardware_components}
        self._on_news()

    def _on_hardware(self, response: Any) -> None:
        self.facts.hardware = {one.name: one.state.label for one in response.component}
        self.facts.has_mock_hardware = {one.plugin_name for one in response.component} == {_MOCK_HARDWARE}
        self._on_news()

    def _on_controllers(self, response: Any) -> None:
        self.facts.controllers = {one.name: one.state for one in response.controller}
        self.facts.arm_controllers = tuple(one.name for one in response.controller if _commands_an_arm(one))
        self._on_news()

    def _on_diagnostics(self, data: bytes) -> None:
        """A real manager's do not say which namespace they come from, so with two arms they are ambiguous."""
        if ACTIVITY.encode() not in data:
            return
        full_name = self._node.resolve_topic_name(self.facts.manager)
        ours = (f"{full_name}: {ACTIVITY}", f"{full_name.rpartition('/')[2]}: {ACTIVITY}")
        for status in deserialize_message(data, DiagnosticArray).status:
            if status.name in ours:
                pairs = [pair for pair in status.values if pair.key.endswith(".state")]
                self._on_diagnosed({pair.key.removesuffix(".state"): pair.value for pair in pairs})

    def _on_diagnosed(self, states: dict[str, str]) -> None:
        if not self._has_manager:
            self.facts.controllers |= states
            self._on_news()
            return
        now, reported = time.monotonic(), frozenset(states.items())
        self._diagnosed = {old: when for old, when in self._diagnosed.items() if now - when < _DIAGNOSED_FOR_S}
        self._must_ask |= states != self.facts.controllers and reported not in self._diagnosed
        self._diagnosed[reported] = now
