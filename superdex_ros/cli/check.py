"""`superdex-ros check`"""

from argparse import Namespace
from contextlib import ExitStack, closing

from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.checks.suggest import load_robot
from superdex_ros.cli.common import rate_overrides
from superdex_ros.drivers.base import Finding
from superdex_ros.drivers.parameter_file import parameter_file
from superdex_ros.errors import InputError, require_ros
from superdex_ros.host import Host
from superdex_ros.loop.control_loop import build
from superdex_ros.model.load import is_description
from superdex_ros.policy.policy import Policy


def check(options: Namespace) -> int:
    if options.parameters and is_description(options.robot):
        raise InputError(
            f"{options.robot} is only a description, so who owns gravity and the gains would be guesses. "
            "For a real arm, make a config with 'superdex-ros init' and review it"
        )
    if not 0 <= options.timeout <= 3600:
        raise InputError(f"--timeout {options.timeout:g} must be between 0 and 3600 s")
    named = {"prefix": options.prefix, "description_topic": options.description_topic}
    settings = load_robot(
        options.robot, rate_overrides(options) | {key: value for key, value in named.items() if value}
    )
    topic = settings.description_topic
    listens = options.live or bool(
        topic and (options.parameters or options.description_topic or not settings.description)
    )
    with ExitStack() as stack:
        if listens:
            require_ros()
            from superdex_ros.nodes.live_check import Listener

            listener = stack.enter_context(closing(Listener(options.namespace, options.timeout)))
        host = Host(build(settings, listener.description(topic, settings.prefix) if listens and topic else None))
        findings = OfflineChecks(host.loop.robot, host.drivers).run()
        if settings.policy:
            policy = Policy(host.loop.robot)
            findings.append(
                Finding("policy", True, f"{policy.observation_width} observations to {policy.action_width} actions")
            )
        findings += listener.findings(host) if options.live else []
    print(*findings, sep="\n")
    if not all(finding.passed for finding in findings):
        return 1
    try:
        if options.parameters:
            with options.parameters.open("x") as file:
                file.write(parameter_file(host.drivers, settings, options.namespace))
    except OSError as error:
        raise InputError(f"{options.parameters}: {error.strerror}") from None
    return 0
