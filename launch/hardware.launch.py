"""Next to a running vendor driver: check the config, spawn its ros2_control controllers, and start ours inactive."""

import tempfile
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchDescription
from launch.actions import ExecuteProcess, OpaqueFunction
from launch.logging import launch_config
from launch_ros.actions import Node

from superdex_ros.drivers.parameter_file import DRY_RUN_SECTION
from superdex_ros.nodes.launching import COMMON_ARGUMENTS, Arguments, aggregator, command, our_node

ARGUMENTS = Arguments(
    __file__,
    robot=(None, "A profile's name or a YAML config"),
    dry_run=(False, "Compute everything and send nothing; the ros2_control controller is loaded inactive"),
    description_topic=("", "Take the robot's URDF from this topic, such as robot_description"),
    **COMMON_ARGUMENTS,
)


def _check(context: Any) -> list[Any]:
    """Nothing is loaded unless the checks pass: once spawned, the driver's own gains act on the arm."""
    given = ARGUMENTS.read(context)
    file = Path(tempfile.mkdtemp(dir=launch_config.log_dir)) / "controllers.yaml"
    options = [f"--{name.replace('_', '-')}={given[name]}" for name in ("namespace", "prefix", "description_topic")]

    def on_exit(event: Any, _: Any) -> list[Any]:
        if event.returncode:
            raise RuntimeError("the config did not pass its checks, so nothing was started")
        return _start(given, file)

    check = [*command("superdex-ros"), "check", *options, f"--parameters={file}", "--", given["robot"]]
    return [ExecuteProcess(cmd=check, name="check", output="screen", on_exit=on_exit)]


def _start(given: dict[str, Any], file: Path) -> list[Any]:
    entries = yaml.safe_load(file.read_text())
    ours = {name: given[name] for name in ("dry_run", "trace", "description_topic")}
    ours["dry_run"] |= entries.pop(DRY_RUN_SECTION, None) is not None
    manager, *controllers = entries
    names = [name.rpartition("/")[2] for name in controllers]
    arguments = [*names, "--controller-manager", manager, "--param-file", str(file), *["--inactive"] * ours["dry_run"]]
    return [
        Node(
            package="controller_manager",
            executable="spawner",
            namespace=given["namespace"],
            arguments=arguments,
            output="screen",
        ),
        our_node("controller", given, autoconfigure=True, **ours),
        *([our_node("policy", given, autoconfigure=True)] if given["policy"] else []),
        *aggregator(given),
    ]


def generate_launch_description() -> Any:
    return LaunchDescription([*ARGUMENTS.declarations, OpaqueFunction(function=_check)])
