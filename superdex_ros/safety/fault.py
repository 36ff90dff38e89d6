"""A latched stop."""

from typing import Literal

FaultKind = Literal[
    "stale", "state", "limit", "collision", "tracking", "gap", "component", "actions", "driver", "robot", "peer", "stop"
]
STOP_REASON = "stopped on request"


class Fault(Exception):
    """A reason to stop commanding. It latches."""

    def __init__(self, kind: FaultKind, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind
        self.reason = reason
