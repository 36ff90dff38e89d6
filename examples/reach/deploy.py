"""Runs the trained policy as three ROS processes (sim, controller and policy) and scores it on random targets.

python deploy.py [--targets N]
"""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Float64MultiArray
from task import TARGETS
from tqdm import tqdm

from superdex_ros.isolation import private_domain

TOLERANCE, DWELL_S, TIME_LIMIT_S = 0.02, 0.5, 5.0  # a success stays within 2 cm for half a second


def score(count: int) -> list[bool]:
    node = rclpy.create_node("targets")
    publisher, tool = node.create_publisher(Float64MultiArray, "target", 1), np.full(3, np.nan)

    def on_pose(message: PoseStamped) -> None:
        tool[:] = message.pose.position.x, message.pose.position.y, message.pose.position.z

    def reaches(target: np.ndarray, limit_s: float) -> bool:
        started = outside = time.monotonic()
        while (now := time.monotonic()) - started < limit_s:
            publisher.publish(Float64MultiArray(data=target.tolist()))
            rclpy.spin_once(node, timeout_sec=0.1)
            outside = outside if np.linalg.norm(tool - target) < TOLERANCE else now
            if now - outside > DWELL_S:
                return True
        return False

    node.create_subscription(PoseStamped, "controller/tool_pose", on_pose, 1)
    if not reaches(TARGETS.mean(axis=0), 60):  # not scored: the nodes are starting
        sys.exit("the arm never reached its first target")
    targets = np.random.default_rng(1).uniform(*TARGETS, (count, 3))
    return [reaches(target, TIME_LIMIT_S) for target in tqdm(targets, desc="targets", disable=None)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Deploy the reaching policy over ROS.")
    parser.add_argument("--targets", type=int, default=50)
    count = parser.parse_args().targets
    with private_domain(), ExitStack() as stack:
        parameters = ["--ros-args", "-p", f"config:={Path(__file__).with_name('robot.yaml')}", "-p", "autostart:=true"]
        for name in ("sim", "controller", "policy"):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", f"superdex_ros.nodes.{name}", *parameters])
            )
            stack.callback(process.terminate)
        rclpy.init()
        results = score(count)
    print(f"{sum(results)} of {count} targets reached within {TOLERANCE * 100:g} cm and {TIME_LIMIT_S:g} s")
