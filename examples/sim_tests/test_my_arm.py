"""Tests as a user writes them. Run `pytest` here, or `pytest --superdex-host=ros` to go through the two nodes."""

from pathlib import Path

from superdex_ros.testing import sweep

CONFIG = Path(__file__).with_name("soft_fr3.yaml")


def test_a_step_settles_without_overshoot(superdex_rig):
    arm = superdex_rig(CONFIG)
    arm.send_joint_goal(fr3_joint1=0.3)
    arm.advance(1.2)

    step = arm.response("fr3_joint1")
    assert step.settling_time(0.01) < 0.9
    assert step.overshoot < 0.02
    assert step.steady_error < 0.005
    assert step.time_in_saturation == 0


def test_the_tool_reaches_a_pose_with_an_unknown_payload(superdex_rig):
    arm = superdex_rig("fr3_osc")
    arm.inject("payload", size=0.5)
    arm.send_pose_goal([0.35, 0.05, 0.55])
    arm.run_until(lambda: arm.at_goal(tolerance=0.01), timeout=3)


def test_the_arm_stops_when_the_controller_dies(superdex_rig):
    arm = superdex_rig(CONFIG)
    arm.send_joint_goal(fr3_joint1=1.5)
    arm.advance(0.5)
    before = arm.position["fr3_joint1"]

    arm.inject("stalled_controller")
    arm.advance(1.5)
    assert arm.at_rest()
    assert abs(arm.position["fr3_joint1"] - before) < 0.1


def test_it_holds_up_over_many_slightly_different_arms():
    def episode(arm):
        arm.send_joint_goal(fr3_joint2=-0.4)
        arm.advance(1.5)
        error = arm.response("fr3_joint2").steady_error
        assert error < 0.02
        return error

    spread = {"mass": [0.95, 1.05], "friction": [0.5, 1.5], "delay": [0, 0.004], "gains": [0.8, 1.2]}
    result = sweep(episode, CONFIG, range(8), sim={"randomize": spread})
    assert result.pass_rate == 1, result
