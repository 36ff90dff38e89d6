"""QoS profiles, and conversions between messages and arrays."""

import struct
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, Setpoint
from superdex_ros.drivers.trajectory import TrajectoryDriver
from superdex_ros.errors import InputError
from superdex_ros.goals.goal import Action, Input, JointGoal, PoseGoal
from superdex_ros.loop.cadence import NS_PER_S
from superdex_ros.loop.state import state_values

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


class CommandEncoder:
    """A driver's message as bytes. Only the numbers change, so they are spliced into one serialised once."""

    def __init__(self, driver: Driver) -> None:
        marker = np.full(len(driver.joints), -1.2345678912345e-123)
        template = serialize_message(from_setpoint(driver, driver.encode(marker, marker, marker)))
        self._head, *self._tails = bytes(template).split(marker.tobytes())

    def encode(self, setpoint: Setpoint) -> bytes:
        parts, tails = [self._head], iter(self._tails)
        for values in setpoint:
            if values is not None:
                parts += (values.tobytes(), next(tails))
        return b"".join(parts)


class StateMessage(NamedTuple):
    stamp_ns: int
    frame: str
    names: tuple[str, ...]
    values: Array  # positions, then velocities


class _Shape(NamedTuple):
    fields: struct.Struct  # the stamp, then everything that must be as before
    same: tuple[Any, ...]
    frame: str
    names: tuple[str, ...]
    position: slice
    velocity: slice
    no_velocity: bytes


class StateDecoder:
    """A serialised JointState as arrays. rclpy reads the first of each shape; the rest only have new numbers."""

    def __init__(self) -> None:
        self._shapes: dict[int, _Shape] = {}

    def decode(self, data: bytes) -> StateMessage:
        if (shape := self._shapes.get(len(data))) and (decoded := _read(shape, data)):
            return decoded
        message = deserialize_message(data, JointState)
        values = state_values(message.name, message.position, message.velocity)
        decoded = StateMessage(stamp_ns(message), message.header.frame_id, tuple(message.name), values)
        if len(self._shapes) >= 64:
            self._shapes.clear()
        if data.startswith(b"\0\1"):  # plain little-endian CDR, the only layout worked out below
            self._shapes[len(data)] = _shape_of(message, data)
        return decoded


def _read(shape: _Shape, data: bytes) -> StateMessage | None:
    fields = shape.fields.unpack_from(data)
    if fields[2:] != shape.same:
        return None
    values = np.frombuffer(data[shape.position] + data[shape.velocity] + shape.no_velocity)
    return StateMessage(fields[0] * NS_PER_S + fields[1], shape.frame, shape.names, values)


def _shape_of(message: Any, data: bytes) -> _Shape:
    layout = "<4xiI"

    def align(size: int) -> str:
        return f"{-(struct.calcsize(layout) - 4) % size}x"  # CDR counts from after its four-byte header

    for index, text in enumerate([message.header.frame_id, *message.name]):
        layout += f"I{len(text.encode()) + 1}s"
        layout += align(4) + ("I" if index == 0 else "")
    spans = []
    for count in (len(message.position), len(message.velocity)):
        layout += "I"
        layout += align(8) if count else ""
        spans.append(slice(struct.calcsize(layout), struct.calcsize(layout) + 8 * count))
        layout += f"{8 * count}x"
    fields = struct.Struct(layout)
    absent = np.full(len(message.name) - len(message.velocity), np.nan).tobytes()
    return _Shape(
        fields, fields.unpack_from(data)[2:], message.header.frame_id, tuple(message.name), spans[0], spans[1], absent
    )
