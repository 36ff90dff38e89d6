"""QoS profiles, and conversions between messages and arrays."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver
from superdex_ros.errors import InputError
from superdex_ros.goals.goal import Action, Input, JointGoal, PoseGoal
from superdex_ros.loop.cadence import NS_PER_S
from superdex_ros.loop.trajectory import EFFORT, POSITION, VELOCITY, Trajectory

# A best-effort subscription hears every publisher, and a reliable publisher reaches every subscription.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
COMMAND = QoSProfile(depth=1)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# In lockstep the controller answers each state with [episode, stamp in ns, 1 for each driver that it commanded].
ACKNOWLEDGEMENT_TOPIC = "lockstep/acknowledgement"
MAX_INPUT_BYTES = 64 * 1024  # serialised. Converting a longer one would delay a control step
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
    return JointTrajectory if driver.settings.plays_trajectories else Float64MultiArray


def from_trajectory(driver: Driver, trajectory: Trajectory) -> Any:
    if not driver.settings.plays_trajectories:
        return Float64MultiArray(data=doubles(trajectory.points[0, EFFORT if driver.on_effort else POSITION]))
    # The stamp stays zero, which means "on arrival". With any other, a point that is due at once is in the past.
    message = JointTrajectory(joint_names=driver.wire_names)
    for time_ns, values in zip(trajectory.times_ns, trajectory.points, strict=True):
        seconds, nanoseconds = divmod(time_ns, NS_PER_S)
        point = JointTrajectoryPoint(
            positions=doubles(values[POSITION]),
            velocities=doubles(values[VELOCITY]),
            effort=doubles(values[EFFORT] if driver.on_effort else None),
            time_from_start=Duration(sec=seconds, nanosec=nanoseconds),
        )
        message.points.append(point)
    return message


def to_trajectory(driver: Driver, message: Any) -> Trajectory:
    """Raises `InputError` for a message that the real controller would drop, or that the simulator cannot play."""
    count = len(driver.wire_names)
    if isinstance(message, Float64MultiArray):
        if len(message.data) != count:
            raise InputError(f"it has {len(message.data)} values for {count} joints")
        return Trajectory.single(EFFORT if driver.on_effort else POSITION, np.array(message.data))
    if sorted(message.joint_names) != sorted(driver.wire_names) or not message.points:
        raise InputError(f"a trajectory needs at least one point, for {', '.join(driver.wire_names)}")
    if stamp_ns(message) or any(point.accelerations for point in message.points):
        raise InputError("the simulator plays only trajectories that have a stamp of zero and no accelerations")
    times_ns = tuple(one.time_from_start.sec * NS_PER_S + one.time_from_start.nanosec for one in message.points)
    if any(later <= earlier for earlier, later in pairwise((-1, *times_ns))):
        raise InputError("the times of a trajectory's points must increase")
    points = np.zeros((len(times_ns), 3, count))
    for index, point in enumerate(message.points):
        for row, values in enumerate((point.positions, point.velocities, point.effort)):
            if len(values) == count:
                points[index, row] = values
            elif values or row == POSITION:
                raise InputError(f"a point needs {count} positions, and as many velocities and efforts or none")
        if point.effort and not driver.on_effort:
            raise InputError(f"{driver.name} is on position, and takes no efforts")
    if points[-1, VELOCITY].any():
        raise InputError("a trajectory must end at rest")
    order = [message.joint_names.index(name) for name in driver.wire_names]
    has_velocities = all(point.velocities for point in message.points)
    return Trajectory(times_ns, np.ascontiguousarray(points[:, :, order]), has_velocities)
