"""The controllers' gains as ROS parameters, named gains.<controller>.<param>."""

from array import array
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.parameter import parameter_value_to_python

from superdex_ros.checks.gains import Changes
from superdex_ros.errors import InputError, Refused
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.waiting import Waiting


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


def prepare_before_setting(node: ManagedNode, prepare: Callable[[Changes], Waiting[None]]) -> None:
    """Make the node's parameter services wait for `prepare` before they set a gain.

    rclpy's own callback for a change has to answer at once, so slow work there would hold up the control timer.
    """
    services = {service.srv_type: service for service in node.services}
    set_now = services[SetParametersAtomically].callback

    def set_together(parameters: list[Any]) -> Waiting[Any]:
        try:
            if changes := as_changes({one.name: parameter_value_to_python(one.value) for one in parameters}):
                yield from prepare(changes)
        except (InputError, Refused) as error:
            node.warn("parameters", f"refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        request = SetParametersAtomically.Request(parameters=parameters)
        return set_now(request, SetParametersAtomically.Response()).result

    def set_atomically(request: Any, response: Any) -> Waiting[Any]:
        response.result = yield from set_together(request.parameters)
        return response

    def set_each(request: Any, response: Any) -> Waiting[Any]:
        for parameter in request.parameters:
            response.results.append((yield from set_together([parameter])))
        return response

    node.deferred.take_over(services[SetParametersAtomically], set_atomically)
    node.deferred.take_over(services[SetParameters], set_each)


def as_changes(parameters: Mapping[str, Any]) -> Changes:
    changes: dict[str, dict[str, Any]] = {}
    for name, value in parameters.items():
        if name.startswith("gains."):
            _, controller, key = name.split(".", 2)
            if value is None:
                raise InputError("a gain cannot be unset", name)
            changes.setdefault(controller, {})[key] = _plain(value)
    return changes


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array | tuple) else value
