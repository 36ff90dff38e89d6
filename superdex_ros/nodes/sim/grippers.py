"""The topics of the simulated grippers that take goals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, UInt64

from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import RELIABLE, joint_state
from superdex_ros.sim.disturbances import Report
from superdex_ros.sim.gripper import SimulatedGripper
from superdex_ros.sim.robot import SimulatedRobot


class GripperTopics:
    """Takes their goals. Free-running, it also publishes their results, and states that have a topic of their own."""

    def __init__(
        self, entities: Entities, sim: SimulatedRobot, on_goal: Callable[[int, Any], None], *, is_under_a_manager: bool
    ) -> None:
        self._sim = sim
        self._results: list[tuple[SimulatedGripper, Any]] = []
        self._states: list[tuple[SimulatedGripper, Any]] = []
        self._told: dict[SimulatedGripper, int] = {}
        self._periods: dict[SimulatedGripper, int] = {}
        for index, gripper in enumerate(sim.grippers):
            driver = gripper.driver
            if is_under_a_manager and driver.is_ros2_control:  # the manager has the real controller
                continue
            entities.subscribe(Float64MultiArray, driver.simulated_goal_topic, partial(on_goal, index), RELIABLE)
            self._results.append((gripper, entities.publisher(UInt64, driver.simulated_result_topic, RELIABLE)))
            if driver.state_topic != sim.settings.state.topic:
                self._states.append((gripper, entities.publisher(JointState, driver.state_topic, RELIABLE)))

    def publish(self, report: Report) -> Report:
        """Publish what is due, and return what is left of the report for the arm's state topic."""
        now_ns = self._sim.now_ns
        for gripper, publisher in self._results:
            if gripper.finished != self._told.get(gripper, 0):
                self._told[gripper] = gripper.finished
                publisher.publish(UInt64(data=gripper.finished))
        for gripper, publisher in self._states:
            is_own = np.isin(report.names, gripper.wire_names)
            period = int(now_ns * (gripper.driver.state_rate or self._sim.settings.state_rate) / 1e9)
            if period != self._periods.get(gripper):
                self._periods[gripper], own = period, report.only(is_own)
                publisher.publish(joint_state(own.names, now_ns, own.position, own.velocity, own.effort))
            report = report.only(~is_own)
        return report
