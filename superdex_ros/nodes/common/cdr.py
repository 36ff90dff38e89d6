"""States and commands as serialised bytes, which spares the control step rclpy's conversions."""

import struct
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver
from superdex_ros.nodes.common.messages import command_message, stamp_ns
from superdex_ros.runtime.cadence import NS_PER_S
from superdex_ros.runtime.state_merger import state_values
from superdex_ros.safety.driver_message import DriverMessage
from superdex_ros.safety.stop_plan import MOST_POINTS

_DURATION = struct.Struct("=iI")


class CommandEncoder:
    """A driver's message as bytes. Only the numbers change, so they are written into one that was serialised once."""

    def __init__(self, driver: Driver) -> None:
        # All are made now, since the ones for a stop are needed when there is no time to spare.
        counts = range(1, MOST_POINTS + 1) if driver.plays_trajectories else [1]
        self._templates = {count: _Template(driver, count) for count in counts}

    def encode(self, command: DriverMessage) -> bytes:
        return self._templates[len(command.times_ns)].filled(command)


class _Template:
    """A message with this many points. Its layout is found by serialising numbers that can be recognised."""

    def __init__(self, driver: Driver, count: int) -> None:
        markers = -1.2345678912345e-123 * np.arange(1.0, 1 + count * 3 * len(driver.joints))
        times_ns = tuple(1_234_567_890_987_654_321 + index for index in range(count))
        message = command_message(driver, DriverMessage(times_ns, markers.reshape(count, 3, -1)))
        self._data = data = bytearray(serialize_message(message))
        offsets = np.array([data.find(marker.tobytes()) for marker in markers])
        # CDR aligns doubles to 8 bytes, counted from after its four-byte header.
        self._doubles = np.frombuffer(data, np.float64, (len(data) - 4) // 8, offset=4)
        self._taken = np.flatnonzero(offsets >= 0)
        self._places = (offsets[self._taken] - 4) // 8
        found = [data.find(_DURATION.pack(*divmod(time_ns, NS_PER_S))) for time_ns in times_ns]
        self._time_offsets = [offset for offset in found if offset >= 0]  # a forward controller has no times

    def filled(self, command: DriverMessage) -> bytes:
        self._doubles[self._places] = command.points.take(self._taken)
        for offset, time_ns in zip(self._time_offsets, command.times_ns, strict=False):
            _DURATION.pack_into(self._data, offset, *divmod(time_ns, NS_PER_S))
        return bytes(self._data)


class StateMessage(NamedTuple):
    stamp_ns: int
    frame: str
    names: tuple[str, ...]
    values: Array  # as from `state_values`


class _Shape(NamedTuple):
    fields: struct.Struct  # the stamp, then everything that must be as before
    same: tuple[Any, ...]
    frame: str
    names: tuple[str, ...]
    rows: list[slice | None]  # the bytes of the positions, velocities and efforts, for those that it has
    absent: bytes  # a row of NaN


class StateDecoder:
    """A serialised JointState as arrays. rclpy reads the first of each shape; the rest only have new numbers."""

    def __init__(self) -> None:
        self._shapes: dict[int, _Shape] = {}

    def decode(self, data: bytes) -> StateMessage:
        if (shape := self._shapes.get(len(data))) and (decoded := _read(shape, data)):
            return decoded
        message = deserialize_message(data, JointState)
        values = state_values(message.name, message.position, message.velocity, message.effort)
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
    values = np.frombuffer(b"".join([data[row] if row else shape.absent for row in shape.rows]))
    return StateMessage(fields[0] * NS_PER_S + fields[1], shape.frame, shape.names, values)


def _shape_of(message: Any, data: bytes) -> _Shape:
    layout = "<4xiI"

    def align(size: int) -> str:
        return f"{-(struct.calcsize(layout) - 4) % size}x"  # CDR counts from after its four-byte header

    for index, text in enumerate([message.header.frame_id, *message.name]):
        layout += f"I{len(text.encode()) + 1}s"
        layout += align(4) + ("I" if index == 0 else "")
    rows: list[slice | None] = []
    for count in (len(message.position), len(message.velocity), len(message.effort)):
        layout += "I"
        layout += align(8) if count else ""
        start = struct.calcsize(layout)
        rows.append(slice(start, start + 8 * count) if count == len(message.name) else None)
        layout += f"{8 * count}x"
    fields = struct.Struct(layout)
    absent = np.full(len(message.name), np.nan).tobytes()
    return _Shape(fields, fields.unpack_from(data)[2:], message.header.frame_id, tuple(message.name), rows, absent)
