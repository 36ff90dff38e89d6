import numpy as np
import pytest
from support import ROOT, vendor_file

from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.load import load_bot_prefab_from_file
from superdex_ros.model.transform import TransformRT

# Under launch_testing's pytest plugin, importorskip here would end the whole collection.
try:
    import pinocchio as pin
except ImportError:
    pytestmark = pytest.mark.skip(reason="pip install pin")


def their_model(path, prefab):
    if path.suffix == ".urdf":
        return pin.buildModelFromUrdf(str(path))
    if path.suffix == ".xml":
        return pin.buildModelFromMJCF(str(path))
    # Pinocchio cannot read a bot file, so this checks the calculation and not the reading.
    model, places = pin.Model(), {None: (0, pin.SE3.Identity())}
    for link in prefab.links:
        pose = link.joint.parent_link_from_joint
        joint, place = places[link.parent]
        place = place * pin.XYZQUATToSE3([*pose.translation, *np.divide(pose.rotation, np.linalg.norm(pose.rotation))])
        if link.joint.num_dofs:
            joint = model.addJoint(joint, pin.JointModelRevoluteUnaligned(*link.joint.axis), place, link.joint.name)
            place = pin.SE3.Identity()
        xx, xy, xz, yy, yz, zz = link.moment_of_inertia
        inertia = pin.Inertia(
            link.mass, np.array(link.center_of_mass), np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        )
        model.appendBodyToJoint(joint, inertia, place)
        model.addFrame(pin.Frame(link.name, joint, 0, place, pin.FrameType.BODY))
        places[link.name] = (joint, place)
    return model


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("config/models/fr3.urdf", "fr3_link8"),
        ("config/models/ur5e.urdf", "tool0"),
        ("config/models/gen3.urdf", "end_effector_link"),
        ("robots/fr3/fr3.urdf", "fr3_rightfinger"),
        ("robots/ur5e/ur5e.urdf", "tool0"),
        ("robots/gen3/gen3_2f85.urdf", "gen3_robotiq_85_left_finger_tip_link"),
        ("robots/iiwa14/iiwa14.xml", "link7"),
        ("superdex/samples/bots/arms/fr3/fr3.superdex_bot", "fr3_link8"),
        ("superdex/samples/bots/arm_hand_combos/fr3_v2_2f_85/fr3_v2_2f_85.superdex_bot", "2f_85_left_finger_tip_link"),
        ("superdex/samples/bots/fun/example_bot_2dof/example_bot_2dof.superdex_bot", "ball"),
    ],
)
def test_pose_jacobian_inertia_and_gravity(name, tool):
    path = ROOT / name if name.startswith("config") else vendor_file(name)
    prefab = load_bot_prefab_from_file(path)
    ours, model = Kinematics(prefab, Tool(tool, TransformRT())), their_model(path, prefab)
    data, frame = model.createData(), model.getFrameId(tool)
    order = [model.joints[model.getJointId(joint.name)].idx_v for joint in prefab.dof_joints]
    armature = np.diag([joint.armature for joint in prefab.dof_joints])
    for position, velocity in np.random.default_rng(0).uniform(-2, 2, (10, 2, model.nv)):
        ours.set_state(position[order], velocity[order])
        q = pin.integrate(model, pin.neutral(model), position)
        pin.framesForwardKinematics(model, data, q)
        np.testing.assert_allclose(ours.world_from_tool().translation, data.oMf[frame].translation, atol=1e-9)
        np.testing.assert_allclose(ours.world_from_tool().rotation_matrix(), data.oMf[frame].rotation, atol=1e-9)
        jacobian = pin.computeFrameJacobian(model, data, q, frame, pin.LOCAL_WORLD_ALIGNED)
        np.testing.assert_allclose(ours.tool_jacobian(), jacobian[:, order], atol=1e-9)
        np.testing.assert_allclose(
            ours.mass_matrix() - armature, pin.crba(model, data, q)[np.ix_(order, order)], atol=1e-9
        )
        np.testing.assert_allclose(ours.gravity(), pin.computeGeneralizedGravity(model, data, q)[order], atol=1e-9)
        np.testing.assert_allclose(
            ours.bias(gravity=True), pin.nonLinearEffects(model, data, q, velocity)[order], atol=1e-9
        )
