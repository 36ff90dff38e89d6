"""States and commands as serialised bytes, which spares the control step rclpy's conversions."""

import struct
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, Setpoint
from superdex_ros.loop.cadence import NS_PER_S
from superdex_ros.loop.state import state_values
from superdex_ros.nodes.messages import from_setpoint, stamp_ns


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
