"""The parameters that can be set while the controller runs: `mode`, and gains.<controller>.<param>."""

from array import array
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.parameter import parameter_value_to_python

from superdex_ros.errors import InputError, Refused, unknown
from superdex_ros.loop.assembly import Changes
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.waiting import Waiting

MODE = "mode"


def declare_live_parameters(node: ManagedNode, loop: ControlLoop, apply: Callable[[Mapping[str, Any]], None]) -> None:
    """Declare them until the node's entities are destroyed, and apply any overrides from the command line."""
    gains = {f"gains.{name}.{key}": value for name, own in loop.assembly.gains().items() for key, value in own.items()}
    for values in (gains, {MODE: loop.mode.name}):
        for name, value in values.items():
            # Dynamic typing, so that 600 is as good as 600.0, and one number as good as a list.
            descriptor = ParameterDescriptor(description="Applied between two control steps", dynamic_typing=True)
            node.declare_parameter(name, value, descriptor)
            node.entities.on_destroy(partial(node.undeclare_parameter, name))
        declared = {name: _plain(node.get_parameter(name).value) for name in values}
        apply({name: value for name, value in declared.items() if value != values[name]})


def prepare_before_setting(node: ManagedNode, prepare: Callable[[Changes], Waiting[None]]) -> None:
    """Make the node's parameter services wait for `prepare` before they set a gain.

    rclpy's own callback for a change has to answer at once, so slow work there would hold up the control timer.
    """
    services = {service.srv_type: service for service in node.services}
    set_now = services[SetParametersAtomically].callback

    def set_together(parameters: list[Any]) -> Waiting[Any]:
        try:
            if strays := [one.name for one in parameters if not node.has_parameter(one.name)]:
                raise InputError(unknown("parameter", strays[0], node.list_parameters([], 0).names))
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
    """The gains among these parameters, by controller."""
    changes: dict[str, dict[str, Any]] = {}
    for name, value in parameters.items():
        if name.startswith("gains."):
            controller, _, key = name.removeprefix("gains.").rpartition(".")
            if value is None:
                raise InputError("a gain cannot be unset", name)
            changes.setdefault(controller, {})[key] = _plain(value)
    return changes


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array | tuple) else value
