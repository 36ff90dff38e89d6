"""The nodes that ros2_control would have: one for each controller, and the controller manager."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from superdex_ros.drivers.base import Driver
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import COMMAND, diagnostic, interface
from superdex_ros.nodes.controller.driver_watch import LIMITS_PARAMETER
from superdex_ros.nodes.controller.robot_watch import ACTIVITY


class MockControllerNodes:
    """Nodes that have the real ones' names, parameters and command topics."""

    def __init__(
        self, sim: ManagedNode, drivers: list[Driver], manager: str, on_command: Callable[[int, Any], None]
    ) -> None:
        self._sim, self._drivers = sim, drivers
        self._manager = sim.resolve_topic_name(manager)
        parameters: dict[str, Any] = {LIMITS_PARAMETER: False}
        for driver in drivers:
            parameters[f"{driver.name}.type"] = driver.plugins[0]
        self._add(self._manager, parameters)
        for index, driver in enumerate(drivers):
            name = f"{sim.get_namespace().rstrip('/')}/{driver.name}"
            entities = self._add(name, driver.defaults() | driver.parameters())
            entities.subscribe(
                interface(driver.message_type),
                sim.resolve_topic_name(driver.topic),
                partial(on_command, index),
                COMMAND,
            )

    def activity(self) -> Any:
        """The manager's diagnostic status, under its full name so that two arms can be told apart."""
        states = {f"{driver.name}.state": self._sim.phase for driver in self._drivers}
        return diagnostic(
            DiagnosticStatus.OK, f"{self._manager}: {ACTIVITY}", f"controllers are {self._sim.phase}", states
        )

    def _add(self, full_name: str, parameters: Mapping[str, Any]) -> Entities:
        sim, (namespace, _, name) = self._sim, full_name.rpartition("/")
        # Without the process's arguments, which would rename every node in it.
        node = Node(
            name, namespace=namespace or "/", context=sim.context, use_global_arguments=False, enable_rosout=False
        )
        for key, value in parameters.items():
            node.declare_parameter(key, value, ParameterDescriptor(read_only=True))
        entities, executor = Entities(node, sim.on_exception), sim.executor
        executor.add_node(node)
        for action in (node.destroy_node, lambda: executor.remove_node(node), entities.destroy):
            sim.entities.on_destroy(action)
        return entities
