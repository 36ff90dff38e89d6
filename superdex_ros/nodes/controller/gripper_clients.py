"""Sending goals to the grippers' action servers, without ever waiting for them."""

import uuid
from array import array
from functools import partial
from typing import Any

from std_msgs.msg import Float64MultiArray, UInt64

from superdex_ros.drivers.grippers import FingerCommand, GripperDriver
from superdex_ros.errors import Refused
from superdex_ros.finding import Finding
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import RELIABLE, interface, message_of
from superdex_ros.nodes.common.requests import SUCCEEDED
from superdex_ros.runtime.pace import Pace


def check_gripper(node: Any, driver: GripperDriver) -> Finding:
    """Whether the gripper's action server, or a simulated one, is there."""
    if node.count_publishers(node.resolve_topic_name(driver.simulated_result_topic)):
        return Finding(driver.name, True, "it is simulated")
    for name, kind in driver.actions.items():
        if not node.count_services(node.resolve_service_name(f"{name}/_action/send_goal")):
            return Finding(driver.name, False, f"nothing serves {name}. {driver.how_to_start}, and check the namespace")
        try:
            interface(kind)
        except Refused as error:
            return Finding(driver.name, False, str(error))
    return Finding(driver.name, True, f"it serves {' and '.join(driver.actions)}")


class GripperClient:
    """One gripper. A goal goes through the action's two services, which needs none of a client's subscriptions."""

    def __init__(self, entities: Entities, pace: Pace, index: int) -> None:
        self._entities, self._pace, self._index = entities, pace, index
        self._driver = driver = pace.runtime.loop.grippers.drivers[index]
        self._simulated = entities.publisher(Float64MultiArray, driver.simulated_goal_topic, RELIABLE)
        entities.subscribe(UInt64, driver.simulated_result_topic, lambda result: self._end(result.data, ""), RELIABLE)
        self._clients: dict[str, tuple[Any, Any]] = {}
        for name, kind in driver.actions.items() if not pace.is_lockstep else ():
            try:
                services = interface(kind).Impl
            except Refused:  # the check says so, unless the gripper is simulated
                continue
            self._clients[name] = (
                entities.client(services.SendGoalService, f"{name}/_action/send_goal"),
                entities.client(services.GetResultService, f"{name}/_action/get_result"),
            )

    @property
    def is_connected(self) -> bool:
        return self._has_server or bool(self._simulated.get_subscription_count())

    def send(self, command: FingerCommand) -> None:
        call = self._driver.call(command)
        if self._has_server:
            send, fetch = self._clients[call.name]
            goal_id = {"uuid": list(uuid.uuid4().bytes)}
            request = message_of(send.srv_type.Request, {"goal_id": goal_id, "goal": call.request})
            self._entities.call(send, request, partial(self._on_answer, command.serial, fetch, goal_id))
        elif self._simulated.get_subscription_count():
            self._simulated.publish(Float64MultiArray(data=array("d", command)))
        else:
            self._end(command.serial, f"nothing serves {call.name}")

    @property
    def _has_server(self) -> bool:
        clients = [client for pair in self._clients.values() for client in pair]
        return bool(clients) and all(client.service_is_ready() for client in clients)

    def _on_answer(self, serial: int, fetch: Any, goal_id: dict[str, Any], answer: Any) -> None:
        if not answer.accepted:
            self._end(serial, f"{self._driver.name} rejected the goal. Its log says why")
            return

        def on_result(response: Any) -> None:
            self._end(serial, self._driver.failure(response.result, succeeded=response.status == SUCCEEDED))

        self._entities.call(fetch, message_of(fetch.srv_type.Request, {"goal_id": goal_id}), on_result)

    def _end(self, serial: int, failure: str) -> None:
        self._pace.runtime.loop.note_gripper_result(self._pace.now_ns, self._index, serial, failure)
