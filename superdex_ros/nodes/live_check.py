"""`check --live`: looking at a running robot without sending it anything."""

import time

from superdex_ros.drivers.base import Finding
from superdex_ros.host import Host
from superdex_ros.nodes.command_node import DISCOVERY_S, CommandNode
from superdex_ros.nodes.state_feed import listen_to_state
from superdex_ros.nodes.watch import DriverWatch
from superdex_ros.waiting import Waiting, pause


def watch_robot(command: CommandNode, host: Host) -> DriverWatch:
    """Start feeding the robot's state to the host, and asking about its drivers."""
    listen_to_state(command.entities, host)
    commander = command.node.resolve_topic_name("controller")
    return DriverWatch(command.node, command.entities, host, commander, lambda: None)


def live_findings(command: CommandNode, host: Host, timeout_s: float) -> Waiting[list[Finding]]:
    """Listen until everything passes, or the time is up."""
    watch, deadline = watch_robot(command, host), time.monotonic() + timeout_s
    yield from pause(DISCOVERY_S)  # a pass before then might have missed a second commander
    findings = watch.findings()
    while not all(finding.passed for finding in findings) and time.monotonic() < deadline:
        yield from pause(0.25)
        findings = watch.findings()
    return findings
