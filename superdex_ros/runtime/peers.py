"""`stop_with`: other controller nodes whose fault, stop or silence stops this one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from superdex_ros.runtime.status import HEARTBEAT_S, ControllerStatus
from superdex_ros.safety.fault import Fault


@dataclass
class _Peer:
    name: str
    status: ControllerStatus | None = None
    heard_ns: int = 0
    has_stopped: bool = False  # since the last check
    echo_until_ns: int = 0  # until when its next stop may be only its answer to ours


class Peers:
    """What is known of the nodes that this one stops with. `clock` is steady, and in ns."""

    def __init__(
        self, names: Sequence[str] = (), stall_time: float = 0.0, clock: Callable[[], int] = time.monotonic_ns
    ) -> None:
        """A stall of up to `stall_time` s, a peer's or our own, is not taken for silence."""
        self._peers = {name: _Peer(name) for name in names}
        self._patience_ns = round((stall_time + HEARTBEAT_S) * 1e9)
        self._clock, self._checked_ns = clock, 0

    def hear(self, name: str, status: ControllerStatus) -> None:
        peer = self._peers[name]
        if peer.status and status.stops != peer.status.stops:
            peer.has_stopped |= status.fault != "peer" or self._clock() > peer.echo_until_ns
            peer.echo_until_ns = 0
        peer.status, peer.heard_ns = status, self._clock()

    def note_own_stop(self) -> None:
        """Expect the peers that are running to stop with us. That news must not stop us again after a quick reset."""
        for peer in self._peers.values():
            if peer.status and peer.status.phase != "idle":
                peer.echo_until_ns = self._clock() + self._patience_ns

    def why_not_ready(self) -> str:
        """Why this loop must not start, or nothing.

        A peer that only stopped along with another is no reason, or two arms could never both be reset.
        """
        now_ns = self._clock()
        for peer in self._peers.values():
            if peer.status is None:
                return f"nothing has come on {peer.name}/status. Start that node, or check its name"
            if now_ns - peer.heard_ns > self._patience_ns:
                return f"{peer.name} has been silent for {(now_ns - peer.heard_ns) / 1e6:.0f} ms"
            if peer.status.fault not in ("", "peer"):
                return f"{peer.name} has a fault: {peer.status.reason}"
        return ""

    def check(self) -> Fault | None:
        """The fault that a running loop must latch now, if any. Call it often, whether the loop runs or not."""
        if not self._peers:
            return None
        now_ns = self._clock()
        # After a stall of our own, what the peers said meanwhile may still be waiting to be read.
        gap_ns, self._checked_ns = now_ns - self._checked_ns, now_ns
        if gap_ns > 2 * HEARTBEAT_S * 1e9:
            for peer in self._peers.values():
                peer.heard_ns = min(peer.heard_ns + gap_ns, now_ns)
        reason = self.why_not_ready()
        for peer in self._peers.values():
            if peer.has_stopped and peer.status:
                reason = reason or f"{peer.name} has stopped: {peer.status.reason or 'it was deactivated'}"
            peer.has_stopped = False
        return Fault("peer", reason) if reason else None
