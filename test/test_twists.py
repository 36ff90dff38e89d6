import math

import numpy as np
import pytest
from support import DATA, two_fr3s

from superdex_ros import GoalFailed, Rig
from superdex_ros.errors import InputError
from superdex_ros.trace.replay import replay_trace


@pytest.mark.parametrize(
    ("twist", "way"),
    [
        (([0.1, 0, 0], [0, 0, 0], ""), [0.05, 0, 0, 0, 0, 0]),
        (([0, 0, 0.1], [0, 0, 0], "tool"), [0, 0, -0.05, 0, 0, 0]),
        (([0, 0, 0], [0, 0, 0.5], "fr3_link8"), [0, 0, 0, 0, 0, -0.25]),
        (([0, 0.1, 0], [0.2, 0, 0], "base"), [0, 0.05, 0, 0.1, 0, 0]),
    ],
)
def test_a_twist_moves_the_tool_for_its_duration(twist, way):
    with Rig("fr3") as arm:
        start = arm.tool_pose
        arm.send_twist(*twist, duration=0.5).wait()
        assert start.error_to(arm.tool_pose) == pytest.approx(way, abs=0.003)


def test_a_twist_lapses_when_its_sender_stops(superdex_rig):
    arm = superdex_rig("ur5e_position")
    for _ in range(15):
        goal = arm.send_twist([0, 0.2, 0])
        arm.advance(0.05)
    before = arm.tool_pose
    arm.advance(0.35)
    assert arm.at_rest()
    assert 0.02 < arm.tool_pose.distance_to(before)[0] < 0.04
    goal.wait(timeout=0.3)
    assert replay_trace(arm.trace).is_identical


@pytest.mark.parametrize(
    ("profile", "linear", "angular", "cause"),
    [
        ("fr3", [0.3, 0, 0], [0, 0, 0], "reach"),
        ("ur5e_position", [0, 50, 0], [0, 0, 0], "reach"),
        ("gen3", [-0.3, 0, 0], [0, 0, 0], "limit"),
        ("fr3", [0, 0, 0], [0, 1.5, 0], "limit"),
        ("ur5e", [0, 0, -0.3], [0, 0, 0], "collision"),
    ],
)
@pytest.mark.slow
def test_a_twist_slows_and_stops_on_its_line_and_can_back_away(profile, linear, angular, cause):
    with Rig(profile) as arm:
        start, twist, ways = arm.tool_pose, np.array([*linear, *angular]), []
        goal = arm.send_twist(linear, angular, duration=3)
        arm.run_until(lambda: ways.append(start.error_to(arm.tool_pose)) or goal.status != "active")
        assert (goal.status, goal.cause) == ("blocked", cause)
        along = twist / np.linalg.norm(twist)
        assert abs(ways - np.outer(ways @ along, along)).max() < 0.012
        assert np.linalg.norm(np.diff(ways, axis=0)[:, :3], axis=1).max() / 0.002 <= 1.05 * 0.4
        stopped = arm.tool_pose
        arm.send_twist(-0.1 * along[:3], -0.5 * along[3:], duration=1).wait()
        assert max(arm.tool_pose.distance_to(stopped)) > 0.07


def test_a_twist_slides_along_the_workspace_and_stops_at_it():
    with Rig("fr3", {"limits": {"workspace": {"min": [-1, -1, 0], "max": [0.35, 1, 1]}}}) as arm:
        arm.send_twist([0.1, 0.04, 0], duration=1)
        arm.advance(1.2)
        assert arm.tool_pose.translation[:2] == pytest.approx([0.347, 0.04], abs=0.003)
        with pytest.raises(GoalFailed, match="workspace's edge"):
            arm.send_twist([0.1, 0, 0], duration=0.5).wait()


def test_a_tool_on_a_spring_is_kept_further_from_the_workspace():
    with Rig("fr3_osc", {"limits": {"workspace": {"min": [-1, -1, 0], "max": [1, 1, 0.62]}}}) as arm:
        arm.send_twist([0, 0, 0.1], duration=2)
        arm.advance(1.5)
        assert 0.6 < arm.tool_pose.translation[2] < 0.612


def test_a_push_straight_into_the_table_does_not_creep_along_it():
    with Rig("gen3") as arm:
        start, goal = arm.tool_pose.translation, arm.send_twist([0, 0, -0.2], duration=6)
        with pytest.raises(GoalFailed, match=r"0\.8\d+ m from where the twist would have taken it, .* hit table"):
            goal.wait()
        assert arm.tool_pose.translation[:2] == pytest.approx(start[:2], abs=0.005)


@pytest.mark.slow
def test_a_twist_waits_for_joints_that_a_spring_on_the_tool_leaves_behind():
    """Once the last joint is at its limit, the reference swings the elbow, which only a weak posture law follows."""
    with Rig("fr3_osc") as arm:
        arm.send_joint_goal([0.5, 0.14, 0, -2, 0.74, 0.86, 2.6]).wait()
        arm.send_twist([0, 0, 0], [0, 0, 0.8], frame="tool", duration=4)
        arm.advance(4.5)


def test_a_goal_into_the_table_is_refused_just_after_a_twist():
    with Rig("fr3") as arm:
        arm.send_pose_goal([0.5, 0, 0.06]).wait()
        arm.send_twist([0, 0, -0.05], duration=0.2).wait()
        with pytest.raises(InputError, match="mm into table"):
            arm.send_pose_goal([0.5, 0, -0.03])


def test_an_arm_of_five_joints_takes_a_twist():
    with Rig(DATA / "cases/position_goal_few_joints/arm.urdf") as arm:
        arm.send_pose_goal([0.22, 0.10, 0.18]).wait()
        arm.send_twist([0, -0.05, 0], duration=1).wait()
        assert arm.tool_pose.translation == pytest.approx([0.22, 0.05, 0.18], abs=0.003)
        goals = []
        for axis in np.eye(3):
            start, goal = arm.tool_pose, arm.send_twist([0, 0, 0], 0.3 * axis, duration=1)
            arm.run_until(lambda goal=goal: goal.status != "active")
            goals.append(goal.status)
            assert (goal.status == "reached") == (start.error_to(arm.tool_pose)[3:].dot(axis) > 0.08), goal
        assert "blocked" in goals


def test_a_twist_is_for_one_arm_in_the_axes_of_its_own_base(write):
    with Rig(two_fr3s(write)) as arm:
        with pytest.raises(InputError, match="is for one arm"):
            arm.send_twist([0.1, 0, 0])
        start = arm["right"].tool_pose
        arm["right"].send_twist([0.1, 0, 0], frame="base", duration=0.4).wait()
        assert start.error_to(arm["right"].tool_pose)[:3] == pytest.approx([0, -0.04, 0], abs=0.002)


def test_a_bad_twist_is_refused():
    with Rig("fr3") as arm:
        for arguments, cause in (
            (([0.1, 0],), "2 values, where 3"),
            (([math.nan, 0, 0],), "finite"),
            (([0, 0, 0], [0, 0, 0], "fr3_link3"), "must be 'tool', or fixed to the base"),
            (([0, 0, 0], [0, 0, 0], "", 11), "at most 10 s"),
            (([0, 0, 0], [0, 0, 0], "", 0), "above 0"),
            (([0, 0, 0], [0, 0, 0], "", math.nan), "above 0"),
        ):
            with pytest.raises(InputError, match=cause):
                arm.send_twist(*arguments)
