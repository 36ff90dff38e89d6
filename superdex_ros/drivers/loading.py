"""Loading our ros2_control controllers into a controller manager that may be on another machine."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from superdex_ros.drivers.base import Driver
from superdex_ros.drivers.steps import Call, Step, manager_call
from superdex_ros.errors import Refused

_STRING, _STRING_ARRAY = 4, 9  # rcl_interfaces/ParameterType


class LoadedController(NamedTuple):
    """What the manager says of one of its controllers."""

    name: str
    type: str
    state: str
    claimed_interfaces: Sequence[str]  # as in fr3_joint1/effort


def require_free_joints(drivers: Sequence[Driver], loaded: Sequence[LoadedController]) -> None:
    """Raise `Refused` if a controller that is not ours is commanding one of our joints."""
    joints = {name for driver in drivers for name in driver.wire_names}
    others = [
        controller.name
        for controller in loaded
        if controller.name not in [driver.name for driver in drivers]
        and any(interface.rpartition("/")[0] in joints for interface in controller.claimed_interfaces)
    ]
    if others:
        remedy = f"Deactivate it with: ros2 control switch_controllers --deactivate {' '.join(others)}"
        raise Refused(f"{', '.join(others)} is commanding the arm. {remedy}")


def loading_steps(
    driver: Driver, manager: str, loaded: LoadedController | None, parameters: dict[str, Any] | None
) -> list[Step]:
    """The steps that leave the controller configured as the config needs it. One that already is needs none.

    `parameters` are those that the loaded controller has. Raises `Refused` if it differs and is active,
    since the arm would be let go while it was replaced.
    """
    name, steps = driver.name, list[Step]()
    if loaded:
        differences = [one.text for one in driver.preflight(parameters or {}) if not one.passed]
        if loaded.type not in driver.plugins:
            differences = [f"it is a {loaded.type}. Deactivate it, or give the driver another name"]
        if loaded.state == "active" and differences:
            raise Refused(f"{name} is active, and is not as in the config: {differences[0]}")
        if loaded.state in ("active", "inactive") and not differences:
            return []
        steps.append(manager_call(f"unload {name}", manager, "unload_controller", name=name))
    # As arguments of its node, which unlike a file need no disk that we share with the manager.
    arguments = [part for key, value in driver.parameters().items() for part in ("-p", f"{key}:={_as_yaml(value)}")]
    values = {
        "type": {"type": _STRING, "string_value": driver.plugins[0]},
        "node_options_args": {"type": _STRING_ARRAY, "string_array_value": ["--ros-args", *arguments]},
    }
    request = {"parameters": [{"name": f"{name}.{key}", "value": value} for key, value in values.items()]}
    return [
        *steps,
        Call(f"set the parameters of {name}", f"{manager}/set_parameters", "rcl_interfaces/srv/SetParameters", request),
        manager_call(f"load {name}", manager, "load_controller", name=name),
        manager_call(f"configure {name}", manager, "configure_controller", name=name),
    ]


def parameter_file(drivers: Sequence[Driver], manager: str, namespace: str) -> str:
    """YAML with the manager's section and then each controller's, for ros2_control's own spawner."""
    root = f"/{namespace.strip('/')}".rstrip("/")
    types: dict[str, Any] = {driver.name: {"type": driver.plugins[0]} for driver in drivers}
    sections: dict[str, Any] = {manager if manager.startswith("/") else f"{root}/{manager}": types}
    sections |= {f"{root}/{one.name}": types[one.name] | one.parameters() for one in drivers}
    return yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()}, sort_keys=False)


def _as_yaml(value: Any) -> str:
    """The data as YAML with every string quoted, so that a joint named y or 1 stays a string."""
    return json.dumps(value, ensure_ascii=False)
