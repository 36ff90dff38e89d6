"""QoS profiles, and conversions between messages and arrays."""

from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, Setpoint
from superdex_ros.drivers.trajectory import TrajectoryDriver
from superdex_ros.errors import InputError
from superdex_ros.goals.goal import Action, Input, JointGoal, PoseGoal
from superdex_ros.loop.cadence import NS_PER_S

# A best-effort subscription hears every publisher, and a reliable publisher reaches every subscription.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
COMMAND = QoSProfile(depth=1)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# In lockstep the controller answers each state with [episode, stamp in ns, 1 for each driver that it commanded].
ACKNOWLEDGEMENT_TOPIC = "lockstep/acknowledgement"
INPUT_TOPICS: dict[type, tuple[Any, str]] = {
    JointGoal: (JointState, "joint_goal"),
    PoseGoal: (PoseStamped, "pose_goal"),
    Action: (Float64MultiArray, "action"),
}


def stamp(time_ns: int) -> Any:
    seconds, nanoseconds = divmod(time_ns, NS_PER_S)
    return Time(sec=seconds, nanosec=nanoseconds)


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec * NS_PER_S + message.header.stamp.nanosec)


def wrench_values(message: Any) -> list[float]:
    force, torque = message.wrench.force, message.wrench.torque
    return [force.x, force.y, force.z, torque.x, torque.y, torque.z]


def doubles(values: Array | None) -> "array[float]":
    return array("d", b"" if values is None else values.tobytes())


def joint_state(
    names: Sequence[str], when: Any, position: Array | None, velocity: Array | None, effort: Array | None
) -> Any:
    message = JointState(
        name=list(names), position=doubles(position), velocity=doubles(velocity), effort=doubles(effort)
    )
    message.header.stamp = when
    return message


def status(level: bytes, name: str, message: str, values: Mapping[str, object]) -> Any:
    pairs = [
        KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
        for key, value in values.items()
    ]
    return DiagnosticStatus(level=level, name=name, message=message, values=pairs)


def to_input(message: Any) -> Input:
    if isinstance(message, JointState):
        return JointGoal(tuple(message.name), tuple(message.position))
    if isinstance(message, PoseStamped):
        p, q = message.pose.position, message.pose.orientation
        return PoseGoal((p.x, p.y, p.z), (q.x, q.y, q.z, q.w), message.header.frame_id)
    return Action(tuple(message.data[message.layout.data_offset :]))


def from_input(sent: Input) -> Any:
    if isinstance(sent, JointGoal):
        return JointState(name=list(sent.names), position=array("d", sent.positions))
    if isinstance(sent, Action):
        return Float64MultiArray(data=array("d", sent.values))
    message = PoseStamped()
    p, q = message.pose.position, message.pose.orientation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*sent.translation, *sent.rotation))
    message.header.frame_id = sent.frame
    return message


def command_type(driver: Driver) -> Any:
    return JointTrajectory if isinstance(driver, TrajectoryDriver) else Float64MultiArray


def from_setpoint(driver: Driver, setpoint: Setpoint) -> Any:
    position, velocity, effort = map(doubles, setpoint)
    if command_type(driver) is Float64MultiArray:
        return Float64MultiArray(data=effort if driver.on_effort else position)
    # With any stamp but zero, a point that is due at once is rejected as being in the past.
    point = JointTrajectoryPoint(positions=position, velocities=velocity, effort=effort)
    return JointTrajectory(joint_names=driver.wire_names, points=[point])


def to_setpoint(driver: Driver, message: Any) -> Setpoint:
    if isinstance(message, Float64MultiArray):
        values = np.array(message.data)
        return Setpoint(effort=values) if driver.on_effort else Setpoint(values)
    if sorted(message.joint_names) != sorted(driver.wire_names) or len(message.points) != 1:
        raise InputError(f"the simulator takes trajectories of one point, for {', '.join(driver.wire_names)}")
    point, order = message.points[0], [message.joint_names.index(name) for name in driver.wire_names]
    fields = (point.positions, point.velocities, point.effort)
    if any(len(values) not in (0, len(order)) for values in fields):
        raise InputError(f"each array of a point needs {len(order)} values, or none")
    return Setpoint(*(np.array(values)[order] if len(values) else None for values in fields))
