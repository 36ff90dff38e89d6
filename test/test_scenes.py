"""Scenes around a robot, and the contacts that come with them."""

import pytest
from support import DATA
from touching import TABLE_CUBE

from superdex_ros import Rig
from superdex_ros.errors import InputError

BALL = '<body name="ball" pos="0.6 0.3 0.1"><freejoint/><geom size="0.03" mass="0.1"/></body>'


def scene(write, inner, head=""):
    return str(write("scene.xml", f"<mujoco>{head}<worldbody>{inner}</worldbody></mujoco>"))


def test_an_arm_pushes_the_cube_along_the_table(superdex_rig):
    arm = superdex_rig("gen3", **TABLE_CUBE)
    down = (0, 1, 0, 0)
    for point in ([0.45, -0.12, 0.2], [0.45, -0.12, 0.015], [0.45, 0.05, 0.015]):
        arm.send_pose_goal(point, down).wait()
    assert arm.objects["cube"].p[1] > 0.08
    arm.reset()
    assert arm.objects["cube"].p == (0.45, 0, 0.02)


def test_objects_rest_on_the_obstacles_of_a_scene_that_has_no_ground(write, superdex_rig):
    arm = superdex_rig("fr3", sim={"scene": scene(write, BALL)})
    arm.advance(1)
    assert arm.objects["ball"].p[2] == pytest.approx(0.03, abs=0.002)


def test_a_scene_is_found_beside_its_config_and_keeps_its_own_ground(write):
    floor = '<geom type="plane" size="1 1 1" pos="0 0 -0.2"/>'
    scene(write, floor + BALL, '<option timestep="0.01"/><keyframe><key name="home" qpos="0 0 5 1 0 0 0"/></keyframe>')
    arm = Rig(write("robot.yaml", {"extends": "ur5e", "sim": {"scene": "scene.xml"}}))
    arm.advance(1)
    assert arm.objects["ball"].p[2] == pytest.approx(-0.17, abs=0.002)


def test_a_scene_goes_around_an_mjcf_and_is_in_the_world_frame(write):
    arm = Rig(DATA / "cases/grasp_stops_the_arm/arm.xml", {"sim": {"scene": scene(write, BALL)}})
    assert {name: pose.p for name, pose in arm.objects.items()} == {"block": (0.35, 0, 0.2), "ball": (0.6, 0.3, 0.1)}
    raised = Rig("fr3", {"base_pose": {"translation": [0, 0, 0.5]}, **TABLE_CUBE})
    assert raised.objects["cube"].p == pytest.approx((0.45, 0, -0.48))


@pytest.mark.parametrize("profile", ["ur5e", "iiwa14", "gen3"])
def test_a_table_does_not_jam_the_first_link(profile, superdex_rig):
    arm = superdex_rig(profile, **TABLE_CUBE)
    arm.send_joint_goal({arm.joint_names[0]: 0.3}).wait()


@pytest.mark.parametrize(("name", "message"), [("tablecube", "table_cube"), ("gone.xml", "gone.xml")])
def test_a_scene_that_is_not_there_is_named(name, message):
    with pytest.raises(InputError, match=f"sim.scene.*{message}"):
        Rig("fr3", {"sim": {"scene": name}})


def test_placing_an_unknown_object_names_the_known_ones(superdex_rig):
    with pytest.raises(InputError, match="cube"):
        superdex_rig("fr3", **TABLE_CUBE).place("box", [0, 0, 0])
