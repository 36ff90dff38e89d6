"""What the controller manager and the vendor's driver say of the robot."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message

from superdex_ros.drivers.vendors import VENDORS
from superdex_ros.drivers.vendors.base import RobotFacts, Signal
from superdex_ros.errors import Refused
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.messages import LATCHED, LATEST, RELIABLE
from superdex_ros.nodes.requests import interface

ACTIVITY = "Controllers Activity"  # the controller manager's diagnostic status
_MOCK_HARDWARE = "mock_components/GenericSystem"


class RobotWatch:
    """Keeps `facts` up to date by listening. Polling the manager's services can overrun its real-time loop."""

    def __init__(self, node: Any, entities: Entities, facts: RobotFacts, on_news: Callable[[], None]) -> None:
        self.facts = facts
        self._node, self._entities, self._on_news = node, entities, on_news
        self._activity_topic = f"{facts.manager}/activity"
        self._hears_activity = False
        self._hardware_lister: Any = None
        self._listed_hardware: set[str] = set()
        self._subscribed: set[Signal] = set()
        self._latest: dict[Signal, bytes] = {}
        with suppress(Refused):  # without ros2_control on this machine, the manager's diagnostics have to do
            activity = interface("controller_manager_msgs/msg/ControllerManagerActivity")
            entities.subscribe(activity, self._activity_topic, self._on_activity, LATCHED)
            lister = interface("controller_manager_msgs/srv/ListHardwareComponents")
            self._hardware_lister = entities.client(lister, f"{facts.manager}/list_hardware_components")
        entities.subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, RELIABLE, raw=True)

    def poll(self) -> None:
        """Look for publishers that have come or gone. Call it several times a second."""
        facts = self.facts
        if self._hears_activity and not self._node.count_publishers(self._activity_topic):  # the manager has gone
            self._hears_activity, self._listed_hardware = False, set()
            facts.controllers, facts.hardware, facts.has_mock_hardware = {}, {}, False
            self._on_news()
        if self._listed_hardware != facts.hardware.keys() and self._hardware_lister.service_is_ready():
            self._listed_hardware = set(facts.hardware)
            self._entities.call(self._hardware_lister, self._hardware_lister.srv_type.Request(), self._on_hardware)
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

    def _on_activity(self, message: Any) -> None:
        self._hears_activity = True
        self.facts.controllers = {one.name: one.state.label for one in message.controllers}
        self.facts.hardware = {one.name: one.state.label for one in message.hardware_components}
        self._on_news()

    def _on_hardware(self, response: Any) -> None:
        self.facts.has_mock_hardware = {one.plugin_name for one in response.component} == {_MOCK_HARDWARE}

    def _on_diagnostics(self, data: bytes) -> None:
        """A real manager's do not say which namespace they come from, so with two arms they are ambiguous."""
        if self._hears_activity or ACTIVITY.encode() not in data:
            return
        full_name = self._node.resolve_topic_name(self.facts.manager)
        ours = (f"{full_name}: {ACTIVITY}", f"{full_name.rpartition('/')[2]}: {ACTIVITY}")
        for status in deserialize_message(data, DiagnosticArray).status:
            if status.name in ours:
                states = [pair for pair in status.values if pair.key.endswith(".state")]
                self.facts.controllers = {pair.key.removesuffix(".state"): pair.value for pair in states}
                self._on_news()
