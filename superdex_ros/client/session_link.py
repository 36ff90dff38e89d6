"""The link to a loop and a simulated robot in this process."""

from collections.abc import Iterator
from typing import Any

from superdex_ros.arrays import Array
from superdex_ros.client.images import Frame
from superdex_ros.client.link import Link, Ticket
from superdex_ros.loop.assembly import Changes
from superdex_ros.motion.base import Input
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.runtime import JointSample
from superdex_ros.safety.fault import Fault
from superdex_ros.sim.session import Session


class SessionLink(Link):
    """Time is simulated, and passes only in `ticks`. The state is the plant's own, not what its encoders report."""

    def __init__(self, session: Session) -> None:
        super().__init__(RobotInfo.of(session.loop, is_lockstep=True))
        self._session = session
        session.loop.journal.status_observers.append(self._note_status)

    @property
    def mode(self) -> str:
        return self._session.loop.mode.name

    @property
    def fault(self) -> Fault | None:
        return self._session.loop.fault

    @property
    def holding(self) -> tuple[str, ...]:
        return self._session.loop.grippers.holding

    def wrench(self, arm: str) -> Array | None:
        return self._session.runtime.wrench(self._session.pace.now_ns, arm)

    def sample(self) -> JointSample:
        sim = self._session.sim
        return JointSample(sim.now_ns, sim.plant.position, sim.plant.velocity, sim.plant.reported_effort)

    def sample_for_policy(self) -> JointSample | None:
        return self._session.next_sample()

    def frame(self, camera: str, max_age_s: float) -> Frame:
        self._require_open()
        return Frame(self._session.sim.now_ns / 1e9, self._session.sim.image(camera))

    def finish_goal_period(self) -> None:
        self._require_open()
        self._session.step()
        while not self._session.goal_is_due:
            self._session.step()

    def ticks(self, seconds: float) -> Iterator[None]:
        self._require_open()
        for _ in range(self._session.sim.cadence.ticks_in(seconds)):
            self._session.step()
            yield

    def send(self, sent: Input) -> Ticket:
        self._require_open()
        return self._follow(self._session.send(sent))

    def cancel(self, ticket: Ticket) -> None:
        self._session.cancel(ticket.latest.id)

    def gain(self, controller: str, name: str) -> Any:
        return self._session.loop.assembly.gains()[controller].get(name)

    def set_mode(self, name: str) -> None:
        self._session.set_mode(name)

    def set_gains(self, changes: Changes) -> None:
        self._session.set_gains(changes)

    def stop(self) -> None:
        self._session.stop()

    def recover(self) -> None:
        self._session.reset_fault()

    def close(self) -> None:
        super().close()
        self._session.close()
