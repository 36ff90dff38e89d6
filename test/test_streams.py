"""Streams of goals and actions, in closed loop. benchmarks/following.py has the figures for more paths."""

import json

import numpy as np
import pytest
from streams import ACTIONS, PATHS, circle, stream
from support import FR3, NO_FEEDFORWARD, Stepper

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.loop import JointGoal
from superdex_ros.model.transform import moved
from superdex_ros.trace.replay import replay_trace


def times(seconds, rate=30):
    return np.arange(round(seconds * rate) + 1) / rate


def accelerations(run):
    """Of the tool in m/s^2, once it has caught up and until the stream ends."""
    rows = (run.times > 2) & (run.times < run.last_time)
    return np.linalg.norm(np.diff(run.offsets[rows][::5], 2, axis=0), axis=1) / 0.01**2


@pytest.mark.parametrize(
    ("profile", "rate", "path", "most_lag"),
    [
        ("fr3", 30, "10 cm circle", 0.05),
        ("fr3", 30, "wave at 1 Hz", 0.05),
        ("fr3", 100, "fast circle", 0.025),
        ("ur5e", 30, "upright circle", 0.05),
        ("ur5e_position", 30, "figure of eight", 0.07),
        ("gen3", 30, "5 cm circle", 0.07),
    ],
)
def test_a_stream_is_followed_closely_and_a_dead_stop_is_hardly_passed(profile, rate, path, most_lag):
    with Rig(profile) as arm:
        run = stream(arm, PATHS[path], times(3.6, rate))
    assert run.lag <= most_lag
    assert run.error(run.lag) < 0.002
    assert run.overshoot <= 0.01
    assert run.offsets[-1] == pytest.approx(run.path(np.array([3.6]))[0], abs=0.003)
    assert run.speeds.max() <= 1.05 * 0.4


@pytest.mark.parametrize("kind", ["joints", *ACTIONS])
@pytest.mark.slow
def test_joint_goals_and_actions_are_followed_as_closely_out_of_step_with_the_goal_timer(kind):
    with Rig("fr3", {"actions": {"parts": {"arm": ACTIONS[kind]}}} if kind in ACTIONS else {}) as arm:
        arm.advance(0.016)
        run = stream(arm, circle(0.1), times(3.6), kind)
    assert (run.lag <= 0.05, run.error(run.lag) < 0.002, run.overshoot <= 0.01) == (True, True, True)


def test_a_sender_that_goes_on_repeating_its_last_goal_has_stopped(superdex_rig):
    arm, path = superdex_rig("fr3"), circle(0.1)
    run = stream(arm, lambda seconds: path(np.minimum(seconds, 2.5)), times(3.5))
    run.last_time = 2.5
    assert 0.002 < run.overshoot <= 0.01
    assert arm.trace.statuses[-1]["status"] == "reached"
    assert replay_trace(arm.trace).is_identical


@pytest.mark.parametrize("trouble", ["jitter", "bunches", "losses", "noise", "repeats"])
@pytest.mark.slow
def test_an_irregular_stream_is_smoothed(trouble):
    """The path's own acceleration is 1 m/s^2. Ramping from each goal to the next would give over 10."""
    random, sent, clean = np.random.default_rng(1), times(5), circle(0.1)
    arrivals, path = sent, clean
    if trouble == "jitter":
        arrivals = np.maximum.accumulate(sent + random.uniform(0, 0.02, len(sent)))
    elif trouble == "bunches":
        arrivals = np.ceil(np.arange(len(sent)) / 3) / 10
    elif trouble == "losses":
        arrivals = sent = sent[np.arange(len(sent)) % 11 != 7]
    elif trouble == "repeats":  # a source of 30 Hz that is published at 100 Hz
        arrivals = times(5, 100)
        sent = np.floor(arrivals * 30) / 30
    else:

        def path(seconds):
            return clean(seconds) + random.normal(0, 0.0005, (len(seconds), 3))

    with Rig("fr3") as arm:
        run = stream(arm, path, sent, arrivals=arrivals)
    run.path = clean
    assert accelerations(run).max() < 3
    assert (run.lag < 0.15, run.error(run.lag) < 0.003) == (True, True)


@pytest.mark.parametrize(
    "path",
    [circle(0.1, frequency=2), lambda seconds: circle(0.05)(seconds) + np.outer(seconds > 1, [0, 0.09, 0])],
    ids=["too fast", "jump"],
)
@pytest.mark.parametrize("overrides", [{}, NO_FEEDFORWARD], ids=["feedforward", "feedback"])
@pytest.mark.slow
def test_a_stream_that_is_too_fast_or_jumps_is_limited(path, overrides):
    with Rig("fr3", overrides) as arm:
        run = stream(arm, path, times(2.5))
        assert abs(np.diff(run.references, axis=0)).max() / 0.002 <= 2 + 1e-9
    assert 0.25 < run.speeds.max() <= 1.05 * 0.4


def test_a_jump_is_not_taken_for_a_velocity():
    def path(seconds):
        return np.outer(seconds, [0.02, 0, 0]) + np.outer(seconds > 1, [0, 0.04, 0])

    with Rig("ur5e_position") as arm:
        run = stream(arm, path, times(2))
    assert run.offsets[:, 1].max() == pytest.approx(0.04, abs=0.001)
    assert abs(np.diff(run.references, 2, axis=0)).max() / 0.002**2 < 5


def test_a_step_in_a_republished_goal_is_a_plain_move():
    with Rig("fr3") as arm:
        run = stream(arm, lambda seconds: np.outer(seconds > 0.3, [0.05, 0, 0]), times(1))
    assert run.offsets[:, 0].max() == pytest.approx(0.05, abs=0.001)
    assert run.speeds.max() < 0.2


def test_the_limits_that_a_config_sets_hold_for_streams_too():
    reference = {"velocity": 0.5, "acceleration": 2, "linear_velocity": 0.15}
    with Rig("ur5e_position", {"reference": reference}) as arm:
        run = stream(arm, circle(0.1), times(2))
    speed, acceleration = (abs(np.diff(run.references, order, axis=0)).max() / 0.002**order for order in (1, 2))
    assert (speed <= 0.5 + 1e-9, acceleration <= 2 + 1e-6) == (True, True)
    assert 0.13 < run.speeds.max() <= 0.153


def test_a_fast_stream_does_not_take_a_servo_to_its_tracking_limit(superdex_rig):
    arm = superdex_rig("ur5e_position")
    for step in range(45):
        arm.send_joint_goal(wrist_3_joint=0.08 * step)
        arm.advance(1 / 30)
    assert 1.2 < arm.velocity["wrist_3_joint"] < 1.3
    assert "tracking" not in [problem.layer for problem in arm.explain().problems]


def test_the_orientation_is_followed_whichever_quaternion_is_sent(superdex_rig):
    arm = superdex_rig("fr3")
    start = arm.tool_pose
    for step in range(90):
        pose = moved(start, (0, 0, 0), tuple(0.3 * np.sin(step / 10) * np.array([0.5, 0.5, 1])))
        arm.send_pose_goal(pose.translation, pose.rotation * (-1) ** step)
        arm.advance(0.034)
    (report,) = arm.explain().streams
    assert (report.lag <= 0.05, report.angle_without_lag < 0.01, report.error < 0.002) == (True, True, True)


@pytest.mark.parametrize("profile", ["fr3", "ur5e_position"])
@pytest.mark.slow
def test_a_stream_that_leaves_the_reach_is_met_again_on_its_way_back(profile):
    with Rig(profile) as arm:
        start, out = arm.tool_pose, 0.5 if profile == "fr3" else 0.38
        for seconds in times(6):
            goal = arm.send_pose_goal(start.translation + np.array([out * np.sin(seconds * np.pi / 6), 0, 0]))
            arm.advance(1 / 30)
            assert arm.tool_pose.distance_to(start)[1] < 0.15
        goal.wait(timeout=1)


def test_the_controllers_are_given_the_streams_velocity_before_any_goal_step():
    stepper = Stepper()
    for step in range(60):
        stepper.loop.submit(stepper.now, JointGoal((FR3[0],), (0.005 * step,)), stepper.state)
        if step < 2:
            stepper.loop.update_goal(stepper.now, stepper.state)
        record = stepper.follow(5)[-1]
    assert record.reference_velocity[0] == pytest.approx(0.5, abs=0.02)
    assert stepper.loop.goal_steps == 2


def test_explain_gives_a_streams_lag_and_error_and_finds_nothing_wrong(superdex_rig, cli, tmp_path):
    arm = superdex_rig("fr3")
    run = stream(arm, circle(0.1), times(4.5, 50))
    assert "Stream: the tool followed 226 goals at 50 Hz" in str(arm.explain())
    status, output, _ = cli("explain", "--json", arm.trace_path)
    result = json.loads(output)
    assert (status, result["streams"][0]["lag"]) == (0, pytest.approx(run.lag, abs=0.002))
    assert result["streams"][0]["error"] == pytest.approx(run.error(), rel=0.1)
    assert result["streams"][0]["error_without_lag"] < 0.002
    assert result["measured"]["goal"]["mean"] == pytest.approx(1e3 / 30, rel=0.01)


def test_feedforward_is_refused_for_a_controller_that_does_not_follow_the_reference():
    with pytest.raises(InputError, match=r"controllers\.arm\.feedforward: this is only for"):
        Rig("fr3", {"controllers": {"arm": {"type": "support:Steady", "feedforward": True}}})


def test_a_law_that_replaces_the_profiles_gets_no_feedforward():
    stepper = Stepper(controllers={"arm": {"type": "JOINT_POSITION", "params": {"kp": 100}}})
    stepper.send(JointGoal((FR3[0],), (1.0,)))
    record = stepper.follow(50)[-1]
    assert np.array_equal(record.actuated, record.outputs.by_controller["arm"])
