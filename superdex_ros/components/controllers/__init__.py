"""The built-in controllers, by type name. Each returns one effort for every DOF, in N m or N."""

from superdex_ros.components.controllers.admittance import Admittance
from superdex_ros.components.controllers.articulated_pose import ControllerMochiArticulatedPose
from superdex_ros.components.controllers.basic_jsc import ControllerBasicJscPd
from superdex_ros.components.controllers.basic_osc import ControllerBasicOscPd
from superdex_ros.components.controllers.compensation import CoriolisCompensation, GravityCompensation
from superdex_ros.components.controllers.impedance import CartesianImpedance, HandGuiding
from superdex_ros.components.controllers.joint_laws import JointPosition, JointTorque, JointVelocity
from superdex_ros.components.controllers.osc_pose import OscPose
from superdex_ros.components.controllers.posture import NullspacePosture

CONTROLLERS = {
    "BASIC_JSC_PD": ControllerBasicJscPd,
    "BASIC_OSC_PD": ControllerBasicOscPd,
    "MOCHI_ARTICULATED_POSE": ControllerMochiArticulatedPose,
    "GRAVITY_COMPENSATION": GravityCompensation,
    "CORIOLIS_COMPENSATION": CoriolisCompensation,
    "NULLSPACE_POSTURE": NullspacePosture,
    "CARTESIAN_IMPEDANCE": CartesianImpedance,
    "HAND_GUIDING": HandGuiding,
    "ADMITTANCE": Admittance,
    "OSC_POSE": OscPose,
    "JOINT_POSITION": JointPosition,
    "JOINT_VELOCITY": JointVelocity,
    "JOINT_TORQUE": JointTorque,
}
