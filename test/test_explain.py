"""One planted fault in each run. `explain` sees only the trace."""

from contextlib import suppress

import numpy as np
import pytest
from support import DATA

from superdex_ros.errors import InputError
from superdex_ros.safety.fault import Fault

STILL, PLANTED = np.zeros(7), []
HOLD = {"interpolation": "hold"}


def planted(layer, mention, profile="fr3_joint_actions", **overrides):
    def register(scenario):
        PLANTED.append(pytest.param(scenario, layer, mention, profile, overrides, id=scenario.__name__))

    return register


def move(arm):
    arm.send_joint_goal(dict(zip(arm.joint_names, arm.plant.position + 0.3, strict=True)))
    arm.advance(2.5, allow_fault=True)


@planted("routing", "8 values, where 7 are needed")
def an_action_with_a_gripper_value(arm):
    for _ in range(20):
        with suppress(InputError):
            arm.send_action(np.zeros(8))
        arm.advance(1 / 30)


@planted("routing", "unknown joint 'panda_joint1'")
def another_robots_joint_names(arm):
    with suppress(InputError):
        arm.send_joint_goal(panda_joint1=0.1)
    arm.advance(0.2)


@planted(
    "routing", "Value 1 of the part 'arm'", actions={"parts": {"arm": {"input_min": -1, "input_max": 1, "scale": 0.05}}}
)
def a_stiffness_in_the_arms_slice(arm):
    arm.play([[150, 0, 0, 0, 0, 0, 0]] * 30)


@planted("goal", "goal of fr3_joint4 at")
def absolute_positions_sent_as_offsets(arm):
    arm.play([2 * arm.plant.position] * 30)


@planted("goal", "outside the limits of fr3_joint1")
def degrees_for_radians(arm):
    with suppress(InputError):
        arm.send_joint_goal(fr3_joint1=30)
    arm.advance(0.2)


@planted("cadence", "held for several goal steps")
def a_policy_at_a_third_of_the_rate(arm):
    for _ in range(15):
        arm.send_action(STILL)
        arm.advance(0.1)


@planted("cadence", "several fall into one goal step")
def a_policy_at_three_times_the_rate(arm):
    for _ in range(60):
        arm.send_action(STILL)
        arm.advance(0.01)


@planted("reference", "fr3_joint1 cannot keep up", reference={"velocity": 0.1})
def a_reference_too_slow_for_the_policy(arm):
    arm.play(np.outer(np.sin(np.arange(90) / 10), np.eye(7)[0]))


@planted("reference", "fr3_joint3 jumped", actions=HOLD)
def a_step_with_no_interpolation(arm):
    arm.play([STILL] * 5 + [np.eye(7)[2]] * 5, allow_fault=True)


@planted("timing", "between two control steps")
def a_long_stall(arm):
    arm.inject("stalled_controller", start=0.3, duration=0.3)
    move(arm)


@planted("timing", "stalled once, for up to 102 ms")
def a_stall_that_is_ridden_through(arm):
    arm.inject("stalled_controller", start=0.3, duration=0.1)
    move(arm)


@planted("robot", "a Franka reflex")
def a_reflex_that_first_shows_as_a_stale_state(arm):
    arm.inject("state_loss", size=1, start=0.3)
    move(arm)
    arm.loop.stop(arm.session.sim.now_ns, Fault("robot", "a Franka reflex has stopped the arm"))


@planted(
    "saturation", "within their velocity and position limits", "fr3", controllers={"arm": {"type": "support:Shoving"}}
)
def a_law_that_would_run_away(arm):
    arm.advance(0.5, allow_fault=True)


@planted("timing", "old when it was used")
def a_driver_that_goes_quiet(arm):
    arm.inject("state_loss", size=1, start=0.3)
    move(arm)


@planted("timing", "often old")
def a_lossy_network(arm):
    arm.inject("state_loss", size=0.6)
    move(arm)


@planted("timing", "came late")
def many_short_stalls(arm):
    for index in range(60):
        arm.inject("stalled_controller", start=0.02 * index, duration=0.008)
    move(arm)


@planted("state", "frozen")
def a_frozen_broadcaster(arm):
    arm.inject("frozen_state", start=0.3)
    move(arm)


@planted("controller", "raised ValueError", "fr3", controllers={"arm": {"type": "support:Flaky"}})
def an_exception(arm):
    arm.advance(1, allow_fault=True)


@planted("saturation", "fr3_joint2 was cut to its limit of 2", limits={"effort": {"fr3_joint2": 2}})
def an_effort_limit_too_low(arm):
    move(arm)


@planted("saturation", "rate limit", limits={"effort_rate": {"fr3_joint1": 10}})
def a_rate_limit_too_low(arm):
    arm.send_joint_goal(fr3_joint1=0.05)
    arm.advance(0.3)


@planted("tracking", "stays")
def an_unknown_payload(arm):
    arm.inject("payload", size=4, link="fr3_link5")
    move(arm)


@planted("tracking", "fr3_joint1", controllers={"arm": {"params": {"kp": {"fr3_joint1": 2}, "kd": {"fr3_joint1": 1}}}})
def gains_too_soft(arm):
    move(arm)


@planted("tracking", "shoulder_pan_joint", "ur5e_position")
def a_position_arm_that_does_not_move(arm):
    arm.inject("command_loss", size=1)
    arm.send_joint_goal(shoulder_pan_joint=1)
    arm.advance(1, allow_fault=True)


@planted("oscillation", "fr3_joint7 oscillates", controllers={"arm": {"params": {"kd": {"fr3_joint7": 120}}}})
def damping_too_high_for_the_rate(arm):
    move(arm)


@planted(
    "oscillation",
    "too little damping",
    "ur5e",
    controllers={"arm": {"params": {"kd": 0.1}}},
    drivers={"superdex_arm": {"p": 1, "d": 0.1}},
)
def almost_no_damping(arm):
    arm.inject("push", force=[0, 10, 0], duration=0.1)
    arm.advance(3, allow_fault=True)


@planted(
    "oscillation",
    "too high for this rate and delay",
    drivers={"superdex_arm": {"type": "forward_command_controller", "accept_latched_torque": True}},
)
def a_long_delay(arm):
    arm.inject("command_delay", size=0.025)
    move(arm)


@pytest.mark.parametrize(("scenario", "layer", "mention", "profile", "overrides"), PLANTED)
def test_the_planted_layer_is_named(superdex_rig, scenario, layer, mention, profile, overrides):
    arm = superdex_rig(profile, **overrides)
    scenario(arm)
    explanation = arm.explain()
    assert explanation.layer == layer, explanation
    assert mention in explanation.problems[0].sentence


@pytest.mark.parametrize("actions", [{}, HOLD, {"interpolation": "linear"}])
def test_a_healthy_stream_of_actions_shows_nothing(superdex_rig, actions):
    """Healthy goals, on every profile, are in test_closed_loop.py."""
    arm = superdex_rig("fr3_joint_actions", actions=actions)
    arm.play(0.2 * np.sin(np.arange(150) / 15)[:, None] * np.ones(7))
    arm.advance(1.5)
    arm.stop()
    text = str(arm.explain())
    assert text.startswith("Nothing went wrong.")
    assert "control   measured 500.0 Hz (configured 500); period p50 2.00, p99 2.00, max 2.00 ms" in text


def test_giving_way_on_purpose_is_not_a_tracking_error(superdex_rig):
    arm = superdex_rig(DATA / "own_servo_law/robot.yaml")
    arm.advance(4)
    assert arm.explain().layer is None


def test_a_stream_of_goals_does_not_hide_an_oscillation(superdex_rig):
    arm = superdex_rig("fr3_joint_actions", controllers={"arm": {"feedforward": False, "params": {"kd": 0.3}}})
    arm.play(0.2 * np.sin(np.arange(150) / 30)[:, None] * np.ones(7))
    assert "oscillation" in [problem.layer for problem in arm.explain().problems]


def test_a_pose_out_of_reach_is_the_goals_fault(superdex_rig):
    arm = superdex_rig("fr3_osc")
    arm.send_pose_goal([0.9, 0, 0.4])
    arm.advance(8)
    assert arm.explain().layer == "goal"
    assert "leaves the arm's reach" in arm.explain().problems[0].sentence


def test_an_error_under_an_earlier_goal_is_found(superdex_rig):
    arm = superdex_rig("fr3")
    arm.inject("push", link="fr3_link7", force=[0, 25, 0], duration=2)
    arm.advance(2)
    arm.send_joint_goal(fr3_joint1=0.1)
    arm.advance(2)
    assert arm.explain().layer == "tracking"


def test_actions_that_come_in_bursts_are_a_fault_of_cadence(superdex_rig):
    arm = superdex_rig("fr3_joint_actions")
    for _ in range(6):
        arm.play(np.zeros((6, 7)))
        arm.advance(0.1)
    assert arm.explain().layer == "cadence"
