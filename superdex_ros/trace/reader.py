"""A trace file as numpy arrays. Reading one imports and runs nothing that it names."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from mcap.records import Channel, Chunk, Footer, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk
from numpy.typing import NDArray

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.files import MEGABYTE
from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.transform import from_pose
from superdex_ros.settings.parse import parse
from superdex_ros.settings.schema import Pose
from superdex_ros.trace.format import (
    ARRIVAL,
    CDR_HEADER,
    EVENT,
    FORMAT_VERSION,
    GOAL,
    HEADER_NAME,
    STEP,
    message_dtype,
    unpack_text_message,
)

MAX_RECORD_MEGABYTES = 64


@dataclass
class Trace:
    """`steps` and `goals` are structured arrays: `trace.steps["command_effort"]` has a row for each step."""

    header: dict[str, Any]
    steps: NDArray[np.void]
    goals: NDArray[np.void]
    arrivals: list[dict[str, Any]]
    events: list[dict[str, Any]]
    is_complete: bool  # False for a file that was cut short, or is still being written
    dropped: int  # records that the writer could not keep up with

    @property
    def joints(self) -> list[str]:
        return list(self.header["joints"])

    @property
    def time(self) -> Array:
        """Of each step, in s since the first record."""
        return np.asarray(self.seconds(self.steps["time_ns"]))

    @property
    def position(self) -> Array:
        """At each step, as the controllers saw it: continuous joints are unwrapped."""
        return self._seen("position")

    @property
    def velocity(self) -> Array:
        return self._seen("velocity")

    def caveats(self) -> list[str]:
        """What is missing from it, in sentences."""
        cut = [] if self.is_complete else ["The file is cut short; this covers it up to the cut."]
        return cut + [f"{self.dropped} records were dropped while recording."] * bool(self.dropped)

    def has(self, field: str) -> bool:
        return field in (self.steps.dtype.names or ()) or field in (self.goals.dtype.names or ())

    def seconds(self, time_ns: Any) -> Any:
        firsts = [rows[0] for rows in (self.steps, self.goals, self.arrivals, self.events) if len(rows)]
        return (time_ns - (min(firsts, key=lambda row: row["index"])["time_ns"] if firsts else 0)) / 1e9

    def goal_rows(self) -> NDArray[np.intp]:
        """For each step, the row of `goals` that was in force."""
        return (np.searchsorted(self.goals["index"], self.steps["index"]) - 1).clip(0)

    def kinematics(self) -> Kinematics:
        """Of the robot that was recorded, with its tool."""
        tool = self.header["tool"] and Tool(
            self.header["tool"]["link"], from_pose(parse(Pose, self.header["tool"]["offset"]))
        )
        return Kinematics(parse(BotPrefab, self.header["description"]), tool)

    def indices(self) -> NDArray[np.int64]:
        """Of all records, in order. In a whole trace they count up from zero."""
        listed = np.array([row["index"] for row in self.arrivals + self.events], dtype=np.int64)
        return np.sort(np.concatenate([self.steps["index"], self.goals["index"], listed]))

    def _seen(self, field: str) -> Array:
        values: Array = self.steps[field if self.has(field) else f"state_{field}"]
        return values


def load_trace(path: str | Path, progress: Callable[[int], object] = lambda _: None) -> Trace:
    """`progress` is told how many more bytes of the file have been read."""
    try:
        with Path(path).open("rb") as file:
            return _load(file, progress)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the trace is damaged ({type(error).__name__}: {error})") from None


def _load(file: IO[bytes], progress: Callable[[int], object]) -> Trace:
    metadata: dict[str, str] = {}
    topics: dict[int, str] = {}
    packed = {STEP: bytearray(), GOAL: bytearray()}
    texts: dict[str, list[dict[str, Any]]] = {ARRIVAL: [], EVENT: []}
    is_complete, skip = False, len(CDR_HEADER)
    for record in _records(file, progress):
        if isinstance(record, Message):
            topic = topics[record.channel_id]
            if topic in packed:
                packed[topic] += record.data[skip:]
            elif topic in texts:
                texts[topic].append(unpack_text_message(topic, record.data))
        elif isinstance(record, Channel):
            topics[record.id] = record.topic
        elif isinstance(record, Metadata) and record.name == HEADER_NAME:
            metadata |= record.metadata
        elif isinstance(record, Footer):
            is_complete = True
    if "header" not in metadata:
        raise InputError("not a superdex_ros trace, or cut short before its header")
    header = json.loads(metadata["header"])
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"its format {header['format_version']} is newer than {FORMAT_VERSION}. Upgrade superdex_ros")
    steps, goals = (np.frombuffer(packed[topic], message_dtype(topic, header)) for topic in (STEP, GOAL))
    return Trace(header, steps, goals, texts[ARRIVAL], texts[EVENT], is_complete, int(metadata.get("dropped", 0)))


def _records(file: IO[bytes], progress: Callable[[int], object]) -> Iterator[object]:
    """Up to the end of the file, or to the first place where it is cut or damaged."""
    limit, done = MAX_RECORD_MEGABYTES * MEGABYTE, 0
    try:
        for record in StreamReader(file, emit_chunks=True, record_size_limit=limit).records:  # type: ignore[arg-type,unused-ignore]
            if not isinstance(record, Chunk):
                yield record
                continue
            if record.uncompressed_size > limit:
                raise InputError(f"it has a chunk larger than the limit of {MAX_RECORD_MEGABYTES} MB")
            yield from breakup_chunk(record, validate_crc=True)
            progress(file.tell() - done)
            done = file.tell()
    except (OSError, InputError):
        raise
    except Exception:  # the reader, struct and the decompressor each have their own word for a cut
        return
