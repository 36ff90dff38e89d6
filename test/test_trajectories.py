"""Timed trajectories in closed loop, and their refusals."""

import math

import numpy as np
import pytest
from streams import play, swing
from support import FR3, Stepper, fr3_with_hand

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.loop import Trajectory
from superdex_ros.motion.following.spline import Spline, natural_velocities
from superdex_ros.trace.replay import replay_trace


@pytest.mark.parametrize("profile", ["fr3", "ur5e", "ur5e_position", "gen3"])
def test_a_trajectory_is_followed_within_5_mrad_and_ends_on_time(profile):
    with Rig(profile) as arm:
        error, late = play(arm, *swing(arm))
    assert error <= 0.005
    assert 0 <= late <= 0.06


def test_a_few_points_for_one_joint_are_passed_on_time_with_no_swing_beyond_them(superdex_rig):
    arm = superdex_rig("fr3")
    home, goal = arm.plant.position, arm.send_trajectory([1, 1.5, 2, 3], [0.3, 0.5, 0.5, -0.1], "fr3_joint1")
    goal.wait()
    trace = arm.trace
    first = trace.position[:, 0]
    assert np.interp([1, 1.5, 1.75, 3], trace.time, first) == pytest.approx([0.3, 0.5, 0.5, -0.1], abs=0.004)
    assert (first.max() < 0.503, abs(trace.position - home)[:, 1:].max() < 0.004) == (True, True)
    assert (replay_trace(trace).is_identical, arm.explain().problems) == (True, [])


def test_a_spline_has_the_velocities_and_accelerations_that_it_is_given():
    times, rows = np.array([0.0, 1.0, 3.0]), np.random.default_rng(0).normal(size=(3, 3, 2))
    for accelerations in (rows[2], None):
        spline = Spline(times, rows[0], rows[1], accelerations)
        before, at, after = (spline.at(1 + offset) for offset in (-1e-4, 0, 1e-4))
        assert (at, (after - before) / 2e-4) == (pytest.approx(rows[0, 1]), pytest.approx(rows[1, 1], abs=1e-3))
        assert accelerations is None or (after - 2 * at + before) / 1e-8 == pytest.approx(rows[2, 1], abs=0.01)
        assert spline.at_each(np.array([-1, 0.4, 9])) == pytest.approx(
            np.array([rows[0, 0], spline.at(0.4), rows[0, 2]])
        )
    assert natural_velocities(times, np.array([[0.0], [1.0], [0.5]])).tolist() == [[0], [0], [0]]


def test_a_trajectory_that_breaks_a_limit_or_collides_is_refused_with_the_time_and_the_joint():
    with Rig("fr3", {"limits": {"workspace": {"min": [-1, -0.3, -1], "max": [1, 1, 2]}}}) as arm:
        goal, sharp = arm.send_joint_goal(fr3_joint7=0), np.linspace(0, 1, 101)
        for times, positions, joints, cause in (
            ([30], [3.1], "fr3_joint7", r"at 2\d\.\d\d s .* fr3_joint7 leaves its limits"),
            ([30], [-0.152], "fr3_joint4", r"at 2\d\.\d\d s .* fr3_joint4 leaves its limits"),
            ([1], [2.6], "fr3_joint7", r"at 0\.2\d s .* velocity of fr3_joint7 passes 2 rad/s"),
            (sharp, 0.7854 + 1.5 * sharp, "fr3_joint7", r"at 0\.0\d s .* acceleration of fr3_joint7 passes 15"),
            (sharp, 0.7854 + 0.6 * sharp**2, "fr3_joint7", r"at 1\.0\d s .* acceleration of fr3_joint7 passes 15"),
            ([1], [1.2], "fr3_joint1", r"at 0\.\d\d s .* the tool passes 0\.4 m/s, most of it by fr3_joint1"),
            ([9], [[1.5, -1.5]], FR3[1:4:2], r"at \d\.\d\d s .* fr3_link\d would hit table"),
            ([4, 8], [-1.57, 0], "fr3_joint1", r"at 3\.\d\d s .* outside the workspace"),
            ([0, 1], [0.2, 0.3], "fr3_joint1", r"puts fr3_joint1 0\.2 from where it is"),
        ):
            with pytest.raises(InputError, match=cause):
                arm.send_trajectory(times, positions, joints)
        goal.wait()


def test_a_malformed_trajectory_is_refused():
    with Rig("fr3") as arm:
        for arguments, cause in (
            (([], []), "has no point"),
            ((range(2001), np.zeros(2001), FR3[:1]), "must have 1 to 2000"),
            (([1, 1], [0, 0], FR3[:1]), "point 2 is at 1 s"),
            (([-1], [0], FR3[:1]), "increase from 0"),
            (([math.nan], [0], FR3[:1]), "increase from 0"),
            (([1e30], [0], FR3[:1]), "the limit is 300 s"),
            (([1], [math.inf], FR3[:1]), "at 1 s, fr3_joint1 has inf"),
            (([1, 2], np.zeros((7, 2))), r"shape \(7, 2\), and need a row for each of the 2 times"),
            (([1, 2], [[0, 0], [0]], FR3[:2]), "must be numbers"),
            (([1], [0], ["fr3_joint9"]), "Did you mean"),
            (([1], [0, 0], FR3[:1] * 2), "twice"),
            (([1], [0.1], FR3[:1], [0.2]), "must end at rest, but fr3_joint1"),
        ):
            with pytest.raises(InputError, match=cause):
                arm.send_trajectory(*arguments)


def reference_of(stepper, seconds):
    return np.array([record.reference_position[0] for record in stepper.follow(round(seconds * 500))])


def test_the_start_may_be_in_the_future_or_the_past():
    def positions(start):
        stepper = Stepper()
        arrival = stepper.send(Trajectory(("fr3_joint1",), (0.0, 1.0, 2.0), ((0.0,), (0.3,), (0.6,)), start=start))
        return arrival.refusal or reference_of(stepper, 3.1)

    assert positions(1.0)[[490, 1000, 1520]] == pytest.approx([0, 0.3, 0.6], abs=0.002)
    late = positions(-0.6)
    assert (late[0], late[720]) == pytest.approx((0, 0.6), abs=0.002)
    assert "ended 0.5 s ago" in positions(-2.5)


def test_a_trajectory_takes_over_in_mid_motion_from_the_measured_position(superdex_rig):
    arm = superdex_rig("gen3")
    first = arm.send_trajectory([3], [1.2], "joint_1")
    arm.advance(1.5)
    arm.send_trajectory([0, 2], [arm.position["joint_1"], 0], "joint_1").wait()
    assert (first.status, arm.time) == ("replaced", pytest.approx(3.5, abs=0.1))
    assert abs(np.diff(arm.trace.steps["command_position"][:, 0], 2)).max() / 0.002**2 <= 15 + 1e-6


def test_a_trajectory_that_replaces_another_ends_whatever_the_rounding():
    with Rig("ur5e_position") as arm:
        home = arm.plant.position
        arm.send_trajectory([2], [home + 0.25])
        arm.advance(1)
        arm.send_trajectory([2], [home]).wait(timeout=2.1)


def test_a_continuous_joint_starts_on_its_nearest_turn():
    with Rig("gen3") as arm:
        arm.send_trajectory([0, 1], [2 * math.pi, 2 * math.pi + 0.2], "joint_1").wait()
        assert arm.position["joint_1"] == pytest.approx(0.2, abs=0.005)


def test_a_goal_for_one_joint_does_not_send_the_others_to_the_end_of_a_trajectory():
    with Rig("fr3") as arm:
        arm.send_trajectory([4], [1.0], "fr3_joint1")
        arm.advance(1)
        arm.send_joint_goal(fr3_joint7=0.7).wait()
        assert arm.position["fr3_joint1"] < 0.25


@pytest.mark.parametrize("hindrance", ["stall", "slow mode"])
def test_a_trajectory_that_is_held_back_keeps_its_path_and_ends_late(superdex_rig, hindrance):
    arm = superdex_rig("fr3", modes={"slow": {"reference": {"velocity": 0.3}}})
    share = np.linspace(0, 1, 101)
    angle = np.pi * (3 * share**2 - 2 * share**3)
    goal = arm.send_trajectory(2 * share, 0.3 * np.column_stack([np.sin(angle), 1 - np.cos(angle)]), FR3[0:3:2])
    arm.advance(0.8)
    if hindrance == "stall":
        arm.inject("stalled_controller", duration=0.18)
    else:
        arm.set_mode("slow")
    goal.wait()
    first, third = arm.trace.position[:, [0, 2]].T
    assert abs(np.hypot(first, third - 0.3) - 0.3).max() < 0.012
    assert 2.12 < arm.time < 4


def test_an_arm_and_its_gripper_follow_one_trajectory(write):
    with Rig("fr3", fr3_with_hand(write)) as arm:
        arm.send_trajectory([1], [[0.03, 0.2]], ["finger", "fr3_joint1"])
        arm.advance(0.5)
        half = [(arm.loop.robot.home[7] + 0.03) / 2, 0.1]
        assert [arm.position[name] for name in ("finger", "fr3_joint1")] == pytest.approx(half, abs=0.003)
