import math

import numpy as np
import pytest
from support import EXAMPLES, FR3, fr3_with_hand

from superdex_ros.errors import InputError
from superdex_ros.model.transform import from_rotation_vector, multiply
from superdex_ros.settings import profile_names

FORWARD_EFFORT = {"superdex_arm": {"type": "forward_command_controller", "accept_latched_torque": True}}
GRAVITY = {"gravity": {"type": "GRAVITY_COMPENSATION", "add": True}}


@pytest.mark.parametrize(
    ("goal_rate", "control_rate"), [(30, 500), (60, 250), (7, 333), (250, 250), (999, 1000), (12.5, 640)]
)
def test_the_main_job_at_any_pair_of_rates(run_json, goal_rate, control_rate):
    result = run_json(
        "fr3", "--goal", "fr3_joint1=0.5", "--duration", 10, "--goal-rate", goal_rate, "--control-rate", control_rate
    )
    assert (result["goal_steps"], result["control_steps"], result["fault"]) == (10 * goal_rate, 10 * control_rate, None)
    assert result["simulated_time"] == 10
    assert result["final_position"]["fr3_joint1"] == pytest.approx(0.5, abs=0.01)
    assert result["control_step_us"] > 0


def test_mujocos_own_time_keeps_to_the_stamps(superdex_rig):
    arm = superdex_rig("fr3", rates={"control": 333})
    arm.advance(3)
    assert arm.plant.data.time == pytest.approx(3, abs=1e-9)


@pytest.mark.parametrize("profile", profile_names())
def test_every_profile_passes_check_and_reaches_a_joint_goal(profile, superdex_rig, cli):
    assert cli("check", profile)[0] == 0
    arm = superdex_rig(profile)
    goal = {
        name: position + change
        for (name, position), change in zip(
            arm["arm"].position.items(), [0.5, 0.3, -0.4, 0.4, -0.5, 0.4, 0.6], strict=False
        )
    }
    arm.send_joint_goal(goal)
    arm.advance(3)
    assert arm["arm"].position == pytest.approx(goal, abs=0.01)
    assert arm.explain().layer is None


@pytest.mark.parametrize("profile", profile_names())
@pytest.mark.parametrize("way", [(0.15, 0, 0), (0, -0.15, 0), (-0.05, 0.1, -0.1)])
def test_every_profile_reaches_a_pose_15_cm_away_in_a_line(profile, way, superdex_rig):
    arm = superdex_rig(profile)
    start = arm.tool_pose
    arm.send_pose_goal(start.translation + way, multiply(from_rotation_vector((0, 0.1, 0.3)), start.q))
    for _ in range(30):
        arm.advance(0.1)
        assert np.linalg.norm(np.cross(arm.tool_pose.translation - start.p, way)) / 0.15 < 0.02
    assert arm.at_goal(0.005)
    assert arm.explain().layer is None


def test_the_elbow_of_fr3_osc_is_not_free(superdex_rig):
    arm = superdex_rig("fr3_osc")
    start = arm.position
    arm.send_pose_goal(arm.tool_pose.translation)
    arm.inject("push", link="fr3_link4", force=[0, 30, 0], duration=0.5)
    arm.advance(0.5)
    assert abs(arm.position["fr3_joint3"]) > 0.005
    arm.advance(2)
    assert arm.position == pytest.approx(start, abs=0.01)


@pytest.mark.parametrize("profile", ["fr3_osc", "fr3"])
def test_joint_and_pose_goals_can_alternate_in_mid_motion(profile, superdex_rig):
    arm = superdex_rig(profile)
    for _ in range(2):
        arm.send_joint_goal(fr3_joint1=0.8)
        arm.advance(0.5)
        arm.send_pose_goal([0.45, -0.1, 0.45], [1, 0, 0, 0])
        arm.advance(0.6)
    arm.send_joint_goal(fr3_joint1=0.1)
    arm.run_until(arm.at_goal)
    assert np.abs(arm.trace.steps["command_effort"]).max() < 60


def test_a_quarter_turn_in_ros_order_is_a_quarter_turn_in_mujoco(superdex_rig):
    arm = superdex_rig("ur5e_position", home=[0, -1.5708, 1.5708, -1.5708, 1.5708, 0.3])  # the tool points up
    arm.send_pose_goal(arm.tool_pose.translation, [0, 0, math.sqrt(0.5), math.sqrt(0.5)])
    arm.run_until(lambda: arm.at_goal(1e-4))
    assert np.abs(arm.plant.data.body("tool0").xquat) == pytest.approx([0.7071, 0, 0, 0.7071], abs=1e-3)
    assert np.prod(arm.plant.data.body("tool0").xquat[[0, 3]]) > 0


def test_ik_respects_joint_limits_and_comes_to_rest_short_of_the_goal(superdex_rig):
    arm = superdex_rig("ur5e_position", limits={"upper": {"shoulder_pan_joint": 0.2}})
    arm.send_pose_goal([0.1, 0.6, 0.4])
    arm.advance(8)
    assert arm.trace.steps["command_position"][:, 0].max() <= 0.2 + 1e-9
    assert arm.at_rest()
    assert arm.explain().layer == "goal"


def test_a_continuous_joint_crosses_pi_the_short_way(superdex_rig):
    arm = superdex_rig("gen3")
    arm.send_joint_goal(joint_3=-2.9)
    arm.run_until(arm.at_goal, 2)
    assert arm.position["joint_3"] == pytest.approx(2 * math.pi - 2.9, abs=0.005)
    steps = arm.trace.steps
    assert steps["state_position"][-1, 2] < 0
    assert np.abs(np.diff(steps["command_position"][:, 2])).max() < 0.002
    arm.session.deactivate()
    arm.session.activate()
    arm.advance(1)
    assert arm.position["joint_3"] == pytest.approx(2 * math.pi - 2.9, abs=0.005)


def test_with_firmware_gravity_no_torque_is_sent_and_the_arm_stays(superdex_rig):
    arm = superdex_rig("fr3")
    start = arm.position
    arm.advance(5)
    assert np.abs(arm.trace.steps["command_effort"]).max() < 1e-6
    assert arm.position == pytest.approx(start, abs=1e-3)


def test_where_the_loop_owns_gravity_it_holds_from_the_first_step_and_after_a_stop(superdex_rig):
    arm = superdex_rig(
        "fr3", gravity="loop", controllers=GRAVITY | {"coriolis": {"type": "CORIOLIS_COMPENSATION", "add": True}}
    )
    start = arm.position
    arm.advance(1)
    assert arm.trace.steps["command_effort"][0, 3] > 10
    assert arm.position == pytest.approx(start, abs=1e-3)
    arm.stop()
    arm.advance(2)
    assert arm.position == pytest.approx(start, abs=1e-3)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"controllers": GRAVITY}, "so does the firmware"),
        ({"gravity": "loop"}, "none adds it"),
        ({"gravity": "loop", "controllers": GRAVITY | {"arm": {"type": "OSC_POSE"}}}, "arm and gravity each add it"),
        ({"gravity": "loop", "controllers": GRAVITY, "drivers": FORWARD_EFFORT}, "the arm would then fall"),
        ({"drivers": {"superdex_arm": {"type": "forward_command_controller"}}}, "the last torque stays applied"),
    ],
)
def test_unsafe_combinations_are_refused(superdex_rig, overrides, cause):
    with pytest.raises(InputError, match=cause):
        superdex_rig("fr3", **overrides)


def test_a_blocked_arm_faults_and_does_not_lunge_when_freed(superdex_rig):
    arm = superdex_rig("fr3")
    friction = arm.plant.model.dof_frictionloss
    free, friction[:] = friction.copy(), 1e4
    arm.send_joint_goal(fr3_joint1=0.5)
    assert "from its reference" in arm.run_until_fault()
    arm.advance(0.5, allow_fault=True)
    friction[:], stuck = free, arm.position
    arm.advance(0.5, allow_fault=True)
    arm.recover()
    arm.advance(1)
    assert arm.position == pytest.approx(stuck, abs=0.01)
    assert arm.loop.phase == "running"


@pytest.mark.parametrize(("drivers", "stops"), [({}, True), (FORWARD_EFFORT, False)])
def test_what_each_effort_driver_does_when_the_controller_dies(superdex_rig, drivers, stops):
    arm = superdex_rig("fr3", drivers=drivers)
    arm.session.sim.reflex.enabled = False
    arm.send_joint_goal(fr3_joint1=2)
    arm.advance(0.3)
    start, effort = arm.tool_pose, arm.plant.effort[0]
    arm.inject("stalled_controller")
    arm.advance(1)
    assert (arm.tool_pose.distance_to(start)[0] < 0.05) == stops
    assert (arm.plant.effort[0] == pytest.approx(effort, abs=0.2)) != stops


def test_a_stopped_forward_effort_driver_gets_zeros(superdex_rig):
    arm = superdex_rig("fr3", drivers=FORWARD_EFFORT)
    arm.send_joint_goal(fr3_joint1=2)
    arm.advance(0.2)
    arm.stop()
    arm.inject("command_loss", size=1, duration=0.05)  # a single message would not do
    arm.advance(0.1)
    assert not arm.plant.effort.any()


def test_an_arm_on_effort_and_a_hand_on_position(superdex_rig, write):
    arm = superdex_rig("fr3_osc", **fr3_with_hand(write))
    arm.send_pose_goal([0.4, 0.1, 0.5])
    arm.send_joint_goal(finger=0.03)
    arm.run_until(arm.at_goal)
    assert (arm.position["finger"], arm.position["other_finger"]) == pytest.approx((0.03, 0.03), abs=0.001)


def test_articulated_pose_runs_in_the_loop_on_a_position_driver_only(superdex_rig):
    controllers = {"arm": {"type": "MOCHI_ARTICULATED_POSE"}}
    arm = superdex_rig("ur5e_position", controllers=controllers)
    arm.send_joint_goal(elbow_joint=1)
    arm.run_until(arm.at_goal, 2)
    with pytest.raises(InputError, match="needs a position driver"):
        superdex_rig("ur5e", controllers=controllers)


def test_a_users_own_controller(superdex_rig):
    arm = superdex_rig(EXAMPLES / "own_controller/robot.yaml")
    arm.inject("payload", size=1)  # its integrator has to carry this
    arm.send_joint_goal(dict.fromkeys(FR3[:3], 0.3))
    arm.run_until(lambda: arm.at_goal(0.002))
    arm.set_gains("arm", ki=100)
    with pytest.raises(InputError, match="at least 0"):
        arm.set_gains("arm", ki=-1)
    assert arm.loop.assembly.gains()["arm"]["ki"] == [100] * 7


def test_a_held_pose_action_latches_a_fault_short_of_a_joint_limit(superdex_rig):
    actions = {"interpolation": "hold", "parts": {"arm": {"type": "delta_pose", "rotation": False}}}
    arm = superdex_rig("fr3_osc", limits={"lower": {"fr3_joint4": -2.7}}, actions=actions)
    arm.play([[-0.01, 0, -0.015]] * 300, allow_fault=True)
    assert "driving fr3_joint4 into its position limit" in arm.fault
    arm.advance(1, allow_fault=True)
    assert arm.position["fr3_joint4"] > arm.loop.robot.lower[3]


def test_the_simulated_motors_are_the_arms_own_whatever_the_config_limits(superdex_rig):
    arm = superdex_rig("fr3", limits={"effort": 5})
    arm.advance(0.01)
    arm.stop()
    arm.advance(0.5)
    arm.inject("push", force=[0, 40, 0])
    arm.advance(2)
    assert abs(arm.plant.effort).max() > 8
    assert abs(arm.plant.position - arm.loop.robot.home).max() < 0.3  # with motors of 5 N m it would be over 1


@pytest.mark.parametrize("delay", [0, 0.02])
def test_the_simulator_applies_the_configs_delay(superdex_rig, delay):
    arm = superdex_rig("fr3", delay=delay)
    arm.send_joint_goal(fr3_joint1=1)
    assert arm.run_until(lambda: abs(arm.plant.effort[0]) > 1e-5) == pytest.approx(delay + 0.002, abs=1e-6)


def test_after_a_reset_the_simulator_ignores_commands_for_where_the_arm_was(superdex_rig):
    arm = superdex_rig("fr3")
    arm.send_joint_goal(fr3_joint1=1)
    arm.advance(0.8)
    sim, (old,) = (
        arm.session.sim,
        arm.session.runtime.outputs.commanding(arm.session.runtime.latest, arm.session.runtime.latest.command),
    )
    sim.reset(1)
    sim.distrust_commands()
    for _ in range(100):
        sim.deliver(0, old)
        sim.advance()
    assert arm.plant.position == pytest.approx(arm.loop.robot.home, abs=1e-6)


def test_gravity_is_not_taken_for_straining(superdex_rig):
    arm = superdex_rig("fr3", gravity="loop", controllers=GRAVITY | {"arm": {"params": {"kp": 40, "kd": 8}}})
    arm.inject("push", force=[0, 0, -10])
    arm.advance(2)
    assert 0.05 < abs(arm.plant.position - arm.loop.robot.home).max() < 0.2
