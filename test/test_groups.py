"""Two arms in one description, and a gripper beside an arm."""

import numpy as np
import pytest
from support import fr3_with_hand, make_loop, two_fr3s

from superdex_ros import GoalFailed
from superdex_ros.errors import InputError
from superdex_ros.trace.replay import replay_trace


@pytest.fixture
def robot(superdex_rig, write):
    return superdex_rig(two_fr3s(write))


def test_each_arm_has_its_own_tool_base_and_goal(robot):
    left, right = robot["left"], robot["right"]
    assert (robot.groups, len(left.joint_names), len(robot.joint_names)) == (["left", "right"], 7, 14)
    goals = [left.send_pose_goal([0.4, 0.6, 0.5]), right.send_pose_goal([0.4, 0.0, 0.4], frame="base")]
    for goal in goals:
        goal.wait()
    assert left.tool_pose.translation == pytest.approx([0.4, 0.6, 0.5], abs=0.005)
    assert right.tool_pose.translation == pytest.approx([0.0, -0.9, 0.4], abs=0.005)
    assert replay_trace(robot.trace).is_identical


def test_a_goal_for_one_arm_leaves_the_other_alone(robot):
    slow = robot["left"].send_joint_goal(left_joint1=1.0)
    robot.advance(0.2)
    robot["right"].send_joint_goal(right_joint1=0.1).cancel()
    robot["right"].home().wait()
    slow.wait()


def test_one_goal_for_both_arms_arrives_together(robot):
    robot.send_joint_goal(left_joint1=0.8, right_joint1=0.1).wait()
    positions = robot.trace.steps["reference_position"]
    assert abs(positions[:, 0] / 0.8 - positions[:, 7] / 0.1).max() < 0.02


@pytest.mark.parametrize(("then", "status"), [("wait", "replaced"), ("cancel", "cancelled")])
def test_a_goal_that_is_replaced_for_one_arm_stays_in_charge_of_the_other(robot, then, status):
    both = robot.send_joint_goal(left_joint1=1.5, right_joint1=-1.5)
    robot.advance(0.3)
    robot["left"].home()
    robot.advance(0.3)
    assert both.status == "active"
    if then == "cancel":
        both.cancel()
    robot.advance(2.5)
    assert (both.status, robot.at_rest()) == (status, True)
    assert (robot.position["right_joint1"] == pytest.approx(-1.5, abs=0.01)) == (then == "wait")


def test_what_is_for_one_arm_must_name_it(robot):
    with pytest.raises(InputError, match=r"Use arm\['left'\]"):
        robot.send_pose_goal([0.4, 0.5, 0.5])
    with pytest.raises(InputError, match="the group 'left' has an unknown joint"):
        robot["left"].send_joint_goal(right_joint1=0)


def test_a_fault_of_one_arm_brings_both_to_rest_within_half_a_second(robot):
    goals = [robot[side].send_joint_goal({f"{side}_joint1": 2.5}) for side in ("left", "right")]
    robot.advance(1.0)
    assert min(robot.velocity["left_joint1"], robot.velocity["right_joint1"]) > 0.9
    robot.inject("nan_position", joints=["left_joint3"])
    robot.advance(0.5, allow_fault=True)
    assert abs(robot.plant.velocity).max() < 0.02
    for goal in goals:
        with pytest.raises(GoalFailed, match=r"faulted: .*left_joint3"):
            goal.wait()


def test_each_arm_has_its_own_workspace_and_actions(superdex_rig, write):
    delta = {"type": "delta_pose", "rotation": False, "anchor": "goal", "scale": 0.005}
    robot = superdex_rig(
        two_fr3s(write),
        groups={"left": {"workspace": {"min": [0, 0, 0], "max": [0.5, 1, 1]}}},
        actions={"parts": {side: delta | {"group": side} for side in ("left", "right")}},
    )
    with pytest.raises(InputError, match="the tool of left at"):
        robot["left"].send_pose_goal([0.6, 0.5, 0.5])
    start = robot.observe().tool_poses
    robot.play([[0, 0, -1, 1, 0, 0]] * 10)
    robot.advance(1)
    moved = [pose.translation - start[side].translation for side, pose in robot.observe().tool_poses.items()]
    np.testing.assert_allclose(moved, [[0, 0, -0.05], [0, -0.05, 0]], atol=0.003)


def test_a_gripper_is_a_group_that_home_and_pose_goals_leave_alone(superdex_rig, write):
    robot = superdex_rig("fr3", **fr3_with_hand(write))
    assert (robot.groups, robot["gripper"].joint_names) == (["arm", "gripper"], ["finger"])
    closing = robot["gripper"].send_joint_goal([0.03])
    robot.send_pose_goal([0.35, 0, 0.55]).wait()
    robot.home().wait()
    assert (closing.status, robot.position["finger"]) == ("reached", pytest.approx(0.03, abs=0.002))


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"tool": {"link": "left_link8"}}, "each arm names its own tool"),
        ({"groups": {"right": {"tool": {"link": "left_link8"}}}}, "no driven joint moves"),
        ({"groups": {"right": {"joints": ["left_joint1"]}}}, "does not move right_link8"),
        ({"groups": {"right": {"base_link": "right_link2"}}}, "a base must be fixed"),
        ({"actions": {"parts": {"arm": {"type": "delta_pose"}}}}, "must name its group: left, right"),
    ],
)
def test_an_unclear_group_is_refused(write, overrides, cause):
    with pytest.raises(InputError, match=cause):
        make_loop(two_fr3s(write), **overrides)
