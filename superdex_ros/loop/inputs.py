"""Inputs, from their arrival until they are applied or refused."""

from collections.abc import Iterator
from dataclasses import dataclass

from superdex_ros.arrays import Array
from superdex_ros.errors import BadTarget, InputError, shortened
from superdex_ros.loop.chunks import LateChunk, RowQueue
from superdex_ros.loop.journal import Journal
from superdex_ros.loop.mode import Mode
from superdex_ros.loop.records import ArrivalRecord, GoalRecord, RefusalCause
from superdex_ros.motion.action import Action
from superdex_ros.motion.base import Input, Motion
from superdex_ros.motion.chunk import Chunk, ChunkRow
from superdex_ros.motion.coordinator import Arrival, MotionCoordinator
from superdex_ros.motion.following.playback import TrajectoryMove
from superdex_ros.motion.following.senders import Rivalry
from superdex_ros.motion.parts import ActionLayout
from superdex_ros.motion.status import GoalStatus, Status
from superdex_ros.safety.trajectory_check import check_trajectory

MAX_PENDING = 100  # inputs between two goal steps
_REPLACED = "a newer goal took its place"


@dataclass
class _Pending:
    arrival: Arrival
    sent: Input
    is_withdrawn: bool = False  # it was cancelled, and will only stop its groups


def cause_of(error: InputError) -> RefusalCause:
    if isinstance(error, Rivalry):
        return "rival"
    if isinstance(error, LateChunk):
        return "late"
    return "target" if isinstance(error, BadTarget) else "malformed"


class InputQueue:
    """Numbers the inputs, and turns those that are accepted into motions. Positions are for every DOF."""

    def __init__(self, journal: Journal, motions: MotionCoordinator, layout: ActionLayout, dt: float) -> None:
        """`dt` is the control period, in s."""
        self.arrivals = self.refusals = 0
        self.last_refusal = ""
        self.applied_id = 0  # of the last input that went into the goals
        self.rows = RowQueue(layout, dt)
        self._is_urgent = False
        self._journal, self._motions, self._layout = journal, motions, layout
        self._pending: list[_Pending] = []
        self._accepted_in_period = 0

    def __len__(self) -> int:
        return len(self._pending)

    def is_urgent(self, now_ns: int) -> bool:
        """Whether something should be applied at this control step, and not wait for a goal step."""
        return self._is_urgent or self.rows.is_due(now_ns)

    def try_out(self, now_ns: int, sent: Input, sender: str, mode: Mode, position: Array) -> None:
        """Raise the `InputError` that applying this input now would."""
        self._plan(Arrival(0, now_ns, sender), sent, mode, position)

    def check_path(self, sent: Input, mode: Mode, position: Array) -> Iterator[None]:
        """Raise `BadTarget` for a trajectory whose path is not allowed. It takes a while, and yields often."""
        move = sent.plan(mode.abilities, self._motions.motions, position)[0]
        if isinstance(move, TrajectoryMove):
            yield
            yield from check_trajectory(move.playback, mode.robot, mode.limits, mode.guards, self._motions.reference)

    def add(self, now_ns: int, sent: Input, sender: str) -> ArrivalRecord:
        """Queue an input, unless too many are waiting."""
        if max(len(self._pending), self._accepted_in_period) >= MAX_PENDING:
            reason = f"more than the limit of {MAX_PENDING} inputs arrived within one goal period"
            return self.refuse(now_ns, type(sent), reason, "flood")
        self.arrivals += 1
        self._accepted_in_period += 1
        self._pending.append(_Pending(Arrival(self.arrivals, now_ns, sender), sent))
        self._is_urgent |= sent.is_urgent or self._motions.expects_more(now_ns, type(sent))
        record = ArrivalRecord(self._journal.index, now_ns, self.arrivals, type(sent).__name__, sent, sender=sender)
        self._journal.add(record)
        return record

    def refuse(self, now_ns: int, kind: type, reason: str, cause: RefusalCause = "malformed") -> ArrivalRecord:
        """Count an input of this class as refused."""
        self.arrivals += 1
        self._count_refusal(reason)
        index = self._journal.index
        record = ArrivalRecord(index, now_ns, self.arrivals, kind.__name__, None, self.last_refusal, cause)
        self._journal.add(record)
        return record

    def withdraw(self, now_ns: int, goal_id: int | None, position: Array) -> None:
        """Cancel this input, or with None all of them."""
        if goal_id in (None, self.rows.goal_id):
            self.end_chunk("cancelled", "it was cancelled", position)
        for pending in self._pending:
            if goal_id in (None, pending.arrival.id) and not pending.is_withdrawn:
                pending.is_withdrawn = True
                self._journal.add_status(now_ns, GoalStatus(pending.arrival.id, "cancelled", "it was cancelled"))

    def note_goal_period(self) -> None:
        """Begin to count anew, for the limit on inputs in one period of the goal timer."""
        self._accepted_in_period = 0

    def apply(self, record: GoalRecord, mode: Mode, position: Array) -> None:
        """Apply each input once, in the order of arrival, and then the row of a chunk if one is due."""
        for pending in self._take():
            self._apply(record, pending, mode, position)
        if self.rows.is_due(record.now_ns):
            self._apply_row(record, mode, position)

    def drop(self, status: Status, reason: str) -> None:
        """End every input that is waiting, since the loop has stopped."""
        self.note_goal_period()
        waiting = [pending.arrival.id for pending in self._take() if not pending.is_withdrawn]
        self._motions.ended += [GoalStatus(one, status, reason) for one in (self.rows.goal_id, *waiting) if one]
        self.rows.clear()

    def end_chunk(self, status: Status, reason: str, position: Array) -> None:
        """Drop the rows that are still to come, and stop the arms that they were moving. Grippers keep their goal."""
        if (goal_id := self.rows.goal_id) is None:
            return
        self.rows.clear()
        self._motions.ended.append(GoalStatus(goal_id, status, reason))
        for name, motion in self._motions.motions.items():
            if motion.kind is ChunkRow and (motion.load or not motion.reference.group.is_gripper):
                self._motions.give_up(name, reason, position)

    def _take(self) -> list[_Pending]:
        taken, self._pending, self._is_urgent = self._pending, [], False
        return taken

    def _apply(self, record: GoalRecord, pending: _Pending, mode: Mode, position: Array) -> None:
        arrival, sent = pending.arrival, pending.sent
        try:
            sent.check(mode.abilities)  # the mode may have changed since it came
            if isinstance(sent, Chunk):
                self._queue_rows(record.now_ns, pending, sent, position)
                return
            motions = self._plan(arrival, sent, mode, position)
        except InputError as error:
            if not pending.is_withdrawn:
                self._count_refusal(str(error))
                self._motions.ended.append(GoalStatus(arrival.id, "refused", self.last_refusal))
            return
        if any(motion.reference.group in self._layout.groups for motion in motions):
            self.end_chunk("replaced", _REPLACED, position)
        if pending.is_withdrawn:  # it was sent in place of the goals before it, which must not go on either
            for motion in motions:
                group = motion.reference.group.name
                self._motions.halt(group, _REPLACED, position, status="replaced")
            if push := sent.push(mode.abilities):
                self._motions.pushes.end_on(push.arm, "replaced", "a newer wrench took its place")
            return
        self._motions.begin(record.now_ns, arrival, motions, position)
        if push := sent.push(mode.abilities):
            self._motions.pushes.begin(record.now_ns, arrival.id, push)
        record.was_set, self.applied_id = True, arrival.id
        if isinstance(sent, Action):
            record.action = sent.values

    def _queue_rows(self, now_ns: int, pending: _Pending, chunk: Chunk, position: Array) -> None:
        if chunk.rows and not pending.is_withdrawn and self.rows.is_overtaken(chunk):
            self._motions.ended.append(GoalStatus(pending.arrival.id, "replaced", "a newer chunk has overtaken it"))
            return
        if chunk.rows and not pending.is_withdrawn:
            earlier = self.rows.goal_id
            self.rows.add(now_ns, pending.arrival, chunk)
            if earlier:
                self._motions.ended.append(GoalStatus(earlier, "replaced", _REPLACED))
            return
        self.rows.check(now_ns, Chunk(()), pending.arrival.sender)
        self.end_chunk("replaced", _REPLACED, position)
        if not pending.is_withdrawn:
            self._motions.ended.append(GoalStatus(pending.arrival.id, "reached"))

    def _apply_row(self, record: GoalRecord, mode: Mode, position: Array) -> None:
        now_ns, (row, sent) = record.now_ns, self.rows.take(record.now_ns)
        arrival = row.arrival._replace(time_ns=now_ns)
        try:
            sent.check(mode.abilities)
            motions = self._plan(arrival, sent, mode, position)
        except InputError as error:
            self._count_refusal(f"row {row.number}: {error}")
            self.end_chunk("refused", self.last_refusal, position)
            return
        self._motions.begin(now_ns, arrival, motions, position, is_last=not self.rows)
        if not self.rows:  # its status is now for those motions to decide
            self.rows.clear()
        record.was_set, self.applied_id = True, arrival.id
        record.action, record.row_age = row.values, (now_ns - row.observed_ns) / 1e9

    def _plan(self, arrival: Arrival, sent: Input, mode: Mode, position: Array) -> list[Motion]:
        """The motions that this input would start. Raises `InputError` if it, a guard or a stream's owner refuses."""
        motions = sent.plan(mode.abilities, self._motions.motions, position)
        for motion in motions:
            motion.kind = type(sent)
            self._motions.admit(arrival, motion)
            for guard in mode.guards:
                guard.check_goal(motion)
        return motions

    def _count_refusal(self, reason: str) -> None:
        self.refusals += 1
        self.last_refusal = shortened(reason)
