"""Records to an MCAP file with ROS 2 encoding."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from superdex_ros.errors import InputError
from superdex_ros.loop.records import Record
from superdex_ros.trace.format import HEADER_NAME, INTEGERS, Packer, message_definition

_CHUNK_BYTES = 128 * 1024  # about half a second of a 7-joint arm at 500 Hz: what a crash can lose


class TraceWriter:
    def __init__(self, path: Path, header: Mapping[str, Any], epoch_ns: int = 0) -> None:
        """`epoch_ns` is added to the loop's times to give MCAP's log times."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb")
        except FileExistsError:
            raise InputError(f"{path} exists already, and a trace never overwrites. Choose another name") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        self.path = path
        self._packer, self._epoch_ns, self._latest_ns = Packer(header), epoch_ns, 0
        self._mcap = Writer(self._file, chunk_size=_CHUNK_BYTES)
        self._mcap.start(profile="ros2", library="superdex_ros")
        self._mcap.add_metadata(HEADER_NAME, {"header": json.dumps(header)})
        self._channels = {}
        for topic in INTEGERS:
            name = f"superdex_ros/msg/Trace{topic.rpartition('/')[2].title()}"
            schema = self._mcap.register_schema(name, "ros2msg", message_definition(topic, header).encode())
            self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})

    def write(self, record: Record) -> None:
        topic, data = self._packer.pack(record)
        # A simulation's clock starts again at a reset. Viewers need log times that do not.
        self._epoch_ns = max(self._epoch_ns, self._latest_ns - record.now_ns)
        self._latest_ns = time_ns = record.now_ns + self._epoch_ns
        self._mcap.add_message(self._channels[topic], time_ns, data, time_ns, record.index & 0xFFFFFFFF)

    def flush(self) -> None:
        """Make everything written so far readable."""
        self._mcap.flush()  # type: ignore[no-untyped-call,unused-ignore]

    def close(self, dropped: int = 0) -> None:
        with self._file:
            self._mcap.add_metadata(HEADER_NAME, {"dropped": str(dropped)})
            self._mcap.finish()  # type: ignore[no-untyped-call,unused-ignore]
