"""The rqt plugin, on its own. It finds every running controller node."""

from typing import Any

from launch import LaunchDescription
from launch_ros.actions import Node


def generate_launch_description() -> Any:
    arguments = ["--force-discover", "--standalone", "superdex_ros.monitor.plugin.MonitorPlugin"]
    return LaunchDescription([Node(package="rqt_gui", executable="rqt_gui", arguments=arguments, output="screen")])
