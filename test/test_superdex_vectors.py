"""Efforts recorded from SuperDex 1.0.1's own controllers."""

import json

import numpy as np
import pytest
from support import DATA, ROOT, vendor_file

import superdex_ros.components as robotics
from superdex_ros.model.kinematics import Kinematics

VECTORS = json.loads((DATA / "superdex_vectors.json").read_text())


def prefab_of(name, write):
    robot = VECTORS["robots"][name]
    if "bot" in robot:
        return robotics.load_bot_prefab_from_file(write("robot.superdex_bot", robot["bot"]))
    return robotics.load_bot_prefab_from_file(vendor_file(f"superdex/samples/{robot['file']}"))


def prefab_for_efforts(case, write):
    """The efforts need only the chain and the limits, so the FR3 cases run on our own model, with no vendor's file."""
    if case["controller"] == "BASIC_JSC_PD":
        return None
    if case["robot"] != "fr3":
        return prefab_of(case["robot"], write)
    prefab = robotics.load_bot_prefab_from_file(ROOT / "config/models/fr3.urdf")
    for joint, limit in zip(prefab.dof_joints, case["effort_limits"], strict=True):
        joint.effort_limit = limit
    return prefab


def arguments(values):
    return {key: robotics.TransformRT(**value) if isinstance(value, dict) else value for key, value in values.items()}


def replay(case, prefab):
    context = robotics.create_context()
    controller = context.get_controller(context.create_controller(case["controller"], prefab, None))
    controller.configure_from_scene_entry(json.dumps(case["params"]), json.dumps(case.get("init_args", {})))
    name = type(controller).__name__
    if "controlled_dofs" in case:
        assert controller.get_controlled_dofs() == case["controlled_dofs"]
    for step in case["steps"]:
        if step.get("reset"):
            controller.reset()
        if "set_params" in step:
            controller.set_params(json.dumps(step["set_params"]))
        obsv, target = getattr(robotics, f"{name}Obsv"), getattr(robotics, f"{name}Target")
        efforts = controller.compute_output(obsv(**arguments(step["obsv"])), target(**arguments(step["target"])))
        np.testing.assert_allclose(efforts, step["efforts"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["id"])
def test_efforts(case, write):
    prefab = prefab_for_efforts(case, write)
    if case["lenient"] and any(
        np.min(value) < 0 for key, value in case["params"].items() if key.startswith(("K", "dead"))
    ):
        with pytest.raises(robotics.Error, match="must be at least 0"):
            replay(case, prefab)
    else:
        replay(case, prefab)


@pytest.mark.parametrize("name", VECTORS["robots"])
def test_dofs_are_in_superdexs_order(name, write):
    joints = prefab_of(name, write).dof_joints
    assert [joint.name for joint in joints] == VECTORS["robots"][name]["dof_joints"]
    np.testing.assert_allclose([joint.effort_limit for joint in joints], VECTORS["robots"][name]["effort_limits"])


@pytest.mark.parametrize(
    "case", [case for case in VECTORS["cases"] if case.get("simulated")], ids=lambda case: case["id"]
)
def test_kinematics_match_superdexs_simulator(case, write):
    prefab, link = prefab_of(case["robot"], write), case["init_args"]["eeLinkName"]
    replay(case, prefab)
    for obsv in (step["obsv"] for step in case["steps"]):
        prefab.world_from_root = robotics.TransformRT(**obsv["world_from_root"]).as_pose()
        kinematics = Kinematics(prefab)
        kinematics.set_state(np.array(obsv["dof_positions"]))
        ours, theirs = kinematics.world_from_link(link), robotics.TransformRT(**obsv["world_from_ee_link"])
        np.testing.assert_allclose(ours.error_to(theirs), 0, atol=1e-9)
        np.testing.assert_allclose(kinematics.link_jacobian(link).ravel(), obsv["ee_jacobian"], atol=1e-9)
