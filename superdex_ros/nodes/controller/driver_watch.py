"""What a robot's ros2_control controllers say of themselves, and who else is on their topics."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.duration import Infinite
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

from superdex_ros.checks.live import DriverFacts, check_drivers, check_state
from superdex_ros.drivers.base import Driver
from superdex_ros.drivers.vendors.base import RobotFacts
from superdex_ros.finding import Finding
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import COMMAND
from superdex_ros.nodes.controller.gripper_clients import check_gripper
from superdex_ros.nodes.controller.robot_watch import RobotWatch
from superdex_ros.runtime.runtime import Runtime

LIMITS_PARAMETER = "enforce_command_limits"  # the manager's
# The graph gives a default duration as infinite, so the comparison needs ours spelt out too.
_OFFERED = QoSProfile(depth=COMMAND.depth, deadline=Infinite, liveliness_lease_duration=Infinite)
_POLL_S = 0.1
_ASK_EVERY_S = (0.25, 2.0)  # while the loop is idle, and while it runs
_ANSWER_WITHIN_S = 5.0


class DriverWatch:
    """Asks without ever waiting, and keeps the latest answers in `facts`."""

    def __init__(
        self, node: Any, entities: Entities, runtime: Runtime, commander: str, on_news: Callable[[], None]
    ) -> None:
        """`commander` is the full name of the one node that may publish commands."""
        self._node, self._entities, self._runtime = node, entities, runtime
        self._commander, self._on_news = commander, on_news
        self._manager = runtime.loop.settings.controller_manager
        self.robot = RobotFacts(self._manager, runtime.loop.settings.prefix)
        self.facts = {driver.name: DriverFacts() for driver in runtime.loop.drivers}
        self._clients = {
            name: entities.client(GetParameters, f"{name}/get_parameters") for name in (*self.facts, self._manager)
        }
        self._answers: dict[str, dict[int, dict[str, Any]]] = {name: {} for name in self.facts}
        self._waiting: list[tuple[Any, Any]] = []
        self._asked = 0.0
        self._counts: list[tuple[int, int]] = []
        self._robot_watch = RobotWatch(node, entities, self.robot, self._on_robot_news)
        entities.every(_POLL_S, self._poll)

    def driver_findings(self) -> list[Finding]:
        """What is known of the arm and of each driver."""
        return check_drivers(self._runtime.loop, self.robot, self.facts)

    def findings(self) -> list[Finding]:
        """Judge the drivers and the state."""
        runtime, findings = self._runtime, self.driver_findings()
        if findings[0].subject == "robot" and not findings[0].passed:
            return findings
        if not runtime.loop.settings.dry_run:
            findings += [check_gripper(self._node, driver) for driver in runtime.loop.grippers.drivers]
        for arm, source in runtime.loop.assembly.wrenches.items():
            if runtime.wrench(time.monotonic_ns(), arm) is None:
                findings.append(Finding(f"{arm} wrench", True, f"{source.why_not}, so a contact goes unnoticed"))
        return check_state(runtime.loop, runtime.state_log, runtime.merger.state(), time.monotonic_ns()) + findings

    def _poll(self) -> None:
        node, now = self._node, time.monotonic()
        runtime = self._runtime
        self._robot_watch.poll(is_state_silent=runtime.is_state_silent(time.monotonic_ns()))
        counts = [(node.count_publishers(one.topic), node.count_subscribers(one.topic)) for one in runtime.loop.drivers]
        due = now - self._asked >= _ASK_EVERY_S[self._runtime.loop.phase == "running"]
        if due or counts != self._counts:
            self._counts = counts
            for driver in self._runtime.loop.drivers:
                self._survey_topic(driver)
            self._on_news()
        if due and (all(future.done() for _, future in self._waiting) or now - self._asked > _ANSWER_WITHIN_S):
            for client, future in self._waiting:
                client.remove_pending_request(future)
            self._waiting, self._asked = [], now
            for driver in self._runtime.loop.drivers:
                self._ask_about(driver)

    def _survey_topic(self, driver: Driver) -> None:
        node, facts = self._node, self.facts[driver.name]
        topic = node.resolve_topic_name(driver.topic)
        facts.other_commanders = [_full_name(one) for one in node.get_publishers_info_by_topic(topic)]
        if self._commander in facts.other_commanders:
            facts.other_commanders.remove(self._commander)
        listeners = [one for one in node.get_subscriptions_info_by_topic(topic) if one.node_name == driver.name]
        facts.listeners = len(listeners)
        verdicts = [(one, *qos_check_compatible(_OFFERED, one.qos_profile)) for one in listeners]
        facts.mismatches = [
            f"{_full_name(one)}: {why}" for one, verdict, why in verdicts if verdict == QoSCompatibility.ERROR
        ]

    def _ask_about(self, driver: Driver) -> None:
        name, facts = driver.name, self.facts[driver.name]
        if not self._clients[name].service_is_ready():
            facts.parameters = facts.plugin = None
            self._answers[name].clear()
            return
        groups = driver.parameter_requests()

        def on_group(number: int, values: dict[str, Any]) -> None:
            self._answers[name][number] = values
            if len(self._answers[name]) == len(groups):
                facts.parameters = {
                    key: value for group in self._answers[name].values() for key, value in group.items()
                }

        def on_type(values: dict[str, Any]) -> None:
            facts.plugin = values.get(f"{name}.type", "")

        def on_limits(values: dict[str, Any]) -> None:
            facts.manager_limits_commands = any(values.values())

        # A node logs every request for a name that it lacks, so nothing is asked for more often than it can change.
        if facts.plugin is None:
            self._get(self._manager, [LIMITS_PARAMETER], on_limits)
            self._get(self._manager, [f"{name}.type"], on_type)
        for number, names in enumerate(groups):
            if self._answers[name].get(number) != {}:
                self._get(name, names, partial(on_group, number))

    def _get(self, node: str, names: list[str], callback: Callable[[dict[str, Any]], None]) -> None:
        def on_response(response: Any) -> None:
            values = zip(names, map(parameter_value_to_python, response.values), strict=False)
            callback({name: value for name, value in values if value is not None})

        if (client := self._clients[node]).service_is_ready():
            self._waiting.append((client, self._entities.call(client, GetParameters.Request(names=names), on_response)))

    def _on_robot_news(self) -> None:
        for name, facts in self.facts.items():
            state = self.robot.controllers.get(name, "not loaded")
            if facts.state not in (None, state) and self._runtime.loop.phase == "idle":
                facts.plugin = facts.parameters = None  # it may have been loaded anew
                self._answers[name].clear()
            facts.state = state if self.robot.controllers else None
        self._on_news()


def _full_name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
