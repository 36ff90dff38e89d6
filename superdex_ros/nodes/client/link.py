"""The link behind `connect`: a running controller node's topics and services."""

import atexit
import queue
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from sensor_msgs.msg import JointState
from std_msgs.msg import String, UInt64
from std_srvs.srv import Trigger

from superdex_ros.client.remote_link import ANSWER_S, WATCH_PERIOD_S, RemoteLink
from superdex_ros.errors import InputError, Refused
from superdex_ros.loop.assembly import Changes
from superdex_ros.motion.base import Input
from superdex_ros.nodes.client.background_node import BackgroundNode
from superdex_ros.nodes.client.parameter_requests import gains_request, mode_request
from superdex_ros.nodes.common.inputs import input_message, input_topics
from superdex_ros.nodes.common.messages import EVERY, LATCHED, LATEST, RELIABLE, to_sample, to_status
from superdex_ros.nodes.controller.recovery import LONGEST_RECOVERY_S
from superdex_ros.runtime.robot_info import RobotInfo

_GAIN_CHECK_S = 120.0  # the node tries new gains out before it answers
_STATUS_S = 2.0  # for the status that shows what a service has done


class RosLink(RemoteLink):
    """Time is real, or the simulator's if the node is in lockstep."""

    def __init__(self, namespace: str, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        self._background = background = BackgroundNode(namespace)
        with ExitStack() as self._cleanup:
            self._cleanup.callback(background.close)
            name = background.node.resolve_topic_name("controller")
            self._infos: queue.SimpleQueue[str] = queue.SimpleQueue()
            background.entities.subscribe(
                String, "controller/robot_info", lambda one: self._infos.put(one.data), LATCHED
            )
            try:
                super().__init__(name, RobotInfo.from_json(self._infos.get(timeout=timeout_s)))
            except queue.Empty:
                remedy = "Launch it, and check the namespace and ROS_DOMAIN_ID"
                raise Refused(f"no configured node {name} was found within {timeout_s:g} s. {remedy}") from None
            self._make_entities()
            # A message is lost if it is published before its topic has connected.
            self._wait(self._is_connected, max(deadline - time.monotonic(), ANSWER_S))
            self.wait_until_ready(max(deadline - time.monotonic(), _STATUS_S))
            self._cleanup.callback(super().close)
            atexit.register(self.close)
            self._cleanup = self._cleanup.pop_all()

    def set_mode(self, name: str) -> None:
        self._set_parameters(mode_request(name), Refused)
        self._wait(lambda: self.mode == name, _STATUS_S)

    def set_gains(self, changes: Changes) -> None:
        self._set_parameters(gains_request(changes), InputError)

    def stop(self) -> None:
        self._trigger("stop", ANSWER_S, until=lambda: self.fault)

    def recover(self) -> None:
        self._trigger("recover", LONGEST_RECOVERY_S, until=lambda: not self.fault)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._cleanup.close()

    def _make_entities(self) -> None:
        entities = self._background.entities
        types = {name: topic.message_type for name, topic in input_topics(self.info.arms).items()} | {"cancel": UInt64}
        self._publishers = {
            name: entities.publisher(kind, f"controller/{name}", RELIABLE) for name, kind in types.items()
        }
        services = {"stop": Trigger, "recover": Trigger, "set_parameters_atomically": SetParametersAtomically}
        self._clients = {name: entities.client(kind, f"controller/{name}") for name, kind in services.items()}
        entities.subscribe(JointState, "controller/state", lambda message: self.on_sample(to_sample(message)), LATEST)
        entities.subscribe(DiagnosticArray, "controller/status", self._on_status, EVERY)
        entities.every(WATCH_PERIOD_S, self._on_watch)

    def _is_connected(self) -> bool:
        has_subscribers = all(publisher.get_subscription_count() for publisher in self._publishers.values())
        return has_subscribers and all(client.service_is_ready() for client in self._clients.values())

    def _on_status(self, message: Any) -> None:
        self._take_infos()
        self.on_status(to_status(message))

    def _on_watch(self) -> None:
        self._take_infos()
        self.on_watch()

    def _take_infos(self) -> None:
        while not self._infos.empty():
            self.on_info(RobotInfo.from_json(self._infos.get()))

    def _publish_input(self, sent: Input, time_ns: int) -> None:
        topic, message = input_message(sent, time_ns)
        self._publishers[topic].publish(message)

    def _publish_cancel(self, goal_id: int) -> None:
        self._publishers["cancel"].publish(UInt64(data=goal_id))

    def _trigger(self, service: str, timeout_s: float, until: Callable[[], object]) -> None:
        if not (response := self._call(service, Trigger.Request(), timeout_s)).success:
            raise Refused(response.message)
        self._wait(until, _STATUS_S)

    def _set_parameters(self, request: Any, refusal: type[Exception]) -> None:
        if not (result := self._call("set_parameters_atomically", request, _GAIN_CHECK_S).result).successful:
            raise refusal(result.reason)

    def _call(self, service: str, request: Any, timeout_s: float) -> Any:
        self._require_open()
        return self._background.call(self._clients[service], request, timeout_s)
