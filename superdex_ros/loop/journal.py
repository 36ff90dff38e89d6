"""Numbering the loop's records, and handing them to whoever listens."""

from collections.abc import Callable
from typing import Any

from superdex_ros.loop.records import EventKind, EventRecord, Record, StatusRecord
from superdex_ros.motion.status import GoalStatus


class Journal:
    """Every record passes through here, in order."""

    def __init__(self) -> None:
        self.observers: list[Callable[[Record], None]] = []  # each is given every record
        self.status_observers: list[Callable[[GoalStatus], None]] = []  # each is told how every accepted goal ends
        self.index = 0  # of the next record

    def add(self, record: Record) -> None:
        """Hand on a record that was made with the present `index`."""
        self.index += 1
        for observe in self.observers:
            observe(record)

    def add_event(self, now_ns: int, kind: EventKind, **detail: Any) -> None:
        self.add(EventRecord(self.index, now_ns, kind, detail))

    def add_status(self, now_ns: int, status: GoalStatus) -> None:
        self.add(StatusRecord(self.index, now_ns, status))
        for observe in self.status_observers:
            observe(status)
