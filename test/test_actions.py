import mujoco
import numpy as np
import pytest
from support import FR3, Stepper, fr3_with_hand, make_loop

from superdex_ros.errors import InputError
from superdex_ros.loop import Action, JointGoal
from superdex_ros.motion.action_file import read_actions


def parts(interpolation="hold", **entries):
    return {"interpolation": interpolation, "parts": entries}


def test_scale_offset_and_bias_go_to_the_named_joint_unclipped():
    part = {
        "type": "joint_position",
        "joints": FR3[::-1],
        "scale": 0.5,
        "offset": {"fr3_joint7": 0.2},
        "encoder_bias": {"fr3_joint7": 0.01},
    }
    stepper = Stepper(actions=parts(arm=part))
    stepper.send(Action((1.5, 0, 0, 0, 0, 0, -0.2)))
    assert stepper.loop.motions.goals.position == pytest.approx([-0.1, *stepper.loop.robot.home[1:6], 0.94])


def test_clipping_happens_where_it_is_declared():
    part = {
        "type": "joint_position",
        "joints": FR3[:3:2],
        "input_max": {"fr3_joint1": 1},
        "scale": 0.5,
        "max": {"fr3_joint3": 0.2},
    }
    stepper = Stepper(actions=parts(arm=part))
    stepper.send(Action((3, 3)))
    assert stepper.loop.motions.goals.position[[0, 2]].tolist() == [0.5, 0.2]


@pytest.mark.parametrize(("anchor", "expected"), [("measured", 0.01), ("goal", 0.03)])
def test_a_delta_is_applied_once_for_each_action(anchor, expected):
    stepper = Stepper(actions=parts(arm={"type": "relative_joint_position", "joints": FR3[:1], "anchor": anchor}))
    stepper.loop.submit(0, Action((0.01,)))
    stepper.send(Action((0.01,)))
    for _ in range(5):
        stepper.loop.update_goal(stepper.now, stepper.state)
        stepper.step()
    stepper.send(Action((0.01,)))
    assert stepper.loop.motions.goals.position[0] == pytest.approx(expected)


def test_a_live_anchor_reads_the_position_on_every_step_until_actions_stop():
    stepper = Stepper(actions=parts(arm={"type": "relative_joint_position", "joints": FR3[:1], "anchor": "live"}))
    stepper.send(Action((0.001,)))
    references = [record.reference_position[0] for record in stepper.follow(80)]
    assert references[:3] == pytest.approx([0.001, 0.002, 0.003])
    assert references[-1] == pytest.approx(0.05)  # 0.1 s of them


@pytest.mark.parametrize(
    ("interpolation", "expected"),
    [("hold", [0.18] * 5 + [0.08] * 5), ("linear", [0.084, 0.108, 0.132, 0.156, 0.18, 0.16, 0.14, 0.12, 0.1, 0.08])],
)
def test_held_and_linear_references_in_five_passes(interpolation, expected):
    """Goals of 0.18 m and then 0.08 m, at 0.1 s apart with passes of 0.02 s, from a start at 0.06 m."""
    slide = {"type": "joint_position", "joints": FR3[:1], "offset": 0}
    stepper = Stepper(actions=parts(interpolation, slide=slide), rates={"goal": 10, "control": 50})
    references = []
    for index, position in enumerate(np.linspace(0.06, 0.15, 10)):
        stepper.position[0] = position
        if index % 5 == 0:
            stepper.send(Action(((0.18, 0.08)[index // 5],)))
        record = stepper.step()
        assert record.pass_index == index % 5
        references.append(record.reference_position[0])
    assert references == pytest.approx(expected, abs=1e-12)


def test_a_pose_ramps_over_its_share_along_the_shortest_arc():
    actions = parts("linear", arm={"type": "delta_pose"}) | {"ramp_ratio": 0.2}
    stepper = Stepper("fr3_osc", actions=actions, rates={"goal": 20})
    start = stepper.loop.motions.goals.poses["arm"]
    stepper.send(Action((0.01, 0, 0, 0, 0, 2 * np.pi - 0.1)))
    errors = np.array([start.error_to(stepper.step().reference_poses["arm"]) for _ in range(7)])
    shares = np.array([1, 2, 3, 4, 5, 5, 5]) / 5
    np.testing.assert_allclose(errors, np.outer(shares, [0.01, 0, 0, 0, 0, -0.1]), atol=1e-12)


def test_with_held_actions_the_pd_has_no_kick_and_a_goal_is_still_limited():
    stepper = Stepper("fr3_joint_actions", actions={"interpolation": "hold"}, limits={"effort_rate": np.inf})
    stepper.step()
    stepper.velocity[0] = 0.02
    stepper.send(Action((0.1, 0, 0, 0, 0, 0, 0)))
    assert stepper.step().command.effort[0] == pytest.approx(600 * 0.05 - 30 * 0.02)
    stepper.send(JointGoal(("fr3_joint1",), (2.0,)))
    assert stepper.step().reference_position[0] == pytest.approx(0.05, abs=1e-4)


def test_a_wild_action_under_hold_is_a_fault_before_any_torque():
    stepper = Stepper("fr3_joint_actions", actions={"interpolation": "hold"})
    stepper.send(Action((50, 0, 0, 0, 0, 0, 0)))
    assert stepper.step().command is None


@pytest.mark.parametrize("profile", ["fr3", "gen3"])
def test_a_velocity_is_followed_and_ends_when_actions_stop(superdex_rig, profile):
    arm = superdex_rig(profile, actions=parts("limited", arm={"type": "joint_velocity"}))
    arm.play([[0.4, 0, 0, 0, 0, 0, 0]] * 30)
    assert arm.plant.velocity[0] == pytest.approx(0.4, abs=0.01)
    arm.run_until(arm.at_rest, 1)
    assert arm.plant.position[0] < 0.45


def test_a_velocity_stops_at_the_joints_limit(superdex_rig):
    arm = superdex_rig("fr3", actions=parts("limited", arm={"type": "joint_velocity", "joints": FR3[3:4]}))
    arm.play([[5]] * 150)
    assert arm.position["fr3_joint4"] == pytest.approx(-0.162, abs=0.005)  # where its speed envelope ends


def test_an_effort_is_sent_and_is_a_fault_when_actions_stop(superdex_rig):
    arm = superdex_rig(
        "fr3", controllers={"arm": {"type": "JOINT_TORQUE"}}, actions=parts(arm={"type": "joint_effort", "scale": 2})
    )
    arm.play([[1, 0, 0, 0, 0, 0, 0]] * 3)
    assert arm.trace.steps["command_effort"][-1, 0] == pytest.approx(2, abs=0.01)
    assert "no effort action has come" in arm.run_until_fault(0.2)


def test_a_gripper_goes_from_open_to_closed(write):
    gripper = {"type": "gripper", "joints": ["finger"], "open": 0.04, "closed": 0}
    stepper = Stepper(
        **fr3_with_hand(write), actions=parts("limited", hand=gripper, arm={"type": "joint_position", "joints": FR3})
    )
    for value, position in ((-1, 0.04), (0.5, 0.01), (7, 0)):
        stepper.send(Action((value, 0.25, 0, 0, 0, 0, 0, 0)))
        assert stepper.loop.motions.goals.position[[7, 0]] == pytest.approx([position, 0.25])


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"a": {"type": "joint_effort"}}, "reads target_effort, so this part would do nothing"),
        ({"a": {"type": "joint_position", "impedance": "variable_kp", "kp_max": 9}}, "reads target_joint_gains"),
        ({"a": {"type": "joint_position", "impedance": "variable_kp"}}, "kp_max: needs a value"),
        ({"a": {"type": "joint_position", "frame": "world"}}, "does not take this key"),
        ({"a": {"type": "joint_position"}, "b": {"type": "joint_velocity"}}, "already set by the part 'a'"),
        ({"a": {"type": "joint_position", "joints": ["nose"]}}, "unknown joint 'nose'"),
        ({"a": {"type": "gripper", "joints": FR3[:1]}}, "open: needs a value"),
    ],
)
def test_parts_that_cannot_work_are_refused(entries, cause):
    with pytest.raises(InputError, match=cause):
        make_loop(actions=parts(**entries))


def test_mujocos_own_position_actuator_closes_the_loop(superdex_rig, write):
    """kp 100 and kv 6.366, with ctrl 0.03468, q 0.06821 and v -0.05890, give -2.978 N m."""
    model = """<mujoco><worldbody><body name="a"><joint name="first" axis="0 1 0" damping=".3" frictionloss=".1"/>
    <geom size=".05" pos=".2 0 0"/><body name="b" pos=".4 0 0"><joint name="second" axis="0 1 0" armature=".1"/>
    <geom size=".05" pos=".2 0 0"/></body></body></worldbody><actuator><position joint="second" kp="100" kv="6.366"/>
    <position joint="first" kp="50" kv="3"/></actuator></mujoco>"""
    config = {
        "description": str(write("arm.xml", model)),
        "gravity": "loop",
        "rates": {"goal": 50, "control": 1000},
        "delay": 0,
        "drivers": {"servo": {"type": "forward_command_controller", "interface": "position"}},
        "actions": parts(arm={"type": "joint_position", "scale": 0.5, "offset": 0.02, "encoder_bias": 0.01}),
    }
    arm = superdex_rig(write("arm.yaml", config))
    model, data = arm.plant.model, arm.plant.data
    data.qpos[1], data.qvel[1] = 0.06821, -0.05890
    arm.send_action([0.1, (0.03468 - 0.01) / 0.5])
    arm.advance(0.001)

    assert data.ctrl == pytest.approx([0.03468, 0.06])  # the actuators are in the other order
    assert data.qfrc_actuator[1] == pytest.approx(-2.978, abs=5e-4)
    inertial = np.zeros(2)
    mujoco.mj_mulM(model, data, inertial, data.qacc)
    assert np.abs([data.qfrc_passive[1:] + 1, data.qfrc_constraint[:1], data.qfrc_bias[:1]]).min() > 0
    assert inertial == pytest.approx(
        data.qfrc_actuator + data.qfrc_passive + data.qfrc_constraint - data.qfrc_bias, abs=1e-8
    )


CSV = "0.5,-1,0\n1e-1,2.25,3\n"


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        "a,b,c\n" + CSV.strip(),
        "Run 12 of the reach policy\n\njoint 1;joint 2;joint 3\n" + CSV.replace(",", ";").replace(".", ","),
        "0,1,2\n" + CSV,
        "# from numpy.savetxt\n" + CSV.replace(",", "  "),
        CSV.replace(",", "\t").replace("-1", "\N{MINUS SIGN}1"),
        "\n " + CSV.replace(",", " , ").replace("\n", ",\n\n,,\n"),
        '"0,5","-1","0"\n"0,1","2,25","3"\n',
    ],
)
def test_a_csv_as_people_save_it(write, content):
    assert read_actions(write("a.csv", content), 3).tolist() == [[0.5, -1, 0], [0.1, 2.25, 3]]


@pytest.mark.parametrize("header", ["0,1,2\n", "a,b,c\n"])
def test_only_one_row_is_taken_for_a_header(write, header):
    assert read_actions(write("a.csv", header + "0,1,2\n" * 2), 3).tolist() == [[0, 1, 2]] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,c\n\n1,2\n", "a.csv:3: 2 values, where an action has 3"),
        (CSV + "0,1,2,3\n", "a.csv:3: 4 values.*index column"),
        (CSV + "\n1,NaN,3\n", "a.csv:4: value 2 is nan"),
        ("nan,nan,nan\n" + CSV, "a.csv:1: value 1 is nan"),
        ("1,,3\n" + CSV, "a.csv:1: value 2 is ''"),
        ("1,x,3\n" + CSV, "a.csv:1: value 2 is 'x'"),
        (CSV + "a,b,c\n", "a.csv:3: value 1 is 'a'"),
        ("a,b,c\n", "holds no action"),
        (CSV.encode("utf-16"), "Save it as 'CSV UTF-8'"),
    ],
)
def test_a_bad_csv_names_the_line(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read_actions(write("a.csv", content), 3)


def test_run_plays_npy_and_csv_alike(run_json, cli, tmp_path):
    actions = np.linspace(0, 0.4, 45)[:, None] * np.ones(7)
    np.save(tmp_path / "a.npy", actions)
    np.savetxt(tmp_path / "a.csv", actions, delimiter=",", header=",".join(FR3), comments="")
    first, second = (run_json("fr3_joint_actions", "--actions", tmp_path / name) for name in ("a.npy", "a.csv"))
    assert (first["goal_steps"], first["command_digest"]) == (45, second["command_digest"])
    longer = run_json("fr3_joint_actions", "--actions", tmp_path / "a.npy", "--duration", 3)
    assert longer["final_position"]["fr3_joint4"] == pytest.approx(-2.3562 + 0.2, abs=0.002)
    np.save(tmp_path / "objects.npy", np.array([{}]))
    assert (
        "not a .npy array of real numbers" in cli("run", "fr3_joint_actions", "--actions", tmp_path / "objects.npy")[2]
    )
