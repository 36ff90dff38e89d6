"""What the launch files share."""

import sys
from typing import Any

from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from superdex_ros.errors import InputError
from superdex_ros.settings.load import PROFILES

_PACKAGE = "superdex_ros"
_MODULES = {"superdex-ros": _PACKAGE}


class Arguments:
    """The launch arguments, each as the type of its default."""

    def __init__(self, **described: tuple[str | bool | None, str]) -> None:
        self._defaults = {name: default for name, (default, _) in described.items()}
        self.declarations = [
            DeclareLaunchArgument(
                name, default_value=str(default).lower() if isinstance(default, bool) else default, description=text
            )
            for name, (default, text) in described.items()
        ]

    def read(self, context: Any) -> dict[str, Any]:
        values = {name: context.launch_configurations[name] for name in self._defaults}
        for name, default in self._defaults.items():
            if isinstance(default, bool):
                # Anything unclear is refused: dry_run:=ture must not drive the arm.
                if values[name].lower() not in ("true", "false", "1", "0"):
                    raise InputError(f"{name}:={values[name]} must be true or false")
                values[name] = values[name].lower() in ("true", "1")
        return values


COMMON_ARGUMENTS: dict[str, tuple[str | bool | None, str]] = {
    "namespace": ("", "For every node and topic, so that a second arm can run beside the first"),
    "prefix": ("", "In front of every joint's name"),
    "trace": ("", "Record every step to this new MCAP file"),
    "policy": (False, "Also start the policy node"),
    "aggregator": (True, "Start diagnostic_aggregator, which rqt_robot_monitor needs"),
}


def command(executable: str) -> list[str]:
    """colcon's script knows the Python that has MuJoCo. Without colcon, that is this Python."""
    if prefix := get_packages_with_prefixes().get(_PACKAGE):
        return [f"{prefix}/lib/{_PACKAGE}/{executable}"]
    return [sys.executable, "-m", _MODULES.get(executable, f"{_PACKAGE}.nodes.{executable}")]


def our_node(name: str, arguments: dict[str, Any], **parameters: Any) -> Any:
    """The node brings itself up, and retries, so nothing here depends on the order of starting."""
    parameters |= {"config": arguments["robot"], "prefix": arguments["prefix"]}
    executable, *rest = command(name)
    # With its type given, a value is not read as YAML.
    typed = {key: ParameterValue(value, value_type=type(value)) for key, value in parameters.items() if value}
    return Node(
        executable=executable,
        arguments=rest,
        exec_name=name,
        namespace=arguments["namespace"],
        parameters=[typed],
        output="screen",
    )


def aggregator(arguments: dict[str, Any]) -> list[Any]:
    if not arguments["aggregator"]:
        return []
    parameters = [str(PROFILES / "diagnostics" / "analyzers.yaml")]
    return [
        Node(
            package="diagnostic_aggregator",
            executable="aggregator_node",
            namespace=arguments["namespace"],
            parameters=parameters,
            ros_arguments=["--log-level", "warn"],
        )
    ]
