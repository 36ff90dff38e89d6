"""The arm stops, soon and for good. Run with -s to see the figures."""

from functools import cache

import numpy as np
import pytest
from support import BARE_ARMS, FR3, NO_COLLISIONS, SCRIPTED, Scripted, Stepper, fr3_with_hand
from swings import furthest, random_pose, send, start_at, swings

from superdex_ros.loop import JointGoal
from superdex_ros.safety.driver_message import EFFORT, POSITION, VELOCITY, DriverMessage
from superdex_ros.testing import Rig

pytestmark = pytest.mark.slow

OWN_GRAVITY = {"gravity": "loop", "controllers": {"gravity": {"type": "GRAVITY_COMPENSATION", "add": True}}}
HOLD_ACTIONS = {"interpolation": "hold", "parts": {"arm": {"type": "joint_position", "scale": 0.5}}}
twenty_swings = cache(lambda profile: swings(profile, 20))


def kill(arm):
    arm.inject("stalled_controller")


def stop(arm):
    arm.stop()


def travels(profile, interrupt, overrides=None):
    """The tool's, in mm, after this interruption of each swing."""
    found = []
    with Rig(profile, overrides) as arm:
        for swing in twenty_swings(profile):
            start_at(arm, swing.start)
            send(arm, swing.goal)
            arm.advance(swing.seconds)
            interrupt(arm)
            found.append(1e3 * furthest(arm, 0.8))
            assert arm.at_rest()
    print(f"\n{profile}, {interrupt.__name__}: median {np.median(found):.1f} mm, worst {max(found):.1f} mm")
    return found


@pytest.mark.parametrize(
    ("profile", "most_mm"), [("fr3", 20), ("fr3_osc", 20), ("ur5e", 25), ("gen3", 40), ("ur5e_position", 45)]
)
def test_a_kill_and_a_stop_at_full_speed(profile, most_mm):
    killed, stopped = travels(profile, kill), travels(profile, stop)
    assert max(killed + stopped) < most_mm
    if profile != "ur5e_position":  # whose command, after a kill, stands still at once
        assert all(after_stop < after_kill for after_stop, after_kill in zip(stopped, killed, strict=True))


def test_without_the_plan_a_kill_takes_the_arm_too_far(monkeypatch):
    twenty_swings("fr3")
    monkeypatch.setattr(
        "superdex_ros.safety.stop_plan.StopPlanner.plan",
        lambda _, command: DriverMessage((0,), np.array([[command.position, 0 * command.velocity, command.effort]])),
    )
    with pytest.raises(AssertionError):
        test_a_kill_and_a_stop_at_full_speed("fr3", 20)


def test_a_kill_takes_away_a_large_torque(superdex_rig):
    arm = superdex_rig("fr3")
    arm.plant.friction = arm.plant.friction + 1e4
    arm.send_joint_goal(fr3_joint2=0)
    arm.run_until(lambda: arm.plant.effort[1] > 30)
    kill(arm)
    arm.advance(0.1)
    assert abs(arm.plant.effort[1]) < 1


def test_where_the_loop_owns_gravity_the_arm_does_not_sag_after_a_kill():
    random, sags = np.random.default_rng(0), []
    with Rig("fr3", OWN_GRAVITY) as arm:
        for _ in range(10):
            start_at(arm, random_pose(arm.loop.robot, random, 1.5))
            arm.advance(0.3)
            assert abs(arm.plant.effort).max() > 5
            kill(arm)
            sags.append(1e3 * furthest(arm, 2))
    print(f"\nsag after a kill: at most {max(sags):.3f} mm")
    assert max(sags) < 2
    assert max(travels("fr3", kill, OWN_GRAVITY)) < 20


@pytest.mark.parametrize("profile", ["ur5e_position", "gen3"])
def test_a_position_servo_is_braked_smoothly(superdex_rig, profile):
    arm = superdex_rig(profile)
    arm.send_joint_goal({arm.joint_names[0]: 2})
    targets = []
    for step in range(500):
        if step == 300:
            stop(arm)
        arm.advance(0.002)
        targets.append(arm.plant.data.ctrl[0])
    speeds = np.diff(targets) / 0.002
    assert speeds[295] > 0.5
    assert speeds[-1] == 0
    assert speeds.min() >= -1e-9
    assert abs(np.diff(speeds) / 0.002).max() < 16  # rad/s^2


@pytest.mark.parametrize("profile", ["ur5e_position", "gen3"])
def test_a_blocked_position_arm_is_told_where_it_is_after_a_fault(superdex_rig, profile):
    arm = superdex_rig(profile)
    free = arm.plant.friction
    arm.plant.friction = free + 1e5
    arm.send_joint_goal({arm.joint_names[0]: 2})
    assert "from its reference" in arm.run_until_fault()
    arm.advance(0.6, allow_fault=True)
    arm.plant.friction = free
    assert furthest(arm, 0.5) < 0.001


def test_a_plan_is_a_triangle_of_braking_torque_that_takes_out_the_momentum(superdex_rig):
    arm = superdex_rig("fr3")
    arm.send_joint_goal(fr3_joint1=2, fr3_joint2=0.5)
    arm.advance(0.8)
    command, (planner,) = arm.loop.stopping.last_command, arm.loop.stopping.planners
    plan = planner.plan(command)
    times = np.arange(plan.times_ns[1], plan.times_ns[-1] + 10**6, 10**4)
    samples = np.array([plan.sample(time) for time in times])
    assert np.array_equal(plan.points[0], command)
    np.testing.assert_allclose(np.gradient(samples[:, POSITION], 1e-5, axis=0), samples[:, VELOCITY], atol=1e-4)
    assert not samples[-1, VELOCITY:].any()
    mass = arm.loop.assembly.tick.mass_matrix
    own_share = command.effort * (plan.times_ns[2] - plan.times_ns[1]) / 2e9  # our last effort, as it ramps out
    np.testing.assert_allclose(samples[:, EFFORT].sum(axis=0) * 1e-5 - own_share, -mass @ command.velocity, atol=0.02)


def come_to_rest(arm):
    """From the fault, or from a kill if there is none. Returns how long it took, in s."""
    if not arm.fault:
        kill(arm)
    started = moved = arm.time
    while arm.time < started + 2.5:
        arm.advance(0.02, allow_fault=True)
        moved = moved if arm.at_rest() else arm.time
    return moved - started


def wait_for_a_fault(arm, seconds):
    until = arm.time + seconds
    while arm.time < until and not arm.fault:
        arm.advance(0.002, allow_fault=True)


def from_a_random_motion(arm, random):
    robot = arm.loop.robot
    arm.advance(0.002)
    velocity = random.uniform(-1, 1, robot.size) * robot.velocity_limit
    if robot.speed_envelope:
        velocity = velocity.clip(*robot.speed_envelope.velocity_range(arm.plant.position))
    arm.plant.data.qvel[:] = velocity
    effort = random.uniform(-1, 1, robot.size) * robot.effort_limit
    for _ in range(200):  # the motors ramp to it, while no time passes
        arm.plant.motor_effort(effort)
    arm.advance(0.002, allow_fault=True)
    if not arm.fault and random.random() < 0.5:
        stop(arm)


def from_a_shove(arm, random):
    direction = random.normal(size=3)
    force = direction / np.linalg.norm(direction) * random.choice([400, random.uniform(100, 400)])
    arm.advance(0.01)
    if random.random() < 0.3:
        arm.session.deactivate()
    arm.inject("push", force=force, duration=0.1)
    wait_for_a_fault(arm, 0.1)


def from_one_action(arm, random):
    arm.send_action(random.uniform(-1, 1, arm.loop.layout.width) * random.choice([0.1, 0.2, 0.4, 0.78, 1.0]))
    wait_for_a_fault(arm, random.uniform(0.05, 0.5))


@pytest.mark.parametrize("upset", [from_a_random_motion, from_a_shove, from_one_action])
@pytest.mark.parametrize("profile", BARE_ARMS)
def test_the_arm_is_at_rest_within_two_seconds_of_a_fault(profile, upset):
    random, times = np.random.default_rng(1), []
    with Rig(profile, {"actions": HOLD_ACTIONS, **NO_COLLISIONS}) as arm:
        arm.session.sim.reflex.enabled = False  # it would stop the arm for us
        for _ in range(12):
            reach = 0.0 if upset is from_one_action else 3.0  # an action counts from home
            start_at(arm, random_pose(arm.loop.robot, random, reach))
            upset(arm, random)
            times.append(come_to_rest(arm))
    print(f"\n{profile}, {upset.__name__}: at rest after at most {max(times):.2f} s")
    assert 0 < max(times) < 2


@pytest.mark.parametrize(("p", "comes_to_rest"), [({}, True), ({"fr3_joint[13]": 250}, False)])
def test_two_axes_in_line_do_not_swing_against_each_other(superdex_rig, p, comes_to_rest):
    """With joint 2 at zero, joints 1 and 3 can counter-rotate with almost no inertia."""
    arm = superdex_rig("fr3", drivers={"superdex_arm": {"p": p}})
    arm.session.sim.reflex.enabled = False
    start_at(arm, np.array([0, 0, 0, -1.5, 0, 1.5, 0]))
    arm.advance(0.002)
    against = np.array([1, 0, -1, 0, 0, 0, 0])
    arm.plant.data.qvel[:] = 2.6 * against
    for _ in range(200):
        arm.plant.motor_effort(87.0 * against)
    assert (come_to_rest(arm) < 2) == comes_to_rest


def test_with_stiff_hold_gains_the_arm_would_swing_for_good():
    random = np.random.default_rng(1)
    stiff = {"superdex_arm": {"p": [600, 600, 600, 600, 250, 150, 50], "d": [30, 30, 30, 30, 10, 10, 5]}}
    with Rig("fr3", {"drivers": stiff, **NO_COLLISIONS}) as arm:
        arm.session.sim.reflex.enabled = False
        times = []
        for _ in range(6):
            start_at(arm, random_pose(arm.loop.robot, random, 3.0))
            from_a_shove(arm, random)
            times.append(come_to_rest(arm))
    assert max(times) > 2


@pytest.mark.parametrize("profile", ["fr3", "ur5e"])
def test_full_effort_takes_no_joint_past_its_velocity_limit(monkeypatch, profile):
    random, shares = np.random.default_rng(0), []
    with Rig(profile, {"controllers": SCRIPTED, "limits": {"tracking_error": 100}, **NO_COLLISIONS}) as arm:
        robot = arm.loop.robot
        arm.session.sim.reflex.enabled = False
        singly = np.vstack([np.eye(robot.size), -np.eye(robot.size)])
        for signs in [*singly, *random.choice([-1.0, 1.0], (40, robot.size))]:
            monkeypatch.setattr(Scripted, "law", lambda *_, signs=signs: signs * robot.effort_limit)
            start_at(arm, random_pose(robot, random, 1.0))
            for _ in range(200):
                arm.advance(0.002, allow_fault=True)
                shares.append(abs(arm.plant.velocity / robot.velocity_limit).max())
    print(f"\n{profile}, full effort: at most {max(shares):.0%} of a velocity limit")
    assert 0.7 < max(shares) <= 1


def test_a_finger_on_effort_keeps_its_grip(write):
    """The limit on efforts that cannot be taken back would leave so light a joint under 1 N."""
    hand = fr3_with_hand(write)
    hand["drivers"]["hand"] = {"joints": ["finger"], "p": 100, "d": 5}
    grip = {"type": "BASIC_JSC_PD", "joints": ["finger"], "params": {"kp": 2000, "kd": 5}}
    stepper = Stepper(**hand, controllers={"arm": {"joints": FR3}, "grip": grip})
    stepper.send(JointGoal(("finger",), (0.005,)))
    assert [stepper.step() for _ in range(250)][-1].command.effort[7] == pytest.approx(10)
