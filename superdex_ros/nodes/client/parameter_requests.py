"""The requests that set a controller node's live parameters."""

from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter

from superdex_ros.loop.assembly import Changes
from superdex_ros.nodes.controller.parameters import MODE


def mode_request(name: str) -> Any:
    return _request({MODE: name})


def gains_request(changes: Changes) -> Any:
    values = {
        f"gains.{label}.{key}": np.asarray(value, dtype=float).tolist()
        for label, gains in changes.items()
        for key, value in gains.items()
    }
    return _request(values)


def _request(values: dict[str, Any]) -> Any:
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return SetParametersAtomically.Request(parameters=parameters)
