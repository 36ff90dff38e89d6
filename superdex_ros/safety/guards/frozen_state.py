"""A broadcaster goes on repeating its last values, with fresh stamps, when the hardware has stopped."""

from dataclasses import dataclass

from superdex_ros.arrays import Indices, selector
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import MOVING, Guard, GuardSetup, Measurement


@dataclass
class _DriverState:
    dofs: Indices
    columns: slice | Indices  # the same DOFs, for indexing
    timeout_ns: int
    seen: bytes = b""
    since_ns: int = 0


class FrozenStateGuard(Guard):
    """Latches a fault if a driver reports motion, and sends exactly the same values for longer than `state.timeout`."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self._moving = setup.robot.by_kind(MOVING)
        self._drivers = []
        for names in setup.robot.driver_joints.values():
            dofs = setup.robot.indices(names)
            self._drivers.append(_DriverState(dofs, selector(dofs), max(setup.sources.timeouts_ns[i] for i in dofs)))

    def start(self, measurement: Measurement) -> None:
        self.note_stall()

    def note_stall(self) -> None:
        # A state that stood still because none arrived was not frozen.
        for driver in self._drivers:
            driver.seen = b""

    def check_state(self, measurement: Measurement) -> None:
        now_ns, motion = measurement.now_ns, measurement.state.motion
        for driver in self._drivers:
            values = motion[:, driver.columns].tobytes()
            if values != driver.seen:
                driver.seen, driver.since_ns = values, now_ns
                continue
            # Only a message can repeat the values. The silence since the last one is a stall, which is ridden through.
            if measurement.state.received_ns - driver.since_ns <= driver.timeout_ns:
                continue
            if moving := self.robot.names(driver.dofs[(abs(motion[1]) > self._moving)[driver.dofs]]):
                still = f"has not moved for {(now_ns - driver.since_ns) / 1e6:.0f} ms"
                raise Fault("state", f"the state is frozen: {moving[0]} reports motion but {still}")
