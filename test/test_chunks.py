import numpy as np
import pytest
from chunks import JOINTS, RATE, stream_late_chunks, swing
from support import FR3

from superdex_ros import GoalFailed
from superdex_ros.errors import InputError
from superdex_ros.motion.chunk import Chunk
from superdex_ros.trace.replay import replay_trace

WITH_GRIPPER = {"parts": JOINTS["parts"] | {"hand": {"type": "gripper"}}}


def on_joint_1(values, width=7):
    return np.outer(values, np.eye(width)[0])


def ramp(rows, speed=0.3, width=7):
    return on_joint_1(speed * np.arange(rows) / RATE, width)


def rows_applied(arm):
    goals = arm.trace.goals
    return goals[np.isfinite(goals["row_age"][:, 0])]


@pytest.mark.parametrize("profile", ["fr3", "ur5e_position"])
def test_late_chunks_are_followed_with_no_pause_or_jump_and_end_at_rest(superdex_rig, profile):
    arm = superdex_rig(profile, actions=JOINTS)
    home, path = arm.plant.position, swing(len(arm.joint_names))
    stream_late_chunks(arm, path, 2.5).wait()
    trace = arm.trace
    during = (trace.time > 0.8) & (trace.time < 2.9)
    errors = trace.position[during] - home - path(trace.time[during])
    assert np.sqrt((errors**2).mean(axis=0)).max() < 0.003
    wanted = (path(trace.time + 0.001) - path(trace.time - 0.001)) / 0.002
    assert abs(trace.velocity - wanted)[during].max() < 0.04
    accelerations = abs(np.gradient(trace.steps["reference_velocity"], 0.002, axis=0))
    assert accelerations[during].max() < 0.6  # the path's own is 0.5
    assert accelerations.max() < 8
    assert arm.plant.position == pytest.approx(home + path(np.array([2.4 + 19 / RATE]))[0], abs=0.003)
    assert arm.at_rest()
    assert not arm.explain().problems


def test_chunks_of_poses_are_followed(superdex_rig):
    arm = superdex_rig("fr3", actions={"parts": {"arm": {"type": "pose", "rotation": False}}})
    start = arm.tool_pose

    def path(times):
        return start.translation + np.outer(0.08 * (1 - np.cos(2 * times)), [1, 0.5, -1])

    stream_late_chunks(arm, path, 1.5)
    assert arm.tool_pose.translation == pytest.approx(path(np.array([arm.time]))[0], abs=0.002)
    assert arm.tool_pose.distance_to(start)[1] < 0.01


def test_past_rows_are_dropped_and_the_trace_has_each_rows_age_and_replays(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    arm.advance(0.31)
    arm.send_actions(ramp(10, 0.03), start=0.1).wait()
    rows = rows_applied(arm)
    assert rows["slice_arm"][:, 0] == pytest.approx([0.006, 0.007, 0.008, 0.009])
    assert rows["row_age"][:, 0] == pytest.approx([0.21, 7 / RATE, 8 / RATE, 9 / RATE], abs=0.0011)
    assert replay_trace(arm.trace).is_identical


def test_a_new_chunk_replaces_only_the_future_and_a_mismatch_makes_no_jump(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    first = arm.send_actions(ramp(60))
    arm.advance(0.2)
    arm.send_actions(on_joint_1([0.4] * 5), start=15 / RATE).wait()
    assert first.status == "replaced"
    assert rows_applied(arm)["slice_arm"][:, 0] == pytest.approx([*ramp(15)[:, 0], *[0.4] * 5])
    steps = arm.trace.steps
    assert abs(np.diff(steps["reference_velocity"][:, 0])).max() / 0.002 < 15.01
    assert steps["reference_position"][:, 0].max() < 0.405


def test_a_path_that_stops_dead_is_not_overrun(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    times = np.arange(40) / RATE
    arm.send_actions(np.outer(np.minimum(1.2 * times**2, 0.8), np.eye(7)[6])).wait()
    assert arm.trace.steps["reference_position"][:, 6].max() - arm.loop.robot.home[6] < 0.81


def test_rows_that_run_out_at_speed_end_gently_at_the_last(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    arm.send_actions(np.outer((np.arange(31) / RATE) ** 2 / 2, np.eye(7)[6])).wait()  # 1 rad/s at the end
    steps = arm.trace.steps
    assert abs(np.diff(steps["reference_velocity"][:, 6])).max() / 0.002 < 12
    assert steps["reference_position"][:, 6].max() - arm.loop.robot.home[6] < 0.502


def test_a_gripper_is_never_blended(superdex_rig):
    arm = superdex_rig("fr3_hand", actions=WITH_GRIPPER)
    rows = ramp(30, width=8)
    rows[:, 7] = np.where(np.arange(30) < 10, -1, 1)
    arm.send_actions(rows).wait()
    goals = rows_applied(arm)["goal_position"][:, 7]
    assert goals.tolist() == [0.04] * 10 + [0.0] * 20


@pytest.mark.parametrize("interpolation", ["limited", "hold"])
def test_velocities_end_with_their_rows(superdex_rig, interpolation):
    parts = {"arm": {"type": "joint_velocity"}}
    arm = superdex_rig("fr3", actions={"parts": parts, "interpolation": interpolation, "timeout": 2})
    arm.send_actions(on_joint_1([0.2] * 15)).wait()
    assert arm.position["fr3_joint1"] == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize(("gap", "lateness"), [(1, 0.4), (1.6, None), (1.2, 2.3), (2.6, 0)])
def test_each_period_gets_one_delta_however_often_chunks_come(superdex_rig, gap, lateness):
    parts = {"arm": {"type": "relative_joint_position", "anchor": "goal", "scale": 0.01}}
    arm = superdex_rig("fr3", actions={"parts": parts})
    for count in range(1, 11):
        arm.send_actions(on_joint_1([1] * 8), None if lateness is None else arm.time - lateness / RATE)
        arm.advance(count * gap / RATE - arm.time)
    assert len(rows_applied(arm)) == pytest.approx(10 * gap, abs=1)
    assert arm.loop.motions.goals.position[0] == pytest.approx(0.01 * len(rows_applied(arm)))


def test_a_chunk_that_a_newer_one_has_overtaken_does_nothing(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    arm.advance(0.3)
    newer = arm.send_actions(ramp(15), start=0.25)
    arm.advance(0.05)
    older = arm.send_actions(-ramp(30), start=0.1)
    newer.wait()
    assert (older.status, arm.position["fr3_joint1"]) == ("replaced", pytest.approx(0.14, abs=0.003))


def test_a_switch_to_hand_guiding_cancels_a_chunk(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    chunk = arm.send_actions(ramp(30, speed=0.05))
    arm.advance(0.1)
    arm.set_mode("guide")
    arm.advance(0.1)
    assert chunk.status == "cancelled"


@pytest.mark.parametrize("ending", ["cancel", "empty chunk", "goal", "stop"])
def test_no_row_is_applied_after_a_chunk_has_been_ended(superdex_rig, ending):
    arm = superdex_rig("fr3", actions=JOINTS)
    chunk = arm.send_actions(ramp(90))
    arm.advance(0.5)
    if ending == "stop":
        arm.stop()
        arm.recover()
    elif ending == "goal":
        arm.send_joint_goal(fr3_joint1=0.16)
    elif ending == "cancel":
        chunk.cancel()
    else:
        arm.link.send(Chunk(()))
    arm.advance(0.8)
    assert chunk.status == {"cancel": "cancelled", "stop": "faulted"}.get(ending, "replaced")
    assert arm.at_rest()
    assert arm.position["fr3_joint1"] < 0.19
    assert replay_trace(arm.trace).is_identical


@pytest.mark.parametrize("count", [1, 30])
def test_an_arm_on_effort_actions_is_not_left_limp_by_a_cancellation(superdex_rig, count):
    controllers, parts = {"arm": {"type": "JOINT_TORQUE"}}, {"arm": {"type": "joint_effort"}}
    arm = superdex_rig("fr3", controllers=controllers, actions={"parts": parts})
    goal = arm.send_actions(on_joint_1([3] * count))
    arm.advance(0.05)
    goal.cancel()
    assert (goal.status, arm.run_until_fault(0.2)) == ("cancelled", "no effort action has come for 100 ms")


def test_rows_at_the_control_rate_are_followed(superdex_rig):
    arm, path = superdex_rig("fr3", rates={"goal": 500}, actions=JOINTS), swing(7)
    home = arm.plant.position
    arm.send_actions(path(np.arange(500) / 500)).wait()
    trace = arm.trace
    assert abs(trace.position - home - path(trace.time))[trace.time < 0.9].max() < 0.003


def test_a_chunk_from_before_a_fault_or_a_reset_is_refused(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    arm.advance(1.2)
    observed = arm.time
    arm.stop()
    arm.advance(0.2)
    arm.recover()
    with pytest.raises(InputError, match="from before the loop started again"):
        arm.send_actions(ramp(30), observed)
    arm.send_actions(ramp(2), arm.time).wait()
    arm.reset()
    with pytest.raises(InputError, match="from after the last reset"):
        arm.send_actions(ramp(30), observed)
    assert "came too late" in str(arm.explain())


def test_a_row_that_a_guard_refuses_ends_the_chunk(superdex_rig):
    box = {"min": [-1, -0.05, 0], "max": [1, 0.05, 1]}
    arm = superdex_rig("fr3", actions=JOINTS, limits={"workspace": box})
    with pytest.raises(InputError, match=r"row 18: .* outside the workspace"):
        arm.send_actions(ramp(40)).wait()
    arm.advance(0.5)
    assert arm.at_rest()


def test_a_chunk_into_the_table_stops_short_with_no_fault(superdex_rig):
    arm = superdex_rig("fr3", actions={"parts": {"arm": {"type": "pose", "rotation": False}}})
    arm.send_pose_goal([0.5, 0, 0.1]).wait()
    with pytest.raises(GoalFailed, match=r"blocked.*table"):
        arm.send_actions(np.linspace([0.5, 0, 0.1], [0.5, 0, -0.2], 30)).wait()
    arm.advance(1.2)
    assert "would hit table" in str(arm.explain())


def test_another_senders_chunk_is_refused_while_one_runs(superdex_rig):
    arm = superdex_rig("fr3", actions=JOINTS)
    arm.send_actions(ramp(30))
    arm.advance(0.1)
    assert "'script' has a chunk running" in arm.session.pace.submit(Chunk(()), sender="other").refusal


@pytest.mark.parametrize(
    ("rows", "start", "cause"),
    [
        (np.zeros(7), None, r"shape \(7,\)"),
        ([], None, "1 to 500 rows"),
        (np.zeros((501, 7)), None, "1 to 500 rows"),
        ([[0] * 7, [0] * 6], None, "rows of one length"),
        (np.zeros((3, 6)), None, "row 1: the action has 6 values, where 7"),
        (on_joint_1([0, np.nan]), None, "row 2: value 1 of the action is nan"),
        (np.zeros((310, 7)), None, "the limit is 10 s"),
        (np.zeros((3, 7)), -1, "all rows of the chunk are past"),
        (np.zeros((3, 7)), 1.5, "would start in 1.4 s"),
        (np.zeros((3, 7)), 1.8e9, "on the arm's clock"),
        (np.zeros((3, 7)), np.nan, "on the arm's clock"),
        (np.zeros((3, 7)), "soon", "must be numbers"),
    ],
)
def test_a_bad_chunk_is_refused_and_the_one_before_goes_on(superdex_rig, rows, start, cause):
    arm = superdex_rig("fr3", actions=JOINTS, modes={"impedance": None, "guide": None})
    earlier = arm.send_actions(ramp(6))
    arm.advance(0.1)
    with pytest.raises(InputError, match=cause):
        arm.send_actions(rows, start)
    earlier.wait()
    assert arm.position[FR3[0]] == pytest.approx(0.05, abs=0.003)
