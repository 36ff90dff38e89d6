"""The tool's wrench, and the stop at an unexpected contact."""

import json
import math

import numpy as np
import pytest
from streams import circle, stream
from support import FR3, two_fr3s
from touching import TABLE_CUBE, contact_force, forces_while

from superdex_ros import Rig
from superdex_ros.errors import Refused

UNDECLARED_TABLE = {"obstacles": {"table": None}, **TABLE_CUBE}
RAW_SENSOR = {"sensors": {"wrist": {"reads_weight": True}}}


def above_the_table(superdex_rig, profile, **overrides):
    arm = superdex_rig(profile, **UNDECLARED_TABLE, **overrides)
    arm.send_pose_goal([0.45, 0.25, 0.15]).wait()
    arm.send_pose_goal([0.45, 0.25, 0.03]).wait()
    return arm


@pytest.mark.parametrize(
    ("profile", "overrides"),
    [("fr3", {}), ("iiwa14", {}), ("ur5e", {}), ("ur5e_robotiq", {}), ("ur5e_robotiq", RAW_SENSOR)],
)
def test_the_wrench_is_the_push_in_root_axes_whatever_the_tool_weighs(profile, overrides, superdex_rig):
    arm = superdex_rig(profile, base_pose={"rotation": [0, 0, 0.7071068, 0.7071068]}, **overrides)
    assert arm.wrench == pytest.approx(np.zeros(6), abs=0.1)
    arm.send_joint_goal({arm["arm"].joint_names[-2]: arm["arm"].position[arm["arm"].joint_names[-2]] + 0.8}).wait()
    assert arm.wrench == pytest.approx(np.zeros(6), abs=0.3)
    arm.inject("push", force=[3, 4, -5])
    arm.advance(0.5)
    assert arm.observe().wrench[:3] == pytest.approx([4, -3, -5], abs=0.3)
    arm.stop()
    arm.advance(1.5)
    assert arm.wrench[:3] == pytest.approx([4, -3, -5], abs=0.5)


def test_an_arm_that_measures_no_force_has_no_wrench(superdex_rig):
    assert superdex_rig("gen3").wrench is None


def test_efforts_that_lack_the_arms_weight_give_no_wrench(superdex_rig):
    arm = superdex_rig("fr3")
    arm.plant._torque_sensors = None  # as on mock hardware
    arm.reset()
    arm.send_joint_goal(fr3_joint2=0.3, fr3_joint4=-1.5).wait()
    assert arm.wrench is None


def test_an_optional_sensor_that_is_never_heard_stops_nothing(superdex_rig):
    arm = superdex_rig("ur5e_position")
    merger = arm.session.runtime.merger
    merger.update_wrench = lambda *_: None
    merger.clear()
    arm.send_joint_goal(elbow_joint=1.4).wait()
    assert arm.wrench is None
    with pytest.raises(Exception, match="has not been heard"):
        arm.set_mode("impedance")


@pytest.mark.parametrize(("profile", "seconds"), [("fr3", 0.02), ("ur5e", 0.02), ("ur5e_robotiq", 0.06)])
def test_a_move_into_something_is_blocked_and_the_force_is_taken_off(profile, seconds, superdex_rig):
    arm = above_the_table(superdex_rig, profile)
    goal = arm.send_pose_goal([0.45, 0.25, -0.02])
    forces = forces_while(arm, lambda: goal.status == "active")
    assert (goal.status, goal.cause, arm.fault) == ("blocked", "contact", None)
    assert (forces > 40).sum() * arm.loop.robot.dt <= seconds  # the impact itself, which only less speed would soften
    assert forces[-1] < 8
    assert "met something" in str(arm.explain())
    arm.send_pose_goal([0.45, 0.25, 0.1]).wait()


@pytest.mark.parametrize("profile", ["fr3", "ur5e_position"])
@pytest.mark.parametrize("kind", ["twist", "stream", "steps"])
def test_asking_again_and_again_builds_up_no_force(profile, kind, superdex_rig):
    arm, forces = above_the_table(superdex_rig, profile), []
    for step in range(90):
        if kind == "twist":
            arm.send_twist([0, 0, -0.03])
        else:
            goal = arm.send_pose_goal([0.45, 0.25, 0.03 - 0.001 * step])
        arm.advance(1 / 30)
        if kind == "steps" and 28 < step < 42:
            arm.run_until(lambda goal=goal: goal.status != "active")
            arm.advance(0.2)
        forces.append(contact_force(arm))
    assert max(forces) > 1
    assert max(forces) < 70
    assert max(forces[-30:]) < 30
    if kind == "twist":  # it waits there, and does not tap
        reference = arm.loop.motions.reference
        before = reference.position
        for _ in range(100):
            arm.send_twist([0, 0, -0.03])
            arm.advance(0.004)
            assert reference.position == pytest.approx(before, abs=1e-7)
    arm.send_twist([0, 0, 0.05], duration=1).wait()
    assert arm.tool_pose.p[2] > 0.04


@pytest.mark.parametrize("profile", ["fr3", "ur5e_robotiq"])
def test_leaving_a_surface_that_was_pressed_is_no_contact(profile, superdex_rig):
    arm = above_the_table(superdex_rig, profile)
    arm.set_mode("impedance")
    arm.send_wrench([0, 0, -40], duration=10)
    arm.run_until(lambda: arm.wrench[2] > 38)
    arm.advance(0.3)
    arm.set_mode("default")
    arm.send_pose_goal([0.45, 0.25, 0.05]).wait()
    goal = arm.send_pose_goal([0.45, 0.25, -0.02])
    assert forces_while(arm, lambda: goal.status == "active")[-1] < 12
    assert goal.cause == "contact"


def test_the_limit_can_be_raised(superdex_rig):
    arm = above_the_table(superdex_rig, "fr3", limits={"contact_force": math.inf})
    goal = arm.send_pose_goal([0.45, 0.25, -0.02])
    assert forces_while(arm, lambda: goal.status == "active")[-1] > 30


@pytest.mark.parametrize("seed", range(2))
def test_a_wrong_model_and_noise_are_no_contact(seed):
    faults = [{"kind": "payload", "size": 1.5}, {"kind": "encoder_noise", "size": 1e-4}]
    arm = Rig("fr3", {"sim": {"randomize": {"mass": [0.85, 1.15]}, "faults": faults}}, seed=seed)
    statuses = []
    arm.loop.journal.status_observers.append(statuses.append)
    for way in (0.6, -0.3):
        goal = arm.send_joint_goal(arm.loop.robot.home + way)
        arm.run_until(lambda goal=goal: goal.status != "active", 20)
    stream(arm, circle(0.1), np.arange(0, 2.2, 1 / 30))
    assert "contact" not in {status.cause for status in statuses}


def holding_a_block(superdex_rig, write, profile, mass):
    block = f'<geom type="box" size="0.02 0.02 0.02" mass="{mass}"/>'
    body = f'<body name="block" pos="0.45 0 0.02"><freejoint/>{block}</body>'
    scene = write("heavy.xml", f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    arm = superdex_rig(profile, sim={"scene": str(scene)})
    for height in (0.12, 0.022):
        arm.send_pose_goal([0.45, 0, height]).wait()
    arm.send_gripper_goal(0, 70).wait()
    arm.send_pose_goal([0.45, 0, 0.1]).wait()
    return arm


def test_a_heavy_object_can_be_lifted(superdex_rig, write):
    assert holding_a_block(superdex_rig, write, "ur5e_robotiq", 3).wrench[2] == pytest.approx(-29.4, abs=1)


def test_an_arm_that_would_sink_under_what_it_holds_does_not_float(superdex_rig, write):
    arm = holding_a_block(superdex_rig, write, "fr3_hand", 0.5)
    with pytest.raises(Refused, match="would sink under the 5 N"):
        arm.set_mode("guide")
    arm.send_gripper_goal(1).wait()
    arm.set_mode("guide")


def test_only_the_arm_whose_gripper_holds_is_allowed_for_an_objects_weight(superdex_rig, write):
    config = json.loads(two_fr3s(write, "fr3_hand").read_text())
    joints = [name.replace("fr3", side) for side in ("left", "right") for name in FR3]
    config |= {key: dict(zip(joints, config[key], strict=True)) for key in ("home", "armature")}
    config["drivers"]["hand"] = {"type": "franka_gripper", "joints": ["left_finger_joint1"]}
    robot = superdex_rig(write("hands.yaml", config))
    assert robot.trace.groups.grippers[0].jaws.force is None  # and yet the trace can be read
    motions = robot.loop.motions
    motions.grips[robot.grippers[0]].is_holding = True
    assert [motions.carries_an_object(arm) for arm in ("left", "right")] == [True, False]


def largest_force_in_free_motion(faults, after_s, steps):
    """The largest estimated force in N, over this many control steps from when the faults begin in a move."""
    forces = []
    with Rig("fr3") as rig:
        for phase in range(4):  # of the faults, against the estimate's period
            rig.reset()
            rig.send_pose_goal([0.55, 0.2, 0.3])
            rig.advance(after_s + 0.002 * phase)
            for kind, details in faults.items():
                rig.inject(kind, **details)
            for _ in range(steps):
                rig.advance(0.002)
                forces.append(np.linalg.norm(rig.wrench[:3]))
    return max(forces)


def test_a_stall_after_which_the_state_is_still_old_does_not_show_as_a_force():
    faults = {"stalled_controller": {"duration": 0.03}, "frozen_state": {"duration": 0.032}}
    assert largest_force_in_free_motion(faults, after_s=0.6, steps=40) < 10


@pytest.mark.parametrize(("kind", "details"), [("state_loss", {"size": 1.0}), ("frozen_state", {})])
def test_a_gap_in_the_state_that_the_timeout_allows_does_not_show_as_a_force(kind, details):
    faults = {kind: {"duration": 0.04, **details}}
    assert largest_force_in_free_motion(faults, after_s=0.9, steps=60) < 3


def test_a_contact_is_felt_while_most_states_are_lost(superdex_rig):
    arm = above_the_table(superdex_rig, "fr3")
    arm.inject("state_loss", size=0.6)
    goal = arm.send_pose_goal([0.45, 0.25, -0.02])
    forces = forces_while(arm, lambda: goal.status == "active")
    assert (goal.status, goal.cause, arm.fault) == ("blocked", "contact", None)
    assert (forces > 40).sum() * arm.loop.robot.dt <= 0.03
    assert forces[-1] < 8
