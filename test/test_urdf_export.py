"""The URDF that robot_state_publisher is given."""

from xml.etree import ElementTree

import numpy as np
import pytest
from support import make_loop

from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.load import load_bot_prefab_from_urdf_text
from superdex_ros.model.transform import TransformRT, from_pose

MJCF = """<mujoco model="a &lt;b&gt;"><asset><mesh name="wedge" file="wedge.obj" scale="2 2 2"/></asset>
<default><geom contype="0" conaffinity="0"/></default>
<worldbody><body name="base" pos="0.1 0 0.5" euler="0 90 30"><geom type="box" size=".1 .2 .3"/>
  <body name="upper" pos="0 0 .2" euler="10 -90 0"><joint name="lift" pos="0.05 0 0" axis="0 1 0" ref="20"/>
    <geom type="capsule" fromto="0 0 0 0 0 .3" size=".02"/><geom size=".1" group="3"/>
    <body name="hand" pos="0 0 .3"><joint name="slide" type="slide" range="0 .1"/><joint name="twist" axis="1 0 0"/>
      <geom type="mesh" mesh="wedge" pos="0.01 0.02 0.03"/><site name="tip" pos="0 0 .1"/>
</body></body></body></worldbody></mujoco>"""
WEDGE = "v 0 0 0\nv .1 0 0\nv 0 .05 0\nv 0 0 .02\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture
def mjcf(write):
    write("wedge.obj", WEDGE)
    return write("arm.xml", MJCF)


@pytest.mark.parametrize("robot", ["fr3", "ur5e", "gen3", "mjcf"])
def test_every_link_is_where_the_model_has_it(cli, mjcf, robot):
    robot = mjcf if robot == "mjcf" else robot
    ours = make_loop(robot).robot
    exported = load_bot_prefab_from_urdf_text(cli("urdf", robot, "--prefix", "left_")[1], "urdf", "left_")
    assert (exported.links[0].name, [joint.name for joint in exported.dof_joints]) == ("world", ours.joint_names)
    position = np.random.default_rng(0).uniform(-1, 1, ours.size)
    for link in ours.prefab.link_names:
        expected, found = (
            Kinematics(prefab, Tool(link, TransformRT())).root_from_tool_at(position)
            for prefab in (ours.prefab, exported)
        )
        assert max(found.distance_to(from_pose(ours.prefab.world_from_root) * expected)) < 1e-7


def test_an_mjcfs_visible_geoms_are_drawn_and_its_name_stays_text(cli, mjcf):
    robot = ElementTree.fromstring(cli("urdf", mjcf)[1])
    shapes = {
        link.get("name"): [shape.tag for shape in link.findall("visual/geometry/*")] for link in robot.iter("link")
    }
    assert robot.get("name") == "a <b>"
    assert [shapes[name] for name in ("base", "upper", "hand")] == [["box"], ["cylinder", "sphere", "sphere"], ["mesh"]]
    visual = robot.find("link[@name='hand']/visual")
    assert visual.find("geometry/mesh").attrib == {
        "filename": f"file://{mjcf.parent}/wedge.obj",
        "scale": "2.0 2.0 2.0",
    }
    origin = [float(word) for key in ("xyz", "rpy") for word in visual.find("origin").get(key).split()]
    assert origin == pytest.approx([0.01, 0.02, 0.03, 0, 0, 0], abs=1e-6)
