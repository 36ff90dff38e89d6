"""The monitor's topics and services."""

import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger

from superdex_ros.monitor.model import BUTTONS, JOINT_TOPICS, Diagnostic, MonitorModel
from superdex_ros.nodes.client.parameter_requests import mode_request
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import LATCHED, group_topic, to_status, wrench_values
from superdex_ros.runtime.robot_info import RobotInfo

_KEEP_MODE_S = 0.1
_TRANSITIONS = ("activate", "deactivate")


class MonitorLink:
    """Feeds the model. It connects to each controller that it hears of, so that Stop never waits for discovery."""

    def __init__(self, node: Any, model: MonitorModel) -> None:
        self._model = model
        self._entities = Entities(node, lambda error: setattr(model, "reply", repr(error)))
        self._clients: dict[str, dict[str, Any]] = {}
        self._keepers: dict[str, Any] = {}  # the publisher on each node's keep_mode
        self._asked_modes: dict[str, str] = {}
        self._wrench_topics: set[str] = set()
        self._entities.every(_KEEP_MODE_S, self._keep_modes)
        self._entities.subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def request(self, button: str) -> None:
        model, label = self._model, BUTTONS[button]
        client = self._clients.get(model.selected, {}).get("change_state" if button in _TRANSITIONS else button)
        if client is None or not client.service_is_ready():
            model.reply = f"{label}: the node does not answer"
            return
        request = client.srv_type.Request()
        if button in _TRANSITIONS:
            request.transition.label = button

        def on_response(response: Any) -> None:
            usual = "done" if response.success else "refused; the reason is above"
            model.reply = f"{label}: {getattr(response, 'message', usual)}"

        model.reply = f"{label}: waiting"
        self._entities.call(client, request, on_response)

    def set_mode(self, name: str) -> None:
        model, node = self._model, self._model.selected
        client = self._clients.get(node, {}).get("set_parameters_atomically")
        if client is None or not client.service_is_ready():
            model.reply = f"Mode {name}: the node does not answer"
            return

        def on_response(response: Any) -> None:
            model.reply = f"Mode {name}: {'done' if response.result.successful else response.result.reason}"

        model.reply, self._asked_modes[node] = f"Mode {name}: waiting", name
        self._entities.call(client, mode_request(name), on_response)

    def close(self) -> None:
        self._entities.destroy()

    def _keep_modes(self) -> None:
        """An arm that was made limp from here stays so only while this window lives."""
        for node, mode in list(self._asked_modes.items()):
            if self._model.is_floating_in(node, mode):
                self._keepers[node].publish(Empty())

    def _on_diagnostics(self, message: Any) -> None:
        for one in message.status:
            values = {pair.key: pair.value for pair in one.values}
            self._model.on_diagnostic(
                one.name, Diagnostic(one.level == DiagnosticStatus.OK, one.message, values, time.monotonic())
            )
        for node in self._model.controllers():
            if node not in self._clients:
                kinds = {name: Trigger for name in BUTTONS if name not in _TRANSITIONS}
                kinds |= {"change_state": ChangeState, "set_parameters_atomically": SetParametersAtomically}
                self._keepers[node] = self._entities.publisher(Empty, f"/{node}/keep_mode", 1)
                self._entities.subscribe(String, f"/{node}/robot_info", partial(self._on_info, node), LATCHED)
                self._clients[node] = {
                    name: self._entities.client(kind, f"/{node}/{name}") for name, kind in kinds.items()
                }
                self._entities.subscribe(DiagnosticArray, f"/{node}/status", partial(self._on_status, node), 1)
                for topic in JOINT_TOPICS:
                    self._entities.subscribe(JointState, f"/{node}/{topic}", partial(self._on_joints, node, topic), 1)

    def _on_info(self, node: str, message: Any) -> None:
        info = RobotInfo.from_json(message.data)
        self._model.on_info(node, info)
        for arm in info.arms_with_wrench:
            if (topic := f"/{node}/{group_topic('wrench', arm, len(info.arms))}") not in self._wrench_topics:
                self._wrench_topics.add(topic)
                self._entities.subscribe(WrenchStamped, topic, partial(self._on_wrench, node, arm), 1)

    def _on_wrench(self, node: str, arm: str, message: Any) -> None:
        self._model.on_wrench(node, arm, wrench_values(message), time.monotonic())

    def _on_status(self, node: str, message: Any) -> None:
        self._model.on_status(node, to_status(message))

    def _on_joints(self, node: str, topic: str, message: Any) -> None:
        values = message.effort if topic == "command" else message.position
        self._model.on_joints(node, topic, message.name, values, time.monotonic())
