"""When the loop may start, and what stops it."""

from collections.abc import Callable

from superdex_ros.errors import Refused
from superdex_ros.runtime.pace import Pace
from superdex_ros.runtime.peers import Peers
from superdex_ros.safety.fault import STOP_REASON, Fault

_REPEAT_STOP_NS = 500_000_000  # after deactivation: a single message can be lost


class Activation:
    """The rules for starting and stopping one loop. A fault leaves it active, with the loop stopped."""

    def __init__(
        self,
        pace: Pace,
        failed_checks: Callable[[], str] = str,
        latched: Fault | None = None,
        peers: Peers | None = None,
    ) -> None:
        """`failed_checks` says what is wrong with the robot, if anything. `latched` outlasts an earlier loop."""
        self.is_active = False
        self.peers = peers or Peers()
        self._failed_checks = failed_checks
        self._pace, self._loop = pace, pace.runtime.loop
        self._stops = self._loop.stops  # as the peers have been told
        if latched:
            self._loop.stop(pace.now_ns, latched)

    def why_not_ready(self) -> str:
        """Why `activate` would be refused now, or nothing."""
        if fault := self._loop.fault:
            return f"a fault is latched: {fault.reason}. Call ~/reset_fault first"
        return self._failed_checks() or self.peers.why_not_ready()

    def activate(self) -> None:
        """Start from the measured pose. Raises `Refused` if a fault is latched or a check fails."""
        if reason := self.why_not_ready():
            raise Refused(reason)
        self._loop.activate(self._pace.now_ns)
        self.is_active = True

    def deactivate(self) -> None:
        """Stop the arm with no fault, and soon leave the drivers alone."""
        self.is_active = False
        self.stop(None)
        self._pace.runtime.outputs.release_at(self._pace.now_ns + _REPEAT_STOP_NS)

    def stop(self, fault: Fault | None) -> None:
        """Stop the arm at once, and latch the fault if there is one."""
        self._loop.stop(self._pace.now_ns, fault)
        self._pace.send_stop()

    def check_peers(self) -> None:
        """Stop if a node in `stop_with` has faulted, stopped or fallen silent. Call it often."""
        if self._loop.stops != self._stops:
            self._stops = self._loop.stops
            self.peers.note_own_stop()
        if (fault := self.peers.check()) and self._loop.phase != "idle":
            self.stop(fault)

    def stop_on_request(self) -> None:
        self.stop(Fault("stop", STOP_REASON))

    def reset_fault(self) -> str:
        """Clear the fault, and start again if active. Returns what was done, or raises `Refused`."""
        if self._loop.fault is None:
            return "no fault is latched"
        if self.is_active and (failed := self._failed_checks()):
            raise Refused(failed)
        self._loop.clear_fault(self._pace.now_ns)
        if not self.is_active:
            return "cleared; the node is inactive"
        if reason := self.peers.why_not_ready():
            # Our own fault is gone, or two arms that both had one would each wait for the other.
            self.stop(Fault("peer", reason))
            raise Refused(f"{reason}. Recover that arm, and then this one again")
        self._loop.activate(self._pace.now_ns)
        return "resuming from the measured pose"
