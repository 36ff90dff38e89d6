"""The controllers' gains as ROS parameters, named gains.<controller>.<param>."""

from array import array
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor

from superdex_ros.errors import InputError
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.nodes.managed import ManagedNode

Changes = dict[str, dict[str, Any]]


def declare_gains(node: ManagedNode, loop: ControlLoop, apply: Callable[[Changes], None]) -> None:
    """Until the node's entities are destroyed. Overrides from the command line are applied together."""
    values = {
        f"gains.{name}.{key}": value for name, gains in loop.assembly.gains().items() for key, value in gains.items()
    }
    for name, value in values.items():
        # Dynamic typing, so that 600 is as good as 600.0, and one number as good as a list.
        descriptor = ParameterDescriptor(description="Applied between two control steps", dynamic_typing=True)
        node.declare_parameter(name, value, descriptor)
        node.entities.on_destroy(lambda name=name: node.undeclare_parameter(name))  # type: ignore[misc]
    declared = {name: _plain(node.get_parameter(name).value) for name in values}
    if changes := as_changes({name: value for name, value in declared.items() if value != values[name]}):
        apply(changes)


def as_changes(parameters: Mapping[str, Any]) -> Changes:
    changes: Changes = {}
    for name, value in parameters.items():
        if name.startswith("gains."):
            _, controller, key = name.split(".", 2)
            if value is None:
                raise InputError("a gain cannot be unset", name)
            changes.setdefault(controller, {})[key] = _plain(value)
    return changes


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array | tuple) else value
