"""Taking inputs in without delaying a control step: a trajectory is checked a little after each one."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Iterator

from superdex_ros.errors import InputError
from superdex_ros.loop.inputs import cause_of
from superdex_ros.loop.records import ArrivalRecord, RefusalCause
from superdex_ros.motion.following.trajectory import Trajectory
from superdex_ros.runtime.runtime import Runtime

MAX_WAITING = 8  # trajectories
_WORK_SHARE = 0.25  # of each control period

OnArrival = Callable[[ArrivalRecord], None]


@dataclasses.dataclass(eq=False)
class _Waiting:
    trajectory: Trajectory
    sender: str
    on_arrival: OnArrival
    came_ns: int
    earlier_id: int  # of the last input before it
    circumstances: tuple[object, ...]
    work: Iterator[None]


class TrajectoryIntake:
    """Holds each trajectory back until its whole path has been checked. Other inputs pass it meanwhile."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._loop = runtime, runtime.loop
        self._waiting: deque[_Waiting] = deque()
        self._own_ids: deque[int] = deque(maxlen=MAX_WAITING)

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, now_ns: int, trajectory: Trajectory, sender: str, on_arrival: OnArrival) -> None:
        """`on_arrival` is called once the loop has accepted or refused it."""
        loop = self._loop
        if len(self._waiting) >= MAX_WAITING:
            reason = f"the limit of {MAX_WAITING} trajectories are waiting to be checked already"
            on_arrival(loop.inputs.refuse(now_ns, Trajectory, reason, "flood"))
            return
        work = loop.examine(now_ns, trajectory, self._runtime.merger.state())
        earlier_id = loop.inputs.arrivals
        self._waiting.append(_Waiting(trajectory, sender, on_arrival, now_ns, earlier_id, self._circumstances(), work))

    def drop(self, now_ns: int, trajectory: Trajectory | None = None) -> None:
        """Refuse this trajectory, or all that are waiting, since they were cancelled."""
        for waiting in list(self._waiting):
            if trajectory is None or waiting.trajectory is trajectory:
                self._refuse(now_ns, waiting, "it was cancelled while it was being checked", "inactive")

    def work(self, now_ns: int) -> None:
        """Go on with the oldest check, for a share of a control period."""
        waiting, deadline = self._waiting[0], time.perf_counter() + _WORK_SHARE * self._loop.robot.dt
        try:
            for _ in waiting.work:
                if time.perf_counter() > deadline:
                    return
        except InputError as error:
            self._refuse(now_ns, waiting, str(error), cause_of(error))
            return
        if waiting.circumstances != self._circumstances():
            self._refuse(now_ns, waiting, "the loop stopped or changed its mode while it was being checked", "inactive")
        elif self._is_overtaken(waiting):
            self._refuse(now_ns, waiting, "a newer goal came while it was being checked", "inactive")
        elif not self._loop.inputs:  # until they are applied, it is not known whether they overtake it
            self._submit(now_ns, waiting)

    def _circumstances(self) -> tuple[object, ...]:
        return self._loop.starts, self._loop.stops, self._loop.mode

    def _is_overtaken(self, waiting: _Waiting) -> bool:
        loop = self._loop
        dofs = loop.mode.abilities.driven_dofs(waiting.trajectory.names, "the trajectory")
        newest = [loop.motions.newest_id(name) for name, group in loop.groups.items() if set(group.joints) & set(dofs)]
        return any(goal_id > waiting.earlier_id and goal_id not in self._own_ids for goal_id in newest)

    def _submit(self, now_ns: int, waiting: _Waiting) -> None:
        self._waiting.remove(waiting)
        trajectory, state = waiting.trajectory, self._runtime.merger.state()
        if trajectory.start:  # it has a stamp, and the check has taken some of the time until then
            trajectory = dataclasses.replace(trajectory, start=trajectory.start - (now_ns - waiting.came_ns) / 1e9)
        record = self._loop.submit(now_ns, trajectory, state, waiting.sender, is_examined=True)
        self._own_ids.append(record.id)
        waiting.on_arrival(record)

    def _refuse(self, now_ns: int, waiting: _Waiting, reason: str, cause: RefusalCause) -> None:
        self._waiting.remove(waiting)
        waiting.on_arrival(self._loop.inputs.refuse(now_ns, Trajectory, reason, cause))
