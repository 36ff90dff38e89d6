"""The link behind `connect`: a running controller node's topics and services."""

import atexit
import queue
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64MultiArray, String, UInt64
from std_srvs.srv import Trigger

from superdex_ros.arrays import frozen
from superdex_ros.client.remote_link import ANSWER_S, WATCH_PERIOD_S, RemoteLink
from superdex_ros.errors import InputError, Refused
from superdex_ros.loop.assembly import Changes
from superdex_ros.motion.base import Input
from superdex_ros.nodes.client.background_node import BackgroundNode, Connection
from superdex_ros.nodes.client.parameter_requests import gains_request, mode_request
from superdex_ros.nodes.common.inputs import input_message, input_publishers
from superdex_ros.nodes.common.messages import (
    EVERY,
    LATCHED,
    LATEST,
    RELIABLE,
    array_values,
    group_topic,
    stamp_ns,
    to_sample,
    to_status,
    wrench_values,
)
from superdex_ros.nodes.controller.recovery import LONGEST_RECOVERY_S
from superdex_ros.runtime.robot_info import RobotInfo

_GAIN_CHECK_S = 120.0  # the node tries new gains out before it answers
_STATUS_S = 2.0  # for the status that shows what a service has done
_SERVICES = {
    "stop": Trigger,
    "recover": Trigger,
    "start_recording": Trigger,
    "finish_recording": Trigger,
    "get_parameters": GetParameters,
    "set_parameters_atomically": SetParametersAtomically,
}


class RosLink(RemoteLink):
    """A link over ROS. Time is real, or the simulator's if the node is in lockstep."""

    def __init__(self, namespace: str, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        self._background = background = BackgroundNode(namespace)
        self._asked_mode = ""
        self._infos: queue.SimpleQueue[str] = queue.SimpleQueue()
        with ExitStack() as self._cleanup:
            self._cleanup.callback(background.close)
            name = background.connection.node.resolve_topic_name("controller")
            background.set_up(self._listen_for_info)
            try:
                super().__init__(name, RobotInfo.from_json(self._infos.get(timeout=timeout_s)))
            except queue.Empty:
                remedy = "Launch it, and check the namespace and ROS_DOMAIN_ID"
                raise Refused(f"no configured node {name} was found within {timeout_s:g} s. {remedy}") from None
            background.set_up(self._make_entities)
            self.wait_until_ready(max(deadline - time.monotonic(), _STATUS_S))
            self._cleanup.callback(super().close)
            atexit.register(self.close)
            self._cleanup = self._cleanup.pop_all()

    def gain(self, controller: str, name: str) -> Any:
        request = GetParameters.Request(names=[f"gains.{controller}.{name}"])
        values = self._call("get_parameters", request, ANSWER_S).values
        return parameter_value_to_python(values[0]) if values else None

    def set_mode(self, name: str) -> None:
        self._set_parameters(mode_request(name), Refused)
        if name in self.info.floating_modes:
            self._background.use(lambda connection: connection.publish("keep_mode", Empty()))
        self._asked_mode = name
        self._wait(lambda: self.mode == name, _STATUS_S)

    def set_gains(self, changes: Changes) -> None:
        self._set_parameters(gains_request(changes), InputError)

    def stop(self) -> None:
        self._trigger("stop", ANSWER_S, until=lambda: self.fault)

    def recover(self) -> None:
        self._trigger("recover", LONGEST_RECOVERY_S, until=lambda: not self.fault)

    def start_recording(self) -> None:
        self._trigger("start_recording", ANSWER_S)

    def finish_recording(self) -> str:
        return self._trigger("finish_recording", ANSWER_S)

    def listen(self, topic: str, receive: Callable[[Sequence[float]], object]) -> None:
        def subscribe(connection: Connection) -> None:
            connection.entities.subscribe(Float64MultiArray, topic, lambda one: receive(array_values(one)), LATEST)

        self._background.set_up(subscribe)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._cleanup.close()

    def _listen_to_camera(self, camera: str) -> None:
        def on_image(message: Any) -> None:
            self.on_image(camera, stamp_ns(message), message)

        self._background.set_up(lambda connection: connection.images.add(self.info.cameras[camera].topic, on_image))

    def _listen_for_info(self, connection: Connection) -> None:
        connection.entities.subscribe(String, "controller/robot_info", lambda one: self._infos.put(one.data), LATCHED)

    def _make_entities(self, connection: Connection) -> None:
        entities = connection.entities
        connection.publishers |= input_publishers(entities, self.info.arms)
        connection.publishers["keep_mode"] = entities.publisher(Empty, "controller/keep_mode", RELIABLE)
        for name, kind in _SERVICES.items():
            connection.clients[name] = entities.client(kind, f"controller/{name}")
        entities.subscribe(JointState, "controller/state", lambda message: self.on_sample(to_sample(message)), LATEST)
        entities.subscribe(DiagnosticArray, "controller/status", self._on_status, EVERY)
        for arm in self.info.arms_with_wrench:
            topic = f"controller/{group_topic('wrench', arm, len(self.info.arms))}"
            entities.subscribe(WrenchStamped, topic, partial(self._on_wrench, arm), LATEST)
        entities.every(WATCH_PERIOD_S, self._on_watch)

    def _on_status(self, message: Any) -> None:
        self._take_infos()
        self.on_status(to_status(message))

    def _on_wrench(self, arm: str, message: Any) -> None:
        self.on_wrench(arm, frozen(wrench_values(message)))

    def _on_watch(self) -> None:
        self._take_infos()
        if self._asked_mode in self.info.floating_modes and self._asked_mode == self.mode:
            self._background.connection.publishers["keep_mode"].publish(Empty())
        for goal_id in self.on_watch():  # in case the node comes back. This thread must not wait for it
            self._background.connection.publishers["cancel"].publish(UInt64(data=goal_id))

    def _take_infos(self) -> None:
        while not self._infos.empty():
            self.on_info(RobotInfo.from_json(self._infos.get()))

    def _publish_input(self, sent: Input, time_ns: int) -> None:
        topic, message = input_message(sent, time_ns, self.sender)
        self._background.use(lambda connection: connection.publish(topic, message))

    def _publish_cancel(self, goal_id: int) -> None:
        self._background.use(lambda connection: connection.publish("cancel", UInt64(data=goal_id)))

    def _trigger(self, service: str, timeout_s: float, until: Callable[[], object] = lambda: True) -> str:
        if not (response := self._call(service, Trigger.Request(), timeout_s)).success:
            raise Refused(response.message)
        self._wait(until, _STATUS_S)
        return str(response.message)

    def _set_parameters(self, request: Any, refusal: type[Exception]) -> None:
        if not (result := self._call("set_parameters_atomically", request, _GAIN_CHECK_S).result).successful:
            raise refusal(result.reason)

    def _call(self, service: str, request: Any, timeout_s: float) -> Any:
        self._require_open()
        return self._background.use(lambda connection: connection.call(service, request, timeout_s))
