"""Collision shapes from descriptions and configs, the pairs that are watched, and what `check` says of them."""

import struct

import numpy as np
import pytest
from support import ROOT, chain_urdf, fr3_with_hand, make_loop, vendor_file

from superdex_ros.checks.collisions import judge_collisions
from superdex_ros.errors import InputError
from superdex_ros.model.collision.hull import hull_of_points
from superdex_ros.model.collision.model import Proximity
from superdex_ros.model.load import load_bot_prefab_from_file, published_description
from superdex_ros.settings import load_settings

BALL = {"type": "sphere", "position": [0.5, 0.3, 0.3], "radius": 0.05}
CORNERS = np.array([[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0, 0, 0.1]])
JAMMED = """<mujoco><worldbody><body name="base"><geom type="box" size=".05 .05 .05" pos="0 0 .05"/>
<body name="shoulder" pos="0 0 .138"><joint name="pan"/><geom type="box" size=".04 .04 .05" pos=".005 0 0" mass="1.5"/>
</body></body></worldbody><actuator><motor joint="pan" ctrlrange="-100 100"/></actuator></mujoco>"""
FOLDING = """<mujoco><compiler angle="radian"/><asset><mesh name="wedge" vertex="0 0 0 .1 0 0 0 .1 0 0 0 .1"/></asset>
<default><joint axis="0 1 0" range="-3 3"/></default><worldbody><geom type="plane" size="1 1 1"/>
<body name="post"><geom type="cylinder" size=".04 .1" pos="0 0 .1"/><geom size=".3" contype="0" conaffinity="0"/>
<body name="upper" pos="0 0 .25"><joint name="a"/><geom type="capsule" size=".02" fromto="0 0 0 0 0 .2"/>
<body name="fore" pos="0 0 .2"><joint name="b"/><geom type="capsule" size=".02" fromto="0 0 0 0 0 .2"/>
<body name="hand" pos="0 0 .2"><joint name="c"/><geom type="mesh" mesh="wedge" pos="0 0 .05"/>
</body></body></body></body></worldbody>{}</mujoco>"""


def pairs_of(loop):
    return {frozenset(names) for names in loop.collisions.names}


def with_collisions(*elements):
    """A chain whose last link has these elements."""
    before, _, after = chain_urdf(["a", "b"]).rpartition("</link>")
    return before + "".join(f"<collision>{element}</collision>" for element in elements) + "</link>" + after


def stl(corners):
    faces = [corners[list(face)] for face in ((0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3))]
    return (
        bytes(80) + struct.pack("<I", 4) + b"".join(struct.pack("<12fH", 0, 0, 0, *face.ravel(), 0) for face in faces)
    )


def test_a_urdf_gives_primitives_capsules_and_the_hulls_of_meshes(write, tmp_path):
    (tmp_path / "wedge.STL").write_bytes(stl(CORNERS * 1000))
    ends = [f'<origin xyz="{x} 0 0"/><geometry><sphere radius=".02"/></geometry>' for x in (-0.1, 0.1)]
    urdf = with_collisions(
        '<geometry><box size=".2 .4 .6"/></geometry>',
        '<origin rpy="0 1.5708 0"/><geometry><cylinder radius=".02" length=".2"/></geometry>',
        *ends,
        '<geometry><cylinder radius=".03" length=".2"/></geometry>',
        '<origin xyz="0 0 1"/><geometry><mesh filename="wedge.STL" scale=".001 .001 .001"/></geometry>',
    )
    box, capsule, cylinder, hull = load_bot_prefab_from_file(write("a.urdf", urdf)).links[-1].collision_shapes
    assert [shape.type for shape in (box, capsule, cylinder, hull)] == ["box", "capsule", "cylinder", "hull"]
    assert (box.size, capsule.size, hull.pose.translation) == ((0.1, 0.2, 0.3), (0.02, 0.1, 0), (0, 0, 1))
    assert np.array(sorted(hull.points)) == pytest.approx(np.array(sorted(CORNERS.tolist())))


def test_a_simplified_hull_encloses_its_mesh():
    random = np.random.default_rng(0)
    directions = random.normal(size=(5000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = directions * [0.3, 0.05, 0.05]
    hull = hull_of_points(points)
    assert len(hull.points) <= 1024
    beyond = (directions[:500] @ points.T).max(axis=1) - (directions[:500] @ np.array(hull.points).T).max(axis=1)
    assert 0 < beyond.max() < hull.size[0] + 1e-4 < 0.003


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        ('<geometry><mesh filename="package://gone/a.stl"/></geometry>', "a.stl is missing"),
        ('<geometry><mesh filename="a.dae"/></geometry>', "a.dae is not an STL or OBJ file"),
        ('<geometry><mesh filename="empty.stl"/></geometry>', "cannot read empty.stl"),
        ('<geometry><box size="1 1"/></geometry>', "must be 3 finite"),
        ("<geometry/>", "has no box"),
    ],
)
def test_check_says_that_a_description_has_no_usable_shapes(cli, write, element, cause):
    write("empty.stl", "")
    status, output, _ = cli("check", write("a.urdf", with_collisions(element)))
    assert status == 0
    assert "no usable collision shapes" in output
    assert cause in output


def test_check_names_the_links_that_lack_a_shape(write):
    loop = make_loop(write("a.urdf", with_collisions('<geometry><sphere radius=".02"/></geometry>')))
    assert "nothing guards link_a," in judge_collisions(loop).text


def test_an_mjcf_gives_the_geoms_that_collide_and_its_exclusions(write):
    loop = make_loop(write("a.xml", FOLDING.format("")))
    kinds = [[shape.type for shape in link.collision_shapes] for link in loop.robot.prefab.links]
    assert kinds == [["cylinder"], ["capsule"], ["capsule"], ["hull"]]
    assert {frozenset(pair) for pair in (("post", "fore"), ("upper", "hand"), ("hand", "table"))} <= pairs_of(loop)
    assert frozenset(("upper", "fore")) not in pairs_of(loop)
    hand = loop.collisions.names.index(("hand", "table"))
    assert loop.collisions.distances(np.zeros(3), np.array([hand])) == pytest.approx(0.7, abs=1e-4)
    excluded = make_loop(write("b.xml", FOLDING.format('<contact><exclude body1="hand" body2="upper"/></contact>')))
    assert pairs_of(loop) - pairs_of(excluded) == {frozenset(("upper", "hand"))}


def test_a_base_that_overlaps_the_first_link_is_named_and_does_not_jam_it(cli, write, run_json):
    path = write("arm.xml", JAMMED)
    assert "base and shoulder overlap by 12 mm at home" in cli("check", path)[1]
    assert run_json(path, "--goal", "pan=0.3")["goal_status"] == "reached"


def test_pairs_that_always_touch_or_that_the_config_ignores_are_left_out():
    pedestal = {"type": "box", "position": [0, 0, 0.15], "size": [0.2, 0.2, 0.3]}
    pairs = pairs_of(
        make_loop(obstacles={"pedestal": pedestal, "ball": BALL}, collision={"ignore": [["ball", "*[4-6]"]]})
    )
    for kept in (("fr3_link5", "pedestal"), ("fr3_link3", "ball"), ("fr3_link7", "ball"), ("fr3_link7", "fr3_link0")):
        assert frozenset(kept) in pairs
    for left_out in (("fr3_link1", "pedestal"), ("fr3_link5", "ball"), ("fr3_link5", "fr3_link7")):
        assert frozenset(left_out) not in pairs


def test_fingers_may_close_and_follow_their_leader(write):
    pad = {"type": "sphere", "position": [0, 0, 0.05], "radius": 0.005}
    shapes = {name: {**pad, "link": f"{name}_link"} for name in ("finger", "other_finger")}
    model = make_loop(**fr3_with_hand(write), collision={"shapes": shapes}, obstacles={"ball": BALL}).collisions
    assert not any({*names} == {*shapes} for names in model.names)
    pair, position = np.array([model.names.index(("other_finger", "ball"))]), np.array([0, 0, 0, -2, 0, 2, 0, 0.02, 0])
    assert model.may_touch[pair]
    distance, gradient = model.distances_and_gradients(position, pair)
    assert abs(gradient[0, 7]) > 0.1
    assert model.distances(position + 1e-6, pair) == pytest.approx(distance + 1e-6 * gradient.sum(), abs=1e-10)


@pytest.mark.parametrize("robot", ["fr3", "ur5e", "gen3", "robots/iiwa14/scene.xml"])
def test_the_quick_search_finds_what_a_full_one_does(robot):
    loop = make_loop(vendor_file(robot) if "/" in robot else robot, obstacles={"ball": BALL})
    model, proximity, poses = loop.collisions, Proximity(loop.collisions), loop.robot.sample_poses(200)[-12:]
    every, limits, found = np.arange(len(model)), np.full(len(model), 0.1), 0
    for position in np.linspace(poses[:-1], poses[1:], 60, axis=1).reshape(-1, loop.robot.size):
        near = np.flatnonzero(model.distances(position, every) < limits)
        assert proximity.nearer_than(limits, position)[0].tolist() == near.tolist()
        found += len(near)
    assert found > 100


def test_two_boxes_that_are_apart_are_never_taken_to_touch():
    """The oldest MuJoCo does that now and then."""
    loop = make_loop(obstacles={"crate": {"type": "box", "position": [3, 0, 0], "size": [0.3, 0.4, 0.5]}})
    pairs = np.flatnonzero([names == ("fr3_link7", "crate") for names in loop.collisions.names])
    assert min(loop.collisions.distances(pose, pairs).min() for pose in loop.robot.sample_poses(2000)) > 1


@pytest.mark.parametrize(("length", "pole"), [(0.4, 0.01), (0.01, 4)])
def test_parallel_capsules_have_their_true_distance(write, length, pole):
    urdf = with_collisions(f'<geometry><capsule radius=".01" length="{length}"/></geometry>')
    upright = {"type": "capsule", "start": [0.1, 0, 0.2 - pole / 2], "end": [0.1, 0, 0.2 + pole / 2], "radius": 0.01}
    model = make_loop(write("a.urdf", urdf), obstacles={"pole": upright}).collisions
    assert model.nearest(np.zeros(2)) == ("link_b", "pole", pytest.approx(0.08))


def test_a_published_description_keeps_the_shapes_of_the_configs_file():
    lines = (ROOT / "config/models/fr3.urdf").read_text().replace('"fr3_', '"left_fr3_').splitlines()
    bare = "".join(line for line in lines if "<collision>" not in line)
    prefab = published_description(bare, "robot_description", load_settings("fr3", {"prefix": "left_"}))
    assert (
        prefab.link("fr3_link5").collision_shapes == make_loop().robot.prefab.link("fr3_link5").collision_shapes != ()
    )


def test_init_has_a_table_unless_the_robot_hangs(cli, write):
    config = cli("init", write("up.urdf", chain_urdf("abc")))[1]
    assert "table:\n    type: plane" in config
    removed = config.replace("table:\n    type: plane\n    frame: base", "table: null")
    assert "no obstacles, not even a table" in cli("check", write("pedestal.yaml", removed))[1]
    assert "obstacles" not in cli("init", write("down.urdf", chain_urdf("abc").replace("0 0 0.1", "0 0 -0.1")))[1]


def test_check_fails_for_a_plane_that_faces_the_wrong_way():
    finding = judge_collisions(make_loop(obstacles={"table": {"normal": [0, 0, -1]}}))
    assert not finding.passed
    assert "and table overlap by" in finding.text


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"obstacles": {"a": {"type": "box", "position": [0, 0, 0]}}}, r"obstacles\.a\.size.*a box needs"),
        ({"obstacles": {"a": {**BALL, "size": [1, 1, 1]}}}, "a sphere takes only position, radius"),
        ({"obstacles": {"a": {**BALL, "radius": 0}}}, "above 0"),
        ({"obstacles": {"a": {**BALL, "position": [500, 0, 300]}}}, "at most 100"),
        ({"obstacles": {"a": {**BALL, "frame": "fr3_link3"}}}, "fixed frame"),
        ({"obstacles": {"table": {"normal": [0, 0, 0]}}}, "cannot be zero"),
        ({"obstacles": {"wall": {"type": "plane", "position": [0.8, 0, 0]}}}, r"wall\.normal.*a wall or a table"),
        ({"obstacles": {f"a{number}": BALL for number in range(101)}}, "limit of 100"),
        ({"collision": {"shapes": {"a": {"type": "plane", "link": "fr3_link8"}}}}, "a plane cannot move"),
        ({"collision": {"shapes": {"a": {**BALL, "link": "fr3_lnk8"}}}}, "fr3_link8"),
        ({"collision": {"ignore": [["fr3_link5", "tabel"]]}}, "'table'"),
    ],
)
def test_a_bad_shape_is_named(overrides, words):
    with pytest.raises(InputError, match=words):
        make_loop(**overrides)


def test_the_simulator_draws_obstacles_and_keeps_an_mjcfs_own_physics(superdex_rig, write):
    path, hand = write("a.xml", FOLDING.format("")), {"shapes": {"a": {**BALL, "link": "hand"}}}
    plain = superdex_rig(path, obstacles={"table": None}).plant.model
    model = superdex_rig(path, obstacles={"ball": BALL}, collision=hand).plant.model
    drawn = model.geom_group == 5
    assert model.geom_bodyid[drawn].tolist() == [0, 0, model.body("hand").id]
    assert not (model.geom_contype | model.geom_conaffinity)[drawn].any()
    assert model.body_mass.tolist() == plain.body_mass.tolist()
