"""`superdex-ros check`, and `spawn`, which loads the ros2_control controllers of a config that passes."""

from argparse import Namespace
from contextlib import ExitStack
from typing import TYPE_CHECKING

from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.checks.suggest import load_robot
from superdex_ros.cli.common import command_node, rate_overrides
from superdex_ros.drivers.base import Finding
from superdex_ros.drivers.loading import parameter_file
from superdex_ros.errors import InputError
from superdex_ros.host import Host
from superdex_ros.loop.control_loop import build
from superdex_ros.model.load import is_description
from superdex_ros.policy.policy import Policy
from superdex_ros.settings.schema import Settings

if TYPE_CHECKING:
    from superdex_ros.nodes.command_node import CommandNode


def check(options: Namespace) -> int:
    settings = _settings(options, is_for_an_arm=bool(options.parameters))
    needs_description = options.parameters or options.description_topic or not settings.description
    with ExitStack() as stack:
        node = None
        if options.live or (settings.description_topic and needs_description):
            node = stack.enter_context(command_node(options))
        host = _host(settings, node, options.timeout)
        findings = _offline_findings(host)
        if node and options.live:
            from superdex_ros.nodes.live_check import live_findings

            findings += node.finish(live_findings(node, host, options.timeout))
    print(*findings, sep="\n")
    if not all(finding.passed for finding in findings):
        return 1
    try:
        if options.parameters:
            with options.parameters.open("x") as file:
                file.write(parameter_file(host.drivers, settings.controller_manager, options.namespace))
    except OSError as error:
        raise InputError(f"{options.parameters}: {error.strerror}") from None
    return 0


def spawn(options: Namespace) -> int:
    """Nothing is loaded unless the checks pass: once it is active, a controller's own gains act on the arm."""
    settings = _settings(options, is_for_an_arm=True, dry_run=options.dry_run)
    with command_node(options) as node:
        from superdex_ros.nodes import spawner

        host = _host(settings, node, options.timeout)
        findings = _offline_findings(host)
        print(*findings, sep="\n", flush=True)
        if not all(finding.passed for finding in findings):
            return 1
        node.finish(spawner.spawn(node, host, options.timeout, lambda text: print(text, flush=True)))
    return 0


def _settings(options: Namespace, *, is_for_an_arm: bool, dry_run: bool = False) -> Settings:
    if is_for_an_arm and is_description(options.robot):
        raise InputError(
            f"{options.robot} is only a description, so who owns gravity and the gains would be guesses. "
            "For a real arm, make a config with 'superdex-ros init' and review it"
        )
    if not 0 <= options.timeout <= 3600:
        raise InputError(f"--timeout {options.timeout:g} must be between 0 and 3600 s")
    named = {"prefix": options.prefix, "description_topic": options.description_topic, "dry_run": dry_run}
    return load_robot(options.robot, rate_overrides(options) | {key: value for key, value in named.items() if value})


def _host(settings: Settings, node: "CommandNode | None", timeout_s: float) -> Host:
    topic = settings.description_topic
    return Host(build(settings, node.description(topic, settings.prefix, timeout_s) if node and topic else None))


def _offline_findings(host: Host) -> list[Finding]:
    findings = OfflineChecks(host.loop.robot, host.drivers).run()
    if host.loop.robot.settings.policy:
        policy = Policy(host.loop.robot)
        findings.append(
            Finding("policy", True, f"{policy.observation_width} observations to {policy.action_width} actions")
        )
    return findings
