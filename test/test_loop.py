"""The loop alone, with the test as its clock and its arm."""

import math
import re
from itertools import pairwise

import numpy as np
import pytest
from support import FR3, MS, ROOT, SCRIPTED, Scripted, Stepper, at_rest, fr3_with_hand, make_loop

from superdex_ros.errors import InputError, Refused
from superdex_ros.loop import Action, JointGoal, PoseGoal, State
from superdex_ros.model.transform import from_rotation_vector, multiply
from superdex_ros.runtime.cadence import Cadence
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.state_merger import state_values


def goal(**positions):
    return JointGoal(tuple(positions), tuple(positions.values()))


def test_arrival_goal_update_and_control_are_separate():
    stepper = Stepper()
    stepper.loop.submit(0, goal(fr3_joint1=0.5))
    assert not any(stepper.step().reference_velocity.any() for _ in range(3))
    assert stepper.loop.update_goal(stepper.now, stepper.state).was_set
    assert (stepper.loop.motions.goals.position[0], stepper.loop.motions.reference.position[0]) == (0.5, 0)
    assert [record.pass_index for record in stepper.follow(3)] == [0, 1, 2]
    assert stepper.loop.motions.reference.position[0] > 0
    assert not stepper.loop.update_goal(stepper.now, stepper.state).was_set


@pytest.mark.parametrize(("goal_rate", "control_rate"), [(30, 500), (29.97, 333), (7, 1000), (499, 500), (250, 250)])
def test_cadence_does_not_drift_in_a_simulated_day(goal_rate, control_rate):
    goals, control = Cadence(goal_rate), Cadence(control_rate)
    start = control.ticks_in(86_400)
    assert control.time_ns(start) == 86_400 * 10**9
    taken = sum(goals.take(control.time_ns(start + tick)) for tick in range(control.ticks_in(100)))
    assert taken == round(100 * goal_rate)


def test_the_reference_obeys_its_limits_under_stepping_goals():
    stepper, random = Stepper("ur5e_position"), np.random.default_rng(0)
    robot, commands = stepper.loop.robot, []
    for _ in range(40):
        stepper.send(JointGoal(tuple(robot.joint_names), tuple(robot.home + random.choice([-0.2, 0.2, 1], 6))))
        commands += [record.command.position for record in stepper.follow(50)]
    commands += [record.command.position for record in stepper.follow(1000)]
    assert np.abs(np.diff(commands, axis=0)).max() <= 1.0 * 0.002 + 1e-12  # far under the 0.04 rad that a UR ignores
    assert np.abs(np.diff(commands, 2, axis=0)).max() <= 3.0 * 0.002**2 + 1e-12
    assert np.array_equal(commands[-1], stepper.loop.motions.goals.position)


@pytest.mark.parametrize("distance", [1e-7, 0.003, 0.3333, 2.6])
def test_the_reference_arrives_on_time_with_no_overshoot(distance):
    stepper = Stepper(reference={"tool_speed": math.inf})
    stepper.send(goal(fr3_joint1=distance))
    positions = np.array([record.reference_position[0] for record in stepper.follow(1700)])
    assert positions.max() <= distance + 1e-15
    least_time = 2 * math.sqrt(distance / 3) if distance < 1 / 3 else distance + 1 / 3
    jerk_time = stepper.loop.mode.limits.jerk_time
    assert np.argmax(positions > distance - 1e-12) * 0.002 == pytest.approx(least_time + jerk_time, abs=0.008)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (goal(fr3_joint9=0), "Did you mean"),
        (goal(fr3_joint1=math.nan), "finite"),
        (goal(fr3_joint1=0.1, fr3_joint4=0), "outside the limits of fr3_joint4"),
        (JointGoal(("fr3_joint1",) * 2, (0, 1)), "twice"),
        (JointGoal(("fr3_joint1",), ()), "1 names and 0 positions"),
        (JointGoal((), (0.0,) * 7), "0 names"),
        (PoseGoal((0.3, 0, 0.5), (0, 0, 0, 0)), "not a unit quaternion"),
        (PoseGoal((300, 0, 500)), "the arm reaches"),
        (PoseGoal((0.3, 0, 0.5), frame="fr3_link8"), "fixed to the base"),
        (PoseGoal((0.3, 0, math.inf)), "finite"),
        (Action((0.0,) * 7), "takes no actions"),
    ],
)
def test_a_bad_input_is_counted_and_changes_nothing(sent, cause):
    stepper = Stepper()
    assert cause in stepper.send(sent).refusal
    assert stepper.loop.inputs.refusals == 1
    assert not stepper.step().command.effort.any()


def test_a_flood_of_inputs_is_refused():
    loop = Stepper().loop
    assert [bool(loop.submit(0, goal(fr3_joint1=0)).refusal) for _ in range(101)].index(True) == 100


def test_q_and_minus_q_give_the_same_torque():
    efforts = []
    for sign in (1, -1):
        stepper = Stepper("fr3_osc")
        pose = stepper.loop.motions.goals.poses["arm"]
        stepper.send(PoseGoal(pose.p, tuple(sign * np.array(multiply(from_rotation_vector((0.1, 0, 0.2)), pose.q)))))
        efforts.append([stepper.step().command.effort for _ in range(80)])
    assert np.abs(efforts[0]).max() > 1
    np.testing.assert_allclose(efforts[0], efforts[1], atol=1e-9)


def test_from_179_to_minus_179_degrees_is_a_turn_of_two():
    stepper = Stepper("fr3_osc", dry_run=True)
    start = stepper.loop.motions.goals.poses["arm"]
    for degrees in (179, -179):
        stepper.send(PoseGoal(start.p, multiply(from_rotation_vector((0, 0, math.radians(degrees))), start.q)))
        poses = [stepper.step().reference_poses["arm"] for _ in range(2500)]
    assert sum(a.distance_to(b)[1] for a, b in pairwise(poses)) == pytest.approx(math.radians(2), abs=1e-3)


def test_a_goal_in_another_fixed_frame_is_converted():
    stepper = Stepper("ur5e")
    stepper.send(PoseGoal((0.3, 0.1, 0.4), (1.0, 0.0, 0.0, 0.0), "base"))  # turned half way round from base_link
    assert stepper.loop.motions.goals.poses["arm"].p == pytest.approx((-0.3, -0.1, 0.4))


def test_efforts_are_limited_in_size_and_rate(monkeypatch):
    monkeypatch.setattr(Scripted, "law", lambda *_: [1e6, -1e6, 1, 0, 0, 0, 50])
    stepper = Stepper(controllers=SCRIPTED, limits={"effort": {"fr3_joint[12]": 9, "fr3_joint7": 5}})
    efforts = np.array([stepper.step().command.effort for _ in range(60)])
    assert efforts[0].tolist() == [2, -2, 1, 0, 0, 0, 2]
    assert efforts[-1].tolist() == [9, -9, 1, 0, 0, 0, 5]


def scribble(_, tick):
    tick.dof_positions[0] = 1


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (lambda *_: [0, math.nan, 0, 0, 0, 0, 0], "'arm' returned nan for fr3_joint2"),
        (lambda *_: [0] * 6, r"shape \(6,\) for 7 DOFs"),
        (lambda *_: 0.0, r"shape \(\)"),
        (lambda *_: None, "needs a position driver"),
        (lambda *_: 1 / 0, "raised ZeroDivisionError"),
        (lambda *_: exit(), "raised SystemExit"),
        (scribble, "read-only"),
    ],
)
def test_a_misbehaving_controller_latches_a_fault(monkeypatch, law, cause):
    monkeypatch.setattr(Scripted, "law", law)
    stepper = Stepper(controllers=SCRIPTED)
    assert stepper.step().command is None
    monkeypatch.setattr(Scripted, "law", lambda *_: [0] * 7)
    assert stepper.step().command is None
    with pytest.raises(Refused, match=cause):
        stepper.loop.activate(stepper.now)
    stepper.loop.clear_fault(stepper.now)
    stepper.loop.activate(stepper.now)
    assert stepper.step().command is not None


@pytest.mark.parametrize(
    ("row", "joint", "value", "cause"),
    [
        (0, 2, math.nan, "position of fr3_joint3 is nan"),
        (1, 0, math.inf, "velocity of fr3_joint1 is inf"),
        (0, 3, -0.1, "outside the limits of fr3_joint4"),
        (1, 1, -2.7, "velocity of fr3_joint2 is 2.7 rad/s"),
        (0, 0, 0.5, "fr3_joint1 is 0.5 rad from its reference"),
    ],
)
def test_a_bad_state_is_a_fault_before_any_command(row, joint, value, cause):
    stepper = Stepper()
    stepper.step()
    (stepper.position, stepper.velocity)[row][joint] = value
    assert stepper.step().command is None
    assert cause in stepper.loop.fault.reason


def test_a_tracking_error_has_to_last():
    stepper = Stepper(controllers={"arm": {"params": {"kp": 10}}})  # too soft to strain
    stepper.step()
    for error, steps in ((0.25, 49), (0, 1), (0.25, 50)):
        stepper.position[6] = stepper.loop.motions.goals.position[6] + error
        assert all(stepper.step().command for _ in range(steps))
    assert stepper.step().command is None
    assert stepper.loop.fault.kind == "tracking"


def test_an_arm_that_strains_is_allowed_less_error():
    stepper = Stepper()
    stepper.step()
    stepper.position[0] = 0.12
    assert not all(stepper.step().command for _ in range(60))
    assert stepper.loop.fault.kind == "tracking"


def test_the_workspace_bounds_goals_and_the_arm():
    stepper = Stepper(limits={"workspace": {"min": [0.2, -0.02, 0.3], "max": [0.6, 0.02, 0.8]}})
    assert "outside the workspace" in stepper.send(PoseGoal((0.3, 0.1, 0.5), (1, 0, 0, 0))).refusal
    stepper.send(goal(fr3_joint1=0.5))
    assert (stepper.loop.inputs.refusals, stepper.loop.motions.goals.position[0]) == (2, 0)
    assert stepper.step().command
    stepper.position[0] = 0.1
    assert stepper.step().command is None
    assert "the tool is at" in stepper.loop.fault.reason


def test_activation_is_bumpless_and_drops_old_goals():
    stepper = Stepper()
    stepper.send(goal(fr3_joint1=1))
    stepper.follow(100)
    stepper.loop.submit(stepper.now, goal(fr3_joint2=1))
    stepper.loop.stop(stepper.now)
    assert "not active" in stepper.loop.submit(stepper.now, goal(fr3_joint3=1)).refusal
    stepper.position, stepper.now = stepper.position + 0.3, stepper.now + 10**9  # moved by hand
    stepper.loop.activate(stepper.now)
    stepper.loop.update_goal(stepper.now, stepper.state)
    for record in (stepper.step() for _ in range(20)):
        assert np.array_equal(record.reference_position, stepper.position)
        assert not record.command.effort.any()


def test_gains_change_together_or_not_at_all():
    loop = make_loop("fr3_osc")
    before = loop.assembly.gains()
    for bad in ({"kd": -1}, {"kdd": 1}, {"kd": "high"}, {"max_effort": 0}):
        with pytest.raises(InputError, match=r"gains\.posture"):
            loop.set_params(0, {"arm": {"kp_p": 1000}, "posture": bad})
        assert loop.assembly.gains() == before
    loop.set_params(0, {"arm": {"kp_p": 1000}, "posture": {"kd": 3}})
    assert (loop.assembly.gains()["arm"]["kp_p"], loop.assembly.gains()["posture"]["kd"]) == (1000, 3)


def test_a_controller_of_another_tool_frame_is_refused():
    with pytest.raises(InputError, match="ee_link_from_ee"):
        make_loop("fr3_osc", tool={"offset": {"translation": [0, 0, 0.1]}})


def test_joints_are_matched_by_name_in_any_order():
    commands = []
    for shuffle in (False, True):
        runtime, random = Runtime(make_loop(prefix="left_")), np.random.default_rng(0)
        runtime.loop.activate(0)
        names = np.array([f"left_{name}" for name in FR3] + ["right_fr3_joint1"])
        for step in range(200):
            order = random.permutation(8) if shuffle else np.arange(8)
            position, velocity = (
                np.append(runtime.loop.robot.home + 1e-4 * step * np.arange(7) / 7, 9),
                np.arange(8) / 200,
            )
            runtime.receive_state(
                step * MS, step + 1, tuple(names[order]), state_values(names, position[order], velocity[order])
            )
            (message,) = runtime.control_step(step * MS)
        commands.append(message.points)
    assert np.array_equal(*commands)


def test_each_joint_goes_stale_by_itself(write):
    runtime = Runtime(make_loop(**fr3_with_hand(write), state={"timeout": {"*": 0.05, "finger": 0.2}}))
    runtime.loop.activate(0)
    runtime.receive_state(0, 1, ("finger", "other_finger"), at_rest([0.01, np.nan]))
    for step in range(300):
        runtime.receive_state(step * MS, step + 1, tuple(FR3), at_rest(runtime.loop.robot.home[:7]))
        runtime.control_step(step * MS)
    assert runtime.latest.now_ns == 200 * MS
    assert runtime.loop.fault.reason.startswith("the state of finger is 207 ms old")
    assert runtime.latest.position[7:].tolist() == [0.01, 0.01]


@pytest.mark.parametrize(
    ("stamps", "fault"),
    [((5, 5), "stale"), ((5 * 10**9, 1), "state"), ((2 * 10**18, 2 * 10**18 - 10**10), None), ((0, 0), None)],
)
def test_stamps_that_repeat_or_jump_back(stamps, fault):
    """A simulator's reset stops the loop. A robot's wall clock being set back does not."""
    runtime = Runtime(make_loop())
    runtime.loop.activate(0)
    for step in range(250):
        stamp = stamps[step > 0] + step * (stamps[0] != stamps[1])
        runtime.receive_state(step * MS, stamp, tuple(FR3), at_rest(runtime.loop.robot.home))
        runtime.control_step(step * MS)
    assert (runtime.loop.fault and runtime.loop.fault.kind) == fault


def test_a_state_with_a_repeated_name_or_short_arrays_is_dropped():
    runtime = Runtime(make_loop())
    assert not runtime.receive_state(0, 1, (*FR3, FR3[0]), np.zeros(24))
    assert "twice" in runtime.state_log.problem
    with pytest.raises(InputError, match="7 names, 6 positions"):
        state_values(FR3, [0] * 6, [])


def test_a_dry_run_computes_and_sends_nothing():
    runtime = Runtime(make_loop(dry_run=True))
    runtime.loop.activate(0)
    runtime.loop.submit(0, goal(fr3_joint1=1))
    for step in range(500):
        runtime.receive_state(2 * step * MS, step + 1, tuple(FR3), at_rest(runtime.loop.robot.home))
        runtime.goal_step(2 * step * MS)
        assert runtime.control_step(2 * step * MS) == [None]
    assert runtime.latest.command.effort[0] > 30
    assert runtime.loop.fault is None


def test_a_stale_wrench_is_a_fault():
    loop = make_loop(sensors={"wrist": {"type": "WRIST_WRENCH", "link": "fr3_link8", "topic": "wrench"}})
    loop.activate(0)
    loop.step(260 * MS, State(State.of(loop.robot.home, np.zeros(7), 0).motion, 0, 7, np.zeros((1, 6))))
    assert "state of wrist is 260 ms old" in loop.fault.reason


def test_a_tool_that_starts_outside_the_workspace_may_only_come_back():
    stepper = Stepper(limits={"workspace": {"min": [0.2, -0.02, 0.3], "max": [0.6, 0.02, 0.8]}})
    stepper.position[0] = 0.1
    assert stepper.step().command
    stepper.position[0] = 0.14
    assert stepper.step().command is None
    assert "the tool is at" in stepper.loop.fault.reason


def test_a_pose_goal_whose_orientation_was_left_out_does_not_flip_the_tool():
    stepper = Stepper()
    stepper.send(PoseGoal((0.4, 0.0, 0.4), (0.0, 0.0, 0.0, 1.0)))
    assert not stepper.loop.motions.goals.pose_leads
    assert "would turn the tool by 180 degrees" in stepper.loop.inputs.last_refusal
    stepper.send(PoseGoal((0.4, 0.0, 0.4), (0.0, 0.0, 0.0, -1.0)))
    assert stepper.loop.motions.goals.pose_leads


@pytest.mark.parametrize("goal", [JointGoal(("fr3_joint1",), (0.5,)), PoseGoal((0.4, 0.0, 0.4), (1.0, 0.0, 0.0, 0.0))])
def test_a_goal_that_no_controller_would_follow_is_refused(goal):
    assert "would do nothing" in Stepper(controllers={"arm": {"type": "JOINT_TORQUE"}}).send(goal).refusal


def test_a_components_exception_names_its_line():
    stepper = Stepper(controllers={"arm": {"type": "support:Flaky"}})
    stepper.follow(260)
    line = int(re.search(r"luck \(support\.py:(\d+)\)$", stepper.loop.fault.reason)[1])
    assert "raise ValueError" in (ROOT / "test/support.py").read_text().splitlines()[line - 1]


def test_a_joint_that_moves_the_tool_must_be_reported_even_if_it_is_not_driven():
    drivers = {"superdex_arm": {"joints": FR3[1:], "p": 100, "d": 10}}
    runtime = Runtime(
        make_loop(drivers=drivers, controllers={"arm": {"params": {"kp": 100, "kd": 10}}}, home=None, armature=0.1)
    )
    runtime.loop.activate(0)
    runtime.receive_state(0, 1, tuple(FR3[1:]), at_rest(runtime.loop.robot.home[1:]))
    assert runtime.control_step(0) == [None]
    assert runtime.loop.fault.reason == "no state has arrived for fr3_joint1"
