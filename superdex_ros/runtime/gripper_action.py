"""One goal of the gripper actions that we serve, with no ROS: from a joint position to an input, and to its result."""

from typing import NamedTuple

import numpy as np

from superdex_ros.errors import BadTarget
from superdex_ros.model.groups import Group
from superdex_ros.motion.base import check_numbers
from superdex_ros.motion.gripper_goal import GripperGoal
from superdex_ros.motion.status import GoalStatus
from superdex_ros.runtime.runtime import Runtime


class GripperResult(NamedTuple):
    state: str  # succeeded, canceled or aborted
    position: float  # of the gripper's first joint, in rad or m
    effort: float  # N
    stalled: bool
    reached_goal: bool


def gripper_goal(runtime: Runtime, gripper: Group, position: float, max_effort: float) -> GripperGoal:
    """The input for a position of the gripper's first joint. An effort of zero or less leaves the usual force."""
    check_numbers((position, max_effort), "the gripper's goal")
    jaws, robot, dof = gripper.known_jaws(), runtime.loop.robot, gripper.joints[0]
    slack = 0.01 * abs(jaws.open[0] - jaws.closed[0])  # a planner's limits may be rounded otherwise
    if not robot.lower[dof] - slack <= position <= robot.upper[dof] + slack:
        raise BadTarget(f"the goal {robot.describe_range(dof, position)}")
    opening = (position - jaws.closed[0]) / (jaws.open[0] - jaws.closed[0])
    return GripperGoal(float(np.clip(opening, 0, 1)), max_effort if max_effort > 0 else None, gripper.name)


def gripper_result(runtime: Runtime, gripper: Group, status: GoalStatus, *, is_cancelled: bool) -> GripperResult:
    """Closing on an object succeeds, with `stalled`. MoveIt would take an abort for a failed motion."""
    grip = runtime.loop.motions.grips[gripper.name]
    position = float(runtime.merger.state().motion[0, gripper.joints[0]])
    is_reached = status.status == "reached"
    state = "canceled" if is_cancelled else "succeeded" if is_reached else "aborted"
    stalled = status.status == "blocked" or (is_reached and grip.is_holding)
    return GripperResult(state, position, grip.force * grip.is_holding, stalled, is_reached and not grip.is_holding)
