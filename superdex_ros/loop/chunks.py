"""The rows of chunks, from their arrival until each is due. Times are in ns on the loop's clock."""

import math
from collections import deque
from typing import NamedTuple

from superdex_ros.errors import InputError
from superdex_ros.model.state import NEVER
from superdex_ros.motion.chunk import Chunk, ChunkRow
from superdex_ros.motion.coordinator import Arrival
from superdex_ros.motion.following.senders import Rivalry
from superdex_ros.motion.parts import ActionLayout

LATEST_START_S, LATEST_END_S = 1.0, 10.0  # after its arrival. A chunk outlives its sender by at most this long
_LOOK_AHEAD_NS = 250_000_000  # more than a path's lead and its easing together
_CLOSEST_POINTS_NS = 15_000_000  # of a path. At a high goal rate, all rows would cost more than a control period
_STAMP_SLACK_NS = 20_000_000  # the newest state that a sender can know of is about this old


class LateChunk(InputError):
    """A chunk that has come too late to be of use."""


class Row(NamedTuple):
    due_ns: int
    values: tuple[float, ...]
    arrival: Arrival  # of its chunk
    observed_ns: int
    number: int  # in its chunk, from 1


class RowQueue:
    """One timeline of rows. A row is in force for a goal period from when it is due, and is past after that."""

    def __init__(self, layout: ActionLayout, control_period_s: float) -> None:
        self.goal_id: int | None = None  # of the newest chunk, while it has rows to come
        self._period_ns, self._has_deltas = layout.period * 1e9, layout.has_deltas
        self._early_ns = round(control_period_s * 1e9 / 2)  # a row goes to the control step that is nearest to it
        self._stride = math.ceil(_CLOSEST_POINTS_NS / self._period_ns)
        self._waiting: deque[Row] = deque()
        self._previous: Row | None = None  # the last that was taken or passed over
        self._started_ns = NEVER

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def is_due(self, now_ns: int) -> bool:
        return bool(self._waiting) and self._waiting[0].due_ns <= now_ns + self._early_ns

    def note_new_start(self, now_ns: int) -> None:
        """The loop starts again, so nothing that was observed until now may be acted on."""
        self._started_ns, self._previous = now_ns, None

    def check(self, now_ns: int, chunk: Chunk, sender: str) -> None:
        """Raise `InputError` if the chunk must not be added now."""
        if self._waiting and (owner := self._waiting[-1].arrival.sender) != sender:
            raise Rivalry(f"{repr(owner) if owner else 'another sender'} has a chunk running. Cancel it, or let it end")
        if not chunk.rows:
            return
        start_ns = self._start_of(chunk, now_ns)
        begins_s = (start_ns - now_ns) / 1e9
        ends_s = begins_s + len(chunk.rows) * self._period_ns / 1e9
        slack_s = _STAMP_SLACK_NS / 1e9
        if begins_s > LATEST_START_S + slack_s:
            raise InputError(
                f"the chunk would start in {begins_s:.3g} s, and the limit is {LATEST_START_S:g} s. Its start must be "
                "on the robot's clock, and from after the last reset"
            )
        if ends_s > LATEST_END_S + slack_s:
            raise InputError(f"the chunk would end in {ends_s:.3g} s, and the limit is {LATEST_END_S:g} s")
        if ends_s <= 0:
            raise LateChunk(f"all rows of the chunk are past: it ended {-ends_s:.3g} s ago, on the robot's clock")
        if start_ns - chunk.age_ns < self._started_ns - _STAMP_SLACK_NS:
            raise LateChunk("the chunk answers an observation from before the loop started again")

    def is_overtaken(self, chunk: Chunk) -> bool:
        """Whether the chunk that is running comes from a later observation than this one."""
        if not (self._waiting and self._previous) or chunk.start_ns is None:
            return False
        is_running = self._previous.arrival.id == self._waiting[0].arrival.id
        return is_running and self._previous.observed_ns > chunk.start_ns - chunk.age_ns + _STAMP_SLACK_NS

    def add(self, now_ns: int, arrival: Arrival, chunk: Chunk) -> None:
        """Put a chunk in place of the rows that are due from its start on. Raises `InputError` as `check` does."""
        self.check(now_ns, chunk, arrival.sender)
        start_ns, half_period_ns = self._start_of(chunk, now_ns), self._period_ns / 2
        observed_ns = start_ns - chunk.age_ns
        # Deltas keep to the periods of those before them, or the arm's speed would depend on when chunks come.
        served_ns = self._served_ns(now_ns, chunk)
        if served_ns is not None:
            periods = 1 if chunk.start_ns is None else round((start_ns - served_ns) / self._period_ns)
            start_ns = served_ns + round(periods * self._period_ns)
        rows = [
            Row(start_ns + round(index * self._period_ns), values, arrival, observed_ns, index + 1)
            for index, values in enumerate(chunk.rows)
        ]
        rows = [row for row in rows if served_ns is None or row.due_ns > served_ns + half_period_ns]
        if not rows:
            raise LateChunk("all rows of the chunk are past: an earlier chunk has filled their periods")
        self._waiting = deque([*(row for row in self._waiting if row.due_ns < start_ns - half_period_ns), *rows])
        self.goal_id = arrival.id

    def take(self, now_ns: int) -> tuple[Row, ChunkRow]:
        """Remove the rows that are due, and return the newest, as it was queued and as an input."""
        before, row = self._previous, self._waiting.popleft()
        while self.is_due(now_ns):
            before, row = row, self._waiting.popleft()
        self._previous = row
        path = [before, row] if before and before.arrival.id == row.arrival.id else [row]
        later = self._following(row)
        path += later[:: -self._stride][::-1]
        # A chunk of one row is a single action, and more are likely to follow.
        ends = not later and row.number > 1
        times_ns, neighbours = tuple(one.due_ns for one in path), tuple(one.values for one in path)
        return row, ChunkRow(row.values, times_ns, neighbours, ends)

    def clear(self) -> None:
        self._waiting.clear()
        self.goal_id = None

    def _following(self, row: Row) -> list[Row]:
        """The rows that follow this one with no gap, as far as its path needs them."""
        rows = [row]
        for later in self._waiting:
            if rows[-1].due_ns > row.due_ns + _LOOK_AHEAD_NS or later.due_ns > rows[-1].due_ns + 1.5 * self._period_ns:
                break
            rows.append(later)
        return rows[1:]

    def _served_ns(self, now_ns: int, chunk: Chunk) -> int | None:
        """When the present period began, if it has had its delta and this chunk must not give it another."""
        is_single_action = chunk.start_ns is None and len(chunk.rows) == 1
        if is_single_action or not (self._has_deltas and self._previous):
            return None
        return self._previous.due_ns if now_ns <= self._previous.due_ns + self._period_ns + self._early_ns else None

    def _start_of(self, chunk: Chunk, now_ns: int) -> int:
        return now_ns if chunk.start_ns is None else chunk.start_ns
