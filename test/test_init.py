"""What `init` finds in a bare description, and what `check` says of its inertias."""

import numpy as np
import pytest
import yaml
from support import DATA, ROOT, chain_urdf, two_fr3s

from superdex_ros import Rig
from superdex_ros.checks.config import load_config
from superdex_ros.model.load import load_bot_prefab_from_file

CASES = DATA / "cases"
JAW = (CASES / "tool_is_the_jaw/arm.urdf").read_text()
PACKAGE = "<package format='3'><name>{}</name></package>"
XACRO = '<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


def test_a_single_jaw_is_a_gripper_and_not_the_tool(write):
    with Rig(write("arm.urdf", JAW)) as arm:
        assert (arm.loop.groups.arms[0].tool_link, arm.grippers) == ("gripper_frame_link", ["gripper"])
        arm.send_pose_goal([0.19, -0.05, 0.19]).wait()
        assert arm.position["gripper"] == pytest.approx(0, abs=0.001)
    assert load_config(write("bare.urdf", JAW.replace("gripper_frame_link", "marker"))).tool.link == "palm"


def test_a_single_jaw_opens_away_from_the_wrists_axis(write):
    jaw = (
        '<link name="moving_jaw"><inertial><origin xyz="0 0 0.05"/><mass value="0.05"/>'
        '<inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        '<joint name="last" type="revolute"><parent link="link_c"/><child link="moving_jaw"/>'
        '<origin xyz="0.01 0 0.1"/><axis xyz="0 -1 0"/><limit lower="-1.2" upper="0" effort="2" velocity="3"/></joint>'
    )
    gripper = load_config(write("arm.urdf", chain_urdf("abc", jaw))).gripper
    assert (gripper.open, gripper.closed) == (-1.2, 0)


@pytest.mark.parametrize(("parent", "leader"), [("a", "b"), ("b", "b"), ("b", "c"), ("e", "e")])
def test_a_linkage_beside_the_arm_is_not_taken_for_a_finger(write, parent, leader):
    rod = (
        f'<link name="rod"/><joint name="pivot" type="continuous"><parent link="link_{parent}"/><child link="rod"/>'
        f'<origin xyz="0.1 0 0"/><axis xyz="0 1 0"/><mimic joint="{leader}" multiplier="-1"/></joint>'
    )
    with Rig(write("arm.urdf", chain_urdf("abcdef", rod))) as arm:
        assert (arm.loop.groups.arms[0].tool_link, arm.grippers) == ("link_f", [])


@pytest.mark.parametrize("model", ["fr3", "ur5e", "gen3"])
def test_the_home_of_an_arm_that_is_singular_at_zero_lets_the_tool_move_every_way(model):
    with Rig(ROOT / f"config/models/{model}.urdf") as arm:
        start = np.array(arm.tool_pose.translation)
        for way in ([0.02, 0.02, 0.01], [-0.02, -0.02, -0.02]):
            arm.send_pose_goal(start + way).wait()


def test_the_home_of_a_standing_arm_is_not_in_the_table(write):
    tool = (
        '<link name="tool0"/><joint name="mount" type="fixed"><parent link="link_c"/><child link="tool0"/>'
        '<origin xyz="0.2 0 -0.35"/></joint>'
    )
    urdf = chain_urdf("abc", tool).replace('<axis xyz="0 0 1"/>', '<axis xyz="0 1 0"/>')
    path = write("arm.urdf", urdf.replace('<axis xyz="0 1 0"/>', '<axis xyz="0 0 1"/>', 1))
    assert "table" in load_config(path).obstacles
    with Rig(path) as arm:
        assert arm.tool_pose.translation[2] > 0.03


def test_two_arms_become_two_groups(write):
    description = yaml.safe_load(two_fr3s(write, "fr3_hand").read_text())["description"]
    with Rig(description) as robot:
        assert robot.groups == ["left", "right", "left_gripper", "right_gripper"]
        assert [arm.tool_link for arm in robot.loop.groups.arms] == ["left_hand_tcp", "right_hand_tcp"]


@pytest.mark.parametrize("dynamics", ['friction="8"', 'damping="100"'])
def test_gains_and_speeds_allow_for_friction_and_damping(write, dynamics):
    with Rig(write("stiff.urdf", chain_urdf("ab").replace("<limit", f"<dynamics {dynamics}/><limit"))) as arm:
        arm.send_joint_goal(a=1, b=0.5).wait()


def test_motors_that_are_too_weak_for_any_gains_are_named(cli, write):
    urdf = chain_urdf("abcd").replace('effort="50"', 'effort="0.5"').replace("0 0 0.1", "0 0 0.3")
    status, _, errors = cli("init", write("weak.urdf", urdf))
    assert (status, "at b, whose limit is 0.5" in errors) == (2, True)


def test_an_arm_that_only_a_mocap_body_moves_is_named_as_such(cli):
    status, _, errors = cli("init", CASES / "mocap_arm_refusal/arm.xml")
    assert (status, "only the fingers have actuators" in errors) == (2, True)


def test_an_arm_with_no_masses_gets_no_made_up_efforts_and_fails_on_effort(cli, write):
    status, config, errors = cli("init", CASES / "no_inertias_pass/arm.urdf")
    data = yaml.safe_load(config)
    assert (status, data["drivers"]["superdex_arm"]["interface"], "effort" in data["limits"]) == (0, "position", False)
    assert "no moving link has a mass" in errors
    assert "no moving link has a mass" in cli("check", write("position.yaml", config))[1]
    data["drivers"]["superdex_arm"] |= {"interface": "effort", "p": 1, "d": 0.2}
    data |= {"limits": {"effort": 9}, "controllers": {"arm": {"type": "BASIC_JSC_PD", "params": {"kp": 1, "kd": 0.2}}}}
    status, output, _ = cli("check", write("effort.yaml", data))
    assert (status, "FAIL  model: no moving link has a mass" in output) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('izz="0.01"', 'izz="0.05"', "moments of inertia that no solid has: link_a"),
        ('ixx="0.01" iyy="0.01" izz="0.01"', 'ixx="1" iyy="1" izz="1"', "more inertia than their mass can have"),
        ('<mass value="1"/>', '<mass value="0"/>', "a shape but no mass: link_a"),
    ],
)
def test_impossible_inertias_are_named(cli, write, old, new, words):
    shape = '<visual><geometry><sphere radius=".02"/></geometry></visual>'
    urdf = chain_urdf("ab").replace("</inertial>", f"</inertial>{shape}")
    assert ";" not in next(line for line in cli("check", write("good.urdf", urdf))[1].splitlines() if "model:" in line)
    assert words in cli("check", write("bad.urdf", urdf.replace(old, new, 1)))[1]


def test_xacro_takes_arguments_and_finds_a_sibling_package(cli, write):
    pytest.importorskip("xacro")
    body = chain_urdf("a").partition(">")[2].removesuffix("</robot>").replace('upper="3"', 'upper="$(arg reach)"')
    write("src/vendor/parts_folder/package.xml", PACKAGE.format("arm_parts"))
    write("src/vendor/parts_folder/part.xacro", XACRO.format(body))
    write("src/arm_description/package.xml", PACKAGE.format("arm_description"))
    include = '<xacro:include filename="$(find arm_parts)/part.xacro"/>'
    path = write("src/arm_description/urdf/arm.xacro", XACRO.format(include))
    status, _, errors = cli("check", path, "--arg", "name:=a")
    assert (status, "--arg reach:=VALUE" in errors) == (2, True)
    config = write("arm.yaml", cli("init", path, "--arg", "name:=a", "--arg", "reach=1.5")[1])
    with Rig(config) as arm:
        assert arm.joint_limits["a"] == (-3, 1.5)
    write("src/vendor/parts_folder/package.xml", PACKAGE.format("other"))
    errors = cli("check", config)[2]
    assert (errors.count("it needs the package arm_parts"), "InputError" in errors) == (1, False)


def test_meshes_are_found_by_a_packages_name_and_collada_by_its_twin(write):
    corners = [(x, y, z) for x in (-0.02, 0.02) for y in (-0.02, 0.02) for z in (0, 0.1)]
    write("Vendor_Repository/package.xml", PACKAGE.format("arm_description"))
    write("Vendor_Repository/meshes/link.obj", "".join(f"v {x} {y} {z}\n" for x, y, z in corners))
    mesh = '<collision><geometry><mesh filename="package://arm_description/meshes/link.dae"/></geometry></collision>'
    path = write("Vendor_Repository/urdf/arm.urdf", chain_urdf("ab").replace("</inertial>", f"</inertial>{mesh}"))
    assert [len(link.collision_shapes) for link in load_bot_prefab_from_file(path).links] == [0, 1, 1]


def test_a_generated_home_points_the_tool_down_and_keeps_the_elbow_up():
    with Rig(ROOT / "config/models/ur5e.urdf") as arm:
        assert arm.tool_pose.rotation_matrix()[2, 2] < -0.7
        arm.send_pose_goal([0.4, 0.1, 0.4]).wait()


HAND = """<mujoco><compiler angle="radian"/><worldbody><body name="arm" pos="0 0 0.3">
  <joint name="turn" range="-1 1"/><geom size="0.03"/><site name="attachment_site"/>
  <site name="grasp_site" pos="0.1 0 0"/>
  <body name="left_finger" pos="0.1 0 0"><joint name="left" type="slide" axis="0 1 0" range="0 0.04"/>
    <geom type="box" size="0.02 0.008 0.01"/></body>
  <body name="right_finger" pos="0.1 0 0"><joint name="right" type="slide" axis="0 -1 0" range="0 0.04"/>
    <geom type="box" size="0.02 0.008 0.01"/></body>
</body></worldbody><equality><joint joint1="right" joint2="left"/></equality>
<actuator><position joint="turn" kp="10"/><position joint="left" kp="100"/></actuator>
<keyframe><key name="home" qpos="0 0.03 0.03"/></keyframe></mujoco>"""


def test_fingers_are_closed_where_they_meet_and_the_tool_is_between_them(write):
    with Rig(write("hand.xml", HAND)) as arm:
        arm.send_gripper_goal(0).wait()
        assert (arm.holding, arm.position["left"]) == (False, pytest.approx(0.008, abs=0.001))
        assert arm.loop.groups.arms[0].tool_link == "grasp_site"


def test_a_motor_that_turns_without_end_is_no_part_of_the_gripper(write):
    motor = (
        '<link name="prop"><inertial><mass value="0.01"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5"/></inertial></link>'
        '<joint name="gripper_motor" type="continuous"><parent link="palm"/><child link="prop"/></joint></robot>'
    )
    with Rig(write("arm.urdf", JAW.replace("</robot>", motor))) as arm:
        assert arm["gripper"].joint_names == ["gripper"]


def test_wrist_links_that_are_built_to_pass_each_other_do_not_jam(write):
    wrist = """<mujoco><compiler angle="radian"/><worldbody><body name="forearm" pos="0 0 0.3">
      <joint name="a" range="-1 1"/><geom size="0.02"/>
      <body name="upper" pos="0 0 0.1"><joint name="b" range="-1 1"/><geom size="0.02" pos="0.05 0 0"/>
        <body name="middle"><joint name="c" axis="0 1 0" range="-0.1 2"/><geom size="0.005"/>
          <body name="lower"><joint name="d" range="-0.1 0.1"/><geom size="0.02" pos="0 0 0.05"/></body>
    </body></body></body></worldbody></mujoco>"""
    path = write("wrist.xml", wrist)
    with Rig(path, {"home": 0}) as arm:
        arm.send_joint_goal(c=1.5).wait()
