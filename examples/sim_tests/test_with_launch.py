"""The same kind of test with launch_testing: the real launch file, and only topics between it and the test."""

import time
import unittest
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="launch_ros comes only with a full ROS 2 installation")

import launch_testing
import rclpy
from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from sensor_msgs.msg import JointState

from superdex_ros.isolation import private_domain

INSTALLED = get_packages_with_prefixes().get("superdex_ros")
SHARE = Path(INSTALLED, "share", "superdex_ros") if INSTALLED else Path(__file__).parents[2]  # or else the checkout
DOMAIN = private_domain()  # on this machine only, so that no goal can reach a real robot


@pytest.mark.launch_test
def generate_test_description():
    DOMAIN.__enter__()
    arguments = {"robot": str(Path(__file__).with_name("soft_fr3.yaml")), "lockstep": "true", "aggregator": "false"}
    nodes = IncludeLaunchDescription(str(SHARE / "launch" / "sim.launch.py"), launch_arguments=arguments.items())
    return LaunchDescription([nodes, launch_testing.actions.ReadyToTest()])


class TestTheArm(unittest.TestCase):
    def test_it_follows_a_goal(self):
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        node, positions = rclpy.create_node("test"), {}
        node.create_subscription(
            JointState,
            "controller/measured",
            lambda state: positions.update(zip(state.name, state.position, strict=True)),
            1,
        )
        goals = node.create_publisher(JointState, "controller/joint_goal", 1)

        deadline = time.monotonic() + 60
        while abs(positions.get("fr3_joint1", 0) - 0.5) > 0.01:
            assert time.monotonic() < deadline, f"the arm got no further than {positions}"
            goals.publish(JointState(name=["fr3_joint1"], position=[0.5]))
            rclpy.spin_once(node, timeout_sec=0.1)


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_the_nodes_ended_cleanly(self, proc_info):
        DOMAIN.__exit__(None, None, None)
        launch_testing.asserts.assertExitCodes(proc_info)
