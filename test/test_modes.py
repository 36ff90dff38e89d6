import numpy as np
import pytest
from support import make_loop
from swings import furthest

from superdex_ros import GoalFailed
from superdex_ros.errors import InputError, Refused
from superdex_ros.trace.replay import replay_trace

SPRING = {"kp_p": 2000, "kd_p": 120, "kp_r": 150, "kd_r": 6, "max_translation_error": 0.05, "max_rotation_error": 0.15}
MODES = {
    "soft": {
        "controllers": {"arm": {"params": {"kp": 30, "kd": 3}}},
        "limits": {"tracking_error": 2},
    },
    "tool": {
        "controllers": {
            "arm": {
                "type": "BASIC_OSC_PD",
                "init": {"baseLinkName": "fr3_link0", "eeLinkName": "fr3_link8"},
                "params": SPRING,
            },
            "posture": {"type": "NULLSPACE_POSTURE", "add": True, "params": {"kp": 250, "kd": 10, "damping": 1}},
        }
    },
    "free": {"controllers": {"arm": {"type": "JOINT_TORQUE"}}},
    "timid": {"limits": {"velocity": 0.4, "effort": 8}, "reference": {"velocity": 0.1}},
}


@pytest.fixture
def arm(superdex_rig):
    return superdex_rig("fr3", modes=MODES)


def test_a_switch_under_load_and_in_mid_motion_makes_no_jump_in_effort(arm):
    arm.inject("payload", size=0.5)
    goal = arm.send_pose_goal([0.5, 0.2, 0.4])
    for mode in ("tool", "default", "tool", "default"):
        arm.advance(0.3)
        before = arm.session.runtime.latest.command.effort
        arm.set_mode(mode)
        arm.advance(0.002)
        assert abs(arm.session.runtime.latest.command.effort - before).max() < 0.1
    goal.wait()
    trace = arm.trace
    assert [event["mode"] for event in trace.events if event["kind"] == "set_mode"] == ["tool", "default"] * 2
    assert replay_trace(trace).is_identical


@pytest.mark.parametrize("mode", ["soft", "free"])
def test_a_stiff_mode_does_not_pull_the_arm_back_from_where_a_soft_one_let_it_go(arm, mode):
    arm.set_mode(mode)
    arm.advance(0.01)
    arm.session.sim.move_by_hand(arm.plant.position + 0.03 * np.eye(7)[0])
    arm.advance(0.1)
    arm.set_mode("default")
    assert furthest(arm, 2) < 0.002
    assert arm.fault is None


def test_a_goal_that_the_new_mode_cannot_follow_is_cancelled(arm):
    goal = arm.send_joint_goal(fr3_joint1=1)
    arm.advance(0.1)
    arm.set_mode("free")
    with pytest.raises(GoalFailed, match="cancelled: in the mode 'free', no controller reads the reference"):
        goal.wait()
    with pytest.raises(InputError, match="would do nothing"):
        arm.home()


def test_a_mode_has_its_own_limits_and_is_refused_while_the_arm_is_past_them(arm):
    goal = arm.send_joint_goal(fr3_joint1=1)
    arm.advance(0.5)
    with pytest.raises(Refused, match=r"cannot switch to the mode 'timid' now: .*fr3_joint1"):
        arm.set_mode("timid")
    goal.wait()
    arm.set_mode("timid")
    arm.home()
    arm.advance(1)
    assert arm.velocity["fr3_joint1"] == pytest.approx(-0.1, abs=0.01)
    arm.reset()
    assert arm.mode == "default"


@pytest.mark.parametrize("kind", ["joint", "pose"])
@pytest.mark.slow
def test_a_switch_to_a_tighter_workspace_is_refused_or_ends_inside_it(superdex_rig, kind):
    arm = superdex_rig("fr3", modes={"box": {"limits": {"workspace": {"min": [-1, -1, 0], "max": [1, 0.25, 1]}}}})
    refusals = []
    for y in np.arange(0.13, 0.25, 0.012):
        arm.reset()
        arm.send_joint_goal(fr3_joint1=1.5, fr3_joint2=0) if kind == "joint" else arm.send_pose_goal([0.3, 0.5, 0.5])
        arm.run_until(lambda y=y: arm.tool_pose.translation[1] > y)
        try:
            arm.set_mode("box")
        except Refused as refusal:
            refusals.append(str(refusal))
        arm.advance(0.8)
    assert 0 < len(refusals) < 10
    assert "could not stop inside" in refusals[-1]


def test_each_mode_has_its_own_gains_unless_it_shares_the_controllers():
    gains = make_loop(modes=MODES).assembly.gains()
    assert (gains["arm"]["kp"][0], gains["soft.arm"]["kp"][0], "timid.arm" in gains) == (600, 30, False)


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ({"controlers": {"arm": {}}}, r"modes\.odd: unknown key 'controlers'. Did you mean 'controllers'"),
        ({"controllers": {"arm": {"params": {"kp": -1}}}}, r"modes\.odd\.controllers\.arm\.params\.kp"),
        ({"controllers": {"arm": {"type": "GRAVITY_COMPENSATION"}}}, r"modes\.odd.*gravity"),
        ({"limits": {"lower": -0.1}}, "the same in every mode"),
        ({"reference": {"velocity": 50}}, r"modes\.odd\.reference\.velocity"),
    ],
)
def test_every_mode_is_checked_when_the_loop_is_built(mode, cause):
    with pytest.raises(InputError, match=cause):
        make_loop(modes={"odd": mode})


def test_check_judges_every_mode(cli, write):
    config = {"extends": "fr3", "modes": {"wild": {"controllers": {"arm": {"params": {"kd": 500}}}}}}
    status, output, _ = cli("check", write("robot.yaml", config))
    assert (status, [line.split(":")[0] for line in output.splitlines() if "FAIL" in line]) == (
        1,
        ["FAIL  stability in mode wild"],
    )
