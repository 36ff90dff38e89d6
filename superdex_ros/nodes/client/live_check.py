"""`check --live`: looking at a running robot without sending it anything."""

import time

from superdex_ros.finding import Finding
from superdex_ros.nodes.client.command_node import DISCOVERY_S, CommandNode
from superdex_ros.nodes.controller.driver_watch import DriverWatch
from superdex_ros.nodes.controller.state_feed import listen_to_state
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.waiting import Waiting, pause


def watch_robot(command: CommandNode, runtime: Runtime) -> DriverWatch:
    """Start feeding the robot's state to the runtime, and asking about its drivers."""
    listen_to_state(command.entities, runtime)
    commander = command.node.resolve_topic_name("controller")
    return DriverWatch(command.node, command.entities, runtime, commander, lambda: None)


def live_findings(command: CommandNode, runtime: Runtime, timeout_s: float) -> Waiting[list[Finding]]:
    """Listen until everything passes, or the time is up."""
    watch, deadline = watch_robot(command, runtime), time.monotonic() + timeout_s
    yield from pause(DISCOVERY_S)  # a pass before then might have missed a second commander
    findings = watch.findings()
    while not all(finding.passed for finding in findings) and time.monotonic() < deadline:
        yield from pause(0.25)
        findings = watch.findings()
    return findings
