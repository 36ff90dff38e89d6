"""Records to an MCAP file with ROS 2 encoding."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from superdex_ros.errors import InputError
from superdex_ros.loop.records import Record, StepRecord
from superdex_ros.trace.format import HEADER_NAME, INTEGERS, SIGNAL_DEFINITION, Packer, message_definition, pack_signals

_CHUNK_BYTES = 128 * 1024  # about half a second of a 7-joint arm at 500 Hz: what a crash can lose


class TraceWriter:
    """Writes one new file. It never overwrites."""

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
        self._packer, self._epoch_ns = Packer(header), epoch_ns
        self._mcap = Writer(self._file, chunk_size=_CHUNK_BYTES)
        self._mcap.start(profile="ros2", library="superdex_ros")
        self._mcap.add_metadata(HEADER_NAME, {"header": json.dumps(header)})
        self._channels: dict[str, int] = {}
        for topic in INTEGERS:
            self._add_channel(topic, topic.rpartition("/")[2].title(), message_definition(topic, header))

    def write(self, record: Record) -> None:
        self._add_message(record, *self._packer.pack(record))
        if isinstance(record, StepRecord):
            for topic, data in pack_signals(record):
                if topic not in self._channels:
                    self._add_channel(topic, "Signal", SIGNAL_DEFINITION)
                self._add_message(record, topic, data)

    def flush(self) -> None:
        """Make everything written so far readable."""
        self._mcap.flush()  # type: ignore[no-untyped-call,unused-ignore]

    def close(self, dropped: int = 0) -> None:
        with self._file:
            self._mcap.add_metadata(HEADER_NAME, {"dropped": str(dropped)})
            self._mcap.finish()  # type: ignore[no-untyped-call,unused-ignore]

    def _add_channel(self, topic: str, kind: str, definition: str) -> None:
        schema = self._mcap.register_schema(f"superdex_ros/msg/Trace{kind}", "ros2msg", definition.encode())
        self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})

    def _add_message(self, record: Record, topic: str, data: bytes) -> None:
        time_ns = record.now_ns + self._epoch_ns
        self._mcap.add_message(self._channels[topic], time_ns, data, time_ns, record.index & 0xFFFFFFFF)
