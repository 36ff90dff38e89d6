"""The built-in sensors, by type name."""

from superdex_ros.components.sensors.camera import CameraSensor
from superdex_ros.components.sensors.joints import JointEncoder, VelocityEstimator
from superdex_ros.components.sensors.wrench import WristWrench

SENSORS = {
    "SENSOR_CAMERA": CameraSensor,
    "JOINT_ENCODER": JointEncoder,
    "VELOCITY_ESTIMATOR": VelocityEstimator,
    "WRIST_WRENCH": WristWrench,
}
