"""The modes `impedance` and `guide`: pressing, giving way, walls, and switching."""

import math

import numpy as np
import pytest
from streams import PATHS, stream
from support import fr3_with_hand, make_loop, two_fr3s
from test_grippers import ON_EFFORT
from touching import TABLE_CUBE, contact_force, forces_while

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.runtime.mode_lease import LEASE_S, UNATTENDED_S, ModeLease
from superdex_ros.trace.replay import replay_trace

COMPLIANT = ["fr3", "ur5e", "ur5e_position"]
DOWN = [0, 0, -10]


def in_mode(superdex_rig, profile, mode, start=None, **overrides):
    arm = superdex_rig(profile, **overrides)
    if start:
        arm.send_pose_goal([*start[:2], 0.15]).wait()
        arm.send_pose_goal(start).wait()
    arm.advance(0.02)
    arm.set_mode(mode)
    return arm


def path_of(arm, seconds):
    points = [arm.tool_pose.p]
    for _ in range(round(seconds / 0.02)):
        arm.advance(0.02)
        points.append(arm.tool_pose.p)
    return np.array(points)


def top_speed(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=1).max() / 0.02


@pytest.mark.parametrize("profile", [*COMPLIANT, "fr3_hand"])
def test_it_presses_with_10_newtons_and_wipes_20_cm(profile, superdex_rig):
    arm = in_mode(superdex_rig, profile, "impedance", [0.45, -0.4, 0.02], **TABLE_CUBE)
    push = arm.send_wrench(DOWN, duration=10)
    arm.advance(3)
    assert contact_force(arm) == pytest.approx(10, abs=1)
    assert arm.wrench[2] == pytest.approx(10, abs=1)
    goal = arm.send_pose_goal([0.45, -0.2, 0.02])
    assert forces_while(arm, lambda: goal.status == "active") == pytest.approx(10, abs=2)
    assert (goal.status, push.status) == ("reached", "active")
    push.cancel()
    arm.advance(2)
    assert arm.tool_pose.p == pytest.approx((0.45, -0.2, 0.02), abs=0.003)
    assert arm.explain().layer is None
    assert replay_trace(arm.trace).is_identical


def test_it_wipes_a_table_that_has_friction(superdex_rig, write):
    rough = write(
        "rough.xml", '<mujoco><worldbody><geom type="plane" size="1 1 1" friction="0.4"/></worldbody></mujoco>'
    )
    arm = in_mode(superdex_rig, "fr3", "impedance", [0.45, -0.1, 0.01], sim={"scene": str(rough)})
    arm.send_wrench([0, 0, 10], frame="tool", duration=10)
    arm.advance(1.5)
    goal = arm.send_twist([0, 0.1, 0], duration=2)
    assert forces_while(arm, lambda: goal.status == "active").mean() == pytest.approx(10, abs=2)
    assert arm.tool_pose.p[1] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("profile", COMPLIANT)
def test_a_wrench_in_free_space_goes_only_a_little_way_and_lapses(profile, superdex_rig):
    arm = in_mode(superdex_rig, profile, "impedance")
    start = arm.tool_pose.p[2]
    for _ in range(50):
        push = arm.send_wrench(DOWN)
        assert top_speed(path_of(arm, 0.1)) < 0.08
    assert start - arm.tool_pose.p[2] == pytest.approx(0.06, abs=0.005)
    push.wait()
    arm.advance(3)
    assert arm.tool_pose.p[2] == pytest.approx(start, abs=0.003)


def test_a_wrench_that_cannot_be_exerted_is_refused(superdex_rig):
    arm = superdex_rig("fr3")
    with pytest.raises(InputError, match="such as 'impedance'"):
        arm.send_wrench(DOWN)
    arm.set_mode("impedance")
    for arguments, message in (
        ({"force": [0, 0, 100]}, "max_force is 60 N"),
        ({"force": [0, 0, math.nan]}, "finite"),
        ({"force": DOWN, "duration": 11}, "at most 10 s"),
        ({"force": DOWN, "frame": "moon"}, "frame must be"),
    ):
        with pytest.raises(InputError, match=message):
            arm.send_wrench(**arguments)


@pytest.mark.parametrize("ending", ["mode", "stop"])
def test_a_wrench_does_not_outlast_its_mode_or_a_stop(ending, superdex_rig):
    arm = in_mode(superdex_rig, "fr3", "impedance")
    push = arm.send_wrench(DOWN, duration=10)
    arm.advance(0.05)
    arm.stop() if ending == "stop" else arm.set_mode("default")
    assert push.status != "active"
    assert arm.loop.motions.reference.groups["arm"].wrench is None


@pytest.mark.parametrize("profile", COMPLIANT)
def test_pushed_20_cm_it_gives_way_and_comes_back(profile, superdex_rig):
    arm = in_mode(superdex_rig, profile, "impedance")
    arm.set_gains("arm", stiffness=200)
    start = np.array(arm.tool_pose.p)
    arm.inject("push", force=[0, 40, 0], duration=4)
    arm.advance(4)
    assert arm.tool_pose.p - start == pytest.approx([0, 0.2, 0], abs=0.012)
    assert top_speed(path_of(arm, 4)) < 0.45
    assert math.dist(arm.tool_pose.p, start) < 0.005


def test_each_axis_has_its_own_stiffness(superdex_rig):
    arm = in_mode(superdex_rig, "ur5e", "impedance")
    arm.set_gains("arm", stiffness=[200, 1000, 2000])
    start = np.array(arm.tool_pose.p)
    arm.inject("push", force=[10, 10, 10])
    arm.advance(3)
    assert arm.tool_pose.p - start == pytest.approx([0.05, 0.01, 0.005], abs=0.001)
    with pytest.raises(InputError, match="three for x, y and z"):
        arm.set_gains("arm", stiffness=[1, 2])


@pytest.mark.parametrize("profile", COMPLIANT)
def test_blocked_it_exerts_no_more_than_its_cap_and_carries_on(profile, superdex_rig):
    overrides = {"obstacles": {"table": None}, **TABLE_CUBE}
    arm = in_mode(superdex_rig, profile, "impedance", [0.45, -0.3, 0.03], **overrides)
    arm.set_gains("arm", max_force=30)
    goal = arm.send_pose_goal([0.45, -0.3, -0.15])
    arm.run_until(lambda: goal.status != "active")
    assert (goal.status, contact_force(arm)) == ("blocked", pytest.approx(30, abs=4))
    arm.send_pose_goal([0.45, -0.2, 0.1]).wait()


def test_a_twist_does_not_run_away_from_a_tool_that_is_held(superdex_rig):
    arm = in_mode(superdex_rig, "fr3", "impedance", [0.45, -0.3, 0.03], obstacles={"table": None}, **TABLE_CUBE)
    arm.send_twist([0, 0, -0.1], duration=3)
    arm.advance(3)
    assert arm.loop.motions.reference.tool_pose("arm").p[2] > -0.13


@pytest.mark.parametrize("profile", ["fr3", "ur5e"])
@pytest.mark.slow
def test_a_stream_lags_by_at_most_55_ms(profile):
    with Rig(profile) as arm:
        for path in PATHS.values():
            arm.reset()
            arm.set_mode("impedance")
            assert stream(arm, path, np.arange(0, 4, 1 / 30)).lag <= 0.055


@pytest.mark.parametrize("profile", ["fr3", "ur5e"])
def test_a_guided_arm_floats_stays_where_it_is_left_and_takes_no_goals(profile, superdex_rig):
    arm = in_mode(superdex_rig, profile, "guide")
    start = arm.tool_pose.p
    arm.inject("push", force=[0, 6, 0], duration=1.5)
    arm.advance(3)
    assert math.dist(arm.tool_pose.p, start) > 0.15
    assert top_speed(path_of(arm, 0.5)) < 0.005
    assert arm.explain().layer is None
    with pytest.raises(InputError, match="nothing in this mode"):
        arm.home()


@pytest.mark.parametrize(
    ("profile", "mode", "force", "overrides"),
    [
        ("fr3_hand", "guide", [0, 0, -40], {}),  # the table
        ("fr3", "guide", [-40, 0, -10], {}),  # itself, and its joints' limits
        ("ur5e", "guide", [30, 25, 0], {"limits": {"workspace": {"min": [0, -0.3, 0.1], "max": [0.6, 0.3, 0.8]}}}),
        ("fr3", "guide", [0, 30, 0], {"limits": {"upper": {"fr3_joint1": 0.4, "fr3_joint3": 0.4}}}),
        ("fr3", "impedance", [0, 80, 0], {"limits": {"workspace": {"min": [0, -0.3, 0.1], "max": [0.6, 0.3, 0.8]}}}),
        (
            "ur5e_position",
            "impedance",
            [0, 90, 0],
            {"limits": {"workspace": {"min": [0, -0.3, 0.1], "max": [0.6, 0.3, 0.8]}}},
        ),
    ],
)
def test_walls_stop_a_hard_push_with_no_fault(profile, mode, force, overrides, superdex_rig):
    arm = in_mode(superdex_rig, profile, mode, **overrides)
    arm.inject("push", force=force)
    points = path_of(arm, 3.5)
    assert math.dist(points[0], points[-1]) > 0.1
    assert top_speed(points) < 0.65
    assert top_speed(points[15:]) < 0.45


@pytest.mark.parametrize(
    ("profile", "mode"), [*((one, "impedance") for one in COMPLIANT), ("fr3", "guide"), ("ur5e", "guide")]
)
def test_a_switch_takes_one_step_and_moves_the_tool_by_under_2_mm(profile, mode, superdex_rig):
    arm = superdex_rig(profile)
    arm.send_pose_goal([0.4, 0.1, 0.4]).wait()
    for name in (mode, "default", *(["guide", "impedance"] if mode == "guide" else [])):
        arm.set_mode(name)
        arm.advance(arm.loop.robot.dt)
        assert arm.session.runtime.latest.mode == name
        points = path_of(arm, 1.2)
        assert np.linalg.norm(points - points[0], axis=1).max() < 0.002
        if name == "guide":
            arm.inject("push", force=[3, 8, 3], duration=0.6)
            arm.advance(2)


def test_a_stiff_mode_does_not_pull_back_an_arm_that_is_being_pushed(superdex_rig):
    for profile in ("fr3", "ur5e_position"):
        arm = in_mode(superdex_rig, profile, "impedance")
        arm.inject("push", force=[0, 3, 0])
        arm.advance(2)
        arm.set_mode("default")
        points = path_of(arm, 1.5)
        assert np.linalg.norm(points - points[0], axis=1).max() < 0.002


def test_an_arm_is_not_limp_after_a_fault(superdex_rig):
    arm = in_mode(superdex_rig, "fr3", "guide")
    arm.stop()
    arm.recover()
    assert arm.mode == "default"


def test_an_arm_is_limp_only_while_its_client_lives_or_it_is_being_moved(superdex_rig):
    arm = in_mode(superdex_rig, "ur5e", "guide", rates={"control": 250})
    lease = ModeLease(arm.session.pace, arm.session._activation.stop, lambda: arm.time)

    def seconds_until_it_ends(renewing_for=0.0):
        began = arm.time
        while not lease.check():
            assert arm.time - began < 2 * UNATTENDED_S
            if arm.time - began < renewing_for:
                lease.renew()
            arm.advance(0.1)
        assert (arm.mode, lease.check()) == ("default", "")
        return arm.time - began

    assert seconds_until_it_ends(renewing_for=UNATTENDED_S + 1) == pytest.approx(UNATTENDED_S + 1 + LEASE_S, abs=0.25)
    arm.set_mode("guide")
    arm.inject("push", force=[0, 3, 0], duration=2)
    assert UNATTENDED_S + 2 < seconds_until_it_ends() < UNATTENDED_S + 3


def test_the_modes_suit_a_config_that_adds_gravity_or_fingers(superdex_rig, write):
    gravity = {"gravity": "loop", "controllers": {"weight": {"type": "GRAVITY_COMPENSATION", "add": True}}}
    for profile, overrides in (
        ("fr3", gravity),
        ("fr3_hand", ON_EFFORT),
        ("fr3", fr3_with_hand(write)),
        ("fr3_osc", {}),
    ):
        arm = superdex_rig(profile, **overrides)
        for mode in ("impedance", "guide"):
            arm.set_mode(mode)
            assert top_speed(path_of(arm, 0.2)) < 0.001
        if "gripper" in arm.groups:
            arm.send_gripper_goal(0.5).wait()


@pytest.mark.parametrize(
    "overrides",
    [{"tool": None}, {"drivers": {"superdex_arm": {"interface": "position"}}, "controllers": {"arm": None}}],
)
def test_a_mode_that_does_not_fit_is_left_out_and_says_why(overrides, superdex_rig):
    arm = superdex_rig("fr3", **overrides)
    arm.send_joint_goal(fr3_joint1=0.1).wait()
    assert arm.modes == ["default"]
    with pytest.raises(InputError, match="'impedance' does not fit this config: "):
        arm.set_mode("impedance")


def test_a_mode_that_would_be_unstable_fails_no_check(cli, write):
    soft = {"controllers": {"arm": {"params": {"kp": 10, "kd": 2}}}, "rates": {"control": 50}, "delay": 0.02}
    status, output, _ = cli("check", write("slow.yaml", {"extends": "fr3", **soft}))
    assert (status, "mode impedance: left out" in output) == (0, True), output


def test_a_mode_that_a_config_changes_must_fit(write):
    with pytest.raises(InputError, match=r"modes\.impedance\.controllers\.arm.*stiffness"):
        make_loop(modes={"impedance": {"controllers": {"arm": {"params": {"stiffness": -1}}}}})
    controllers = {side: {"type": "CARTESIAN_IMPEDANCE", "group": side} for side in ("left", "right")}
    assert make_loop(two_fr3s(write), modes={"soft": {"controllers": controllers}}).modes["soft"].yielding_arms == {
        "left",
        "right",
    }


def test_a_position_arm_gets_impedance_with_a_wrist_sensor(superdex_rig):
    with pytest.raises(InputError, match="WRIST_WRENCH"):
        superdex_rig("gen3").set_mode("impedance")
    wrist = {"type": "WRIST_WRENCH", "link": "end_effector_link", "topic": "wrench"}
    arm = in_mode(superdex_rig, "gen3", "impedance", sensors={"wrist": wrist})
    start = arm.tool_pose.p[0]
    arm.inject("push", force=[20, 0, 0])
    arm.advance(2.5)
    assert arm.tool_pose.p[0] - start == pytest.approx(0.02, abs=0.002)
