"""An ordinary rclpy node with no control law: it sends the state back as a one-point trajectory.

    empty_node.py timer | state | ticks

`ticks` is a 1 kHz timer that does nothing, and prints its periods when it is interrupted.
"""

import json
import sys
import time
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

rclpy.init()
mode, node, times_ns = sys.argv[1], rclpy.create_node("empty"), []
latest = JointState()


def send() -> None:
    if latest.name:
        point = JointTrajectoryPoint(positions=latest.position, velocities=latest.velocity, effort=latest.effort)
        publisher.publish(JointTrajectory(joint_names=latest.name, points=[point]))


def on_state(state: JointState) -> None:
    global latest
    latest = state
    if mode == "state":
        send()


if mode == "ticks":
    node.create_timer(0.001, lambda: times_ns.append(time.monotonic_ns()))
else:
    publisher = node.create_publisher(JointTrajectory, "superdex_arm/joint_trajectory", 1)
    node.create_subscription(
        JointState, "franka/joint_states", on_state, QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    )
if mode == "timer":
    node.create_timer(0.002, send)
with suppress(KeyboardInterrupt, ExternalShutdownException, RuntimeError):  # how SIGINT ends a spin is a race
    rclpy.spin(node)
print(json.dumps(times_ns))
