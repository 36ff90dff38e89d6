"""SuperDex's component model, with no simulator: `import superdex_ros.components as robotics`."""

from superdex_ros.components.actor import Actor, LinkActor
from superdex_ros.components.actuators.models import ActuatorObsv, ActuatorTarget
from superdex_ros.components.base import ActuatorBase, ControllerBase, SensorBase
from superdex_ros.components.controllers.articulated_pose import (
    ControllerMochiArticulatedPose,
    ControllerMochiArticulatedPoseObsv,
    ControllerMochiArticulatedPoseParams,
    ControllerMochiArticulatedPoseTarget,
)
from superdex_ros.components.controllers.basic_jsc import (
    ControllerBasicJscPd,
    ControllerBasicJscPdObsv,
    ControllerBasicJscPdParams,
    ControllerBasicJscPdTarget,
)
from superdex_ros.components.controllers.basic_osc import (
    ControllerBasicOscPd,
    ControllerBasicOscPdObsv,
    ControllerBasicOscPdParams,
    ControllerBasicOscPdTarget,
)
from superdex_ros.components.params import Error, NotPerJoint
from superdex_ros.components.sensors.camera import CameraSensor, CameraSensorParams
from superdex_ros.components.superdex.bot import Bot, create_bot, destroy_bot
from superdex_ros.components.superdex.context import (
    RoboticsContext,
    create_context,
    get_python_actuator,
    get_python_controller,
    get_python_sensor,
    register_python_actuator,
    register_python_controller,
    register_python_sensor,
)
from superdex_ros.components.superdex.registry import ActuatorHandle, BotHandle, ControllerHandle, SensorHandle
from superdex_ros.model.load import load_bot_prefab_from_file
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.transform import TransformRT

load_bot_prefab_from_urdf_file = load_bot_prefab_from_file

__all__ = [
    "Actor",
    "ActuatorBase",
    "ActuatorHandle",
    "ActuatorObsv",
    "ActuatorTarget",
    "Bot",
    "BotHandle",
    "BotPrefab",
    "CameraSensor",
    "CameraSensorParams",
    "ControllerBase",
    "ControllerBasicJscPd",
    "ControllerBasicJscPdObsv",
    "ControllerBasicJscPdParams",
    "ControllerBasicJscPdTarget",
    "ControllerBasicOscPd",
    "ControllerBasicOscPdObsv",
    "ControllerBasicOscPdParams",
    "ControllerBasicOscPdTarget",
    "ControllerHandle",
    "ControllerMochiArticulatedPose",
    "ControllerMochiArticulatedPoseObsv",
    "ControllerMochiArticulatedPoseParams",
    "ControllerMochiArticulatedPoseTarget",
    "Error",
    "LinkActor",
    "NotPerJoint",
    "RoboticsContext",
    "SensorBase",
    "SensorHandle",
    "TransformRT",
    "create_bot",
    "create_context",
    "destroy_bot",
    "get_python_actuator",
    "get_python_controller",
    "get_python_sensor",
    "load_bot_prefab_from_file",
    "load_bot_prefab_from_urdf_file",
    "register_python_actuator",
    "register_python_controller",
    "register_python_sensor",
]
