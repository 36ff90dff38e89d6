"""`superdex-ros spawn`: putting the config's ros2_control controllers into a running controller manager."""

from collections.abc import Callable
from typing import Any

from superdex_ros.arrays import finite
from superdex_ros.checks.live import DriverFacts
from superdex_ros.drivers.loading import LoadedController, loading_steps, require_free_joints
from superdex_ros.drivers.steps import manager_call, switch_controllers
from superdex_ros.drivers.vendors import vendor_of
from superdex_ros.errors import Refused
from superdex_ros.nodes.client.command_node import DISCOVERY_S, CommandNode
from superdex_ros.nodes.client.live_check import watch_robot
from superdex_ros.nodes.common.messages import COMMAND, command_message, interface
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.waiting import Waiting, pause, until

_ANSWER_S = 5.0


def spawn(command: CommandNode, runtime: Runtime, timeout_s: float, say: Callable[[str], None]) -> Waiting[None]:
    """Load what is missing, and activate it unless this is a dry run. Raises `Refused` if that fails."""
    settings, watch = runtime.loop.settings, watch_robot(command, runtime)
    manager = settings.controller_manager
    loaded = yield from _loaded_controllers(command, manager, timeout_s, say)
    if not settings.dry_run:
        vendor = vendor_of(watch.robot)
        if vendor and vendor.blocks_activation and not (yield from until(lambda: not vendor.problem(watch.robot), 1.0)):
            raise Refused(vendor.problem(watch.robot))
        require_free_joints(runtime.loop.drivers, list(loaded.values()))
    steps = []
    for driver in runtime.loop.drivers:
        present, facts = loaded.get(driver.name), watch.facts[driver.name]
        if present and not (yield from _parameters_arrive(facts)):
            raise Refused(f"{manager} has {driver.name}, but no node of that name answers. Check the namespace")
        steps += loading_steps(driver, manager, present, facts.parameters)
    yield from command.requests.run(steps)
    names = [driver.name for driver in runtime.loop.drivers]
    active = [name for name in names if name in loaded and loaded[name].state == "active"]
    if not settings.dry_run:
        yield from _activate(command, runtime, [name for name in names if name not in active])
    for name in names:
        if name in active:
            say(f"{name} was active already, and goes on holding the arm")
        else:
            say(f"{name} is loaded, and inactive for the dry run" if settings.dry_run else f"{name} is holding the arm")


def _parameters_arrive(facts: DriverFacts) -> Waiting[bool]:
    return until(lambda: facts.parameters is not None, _ANSWER_S)


def _loaded_controllers(
    command: CommandNode, manager: str, timeout_s: float, say: Callable[[str], None]
) -> Waiting[dict[str, LoadedController]]:
    listing = manager_call("list the controllers", manager, "list_controllers")
    client, full_name = command.requests.client(listing), command.node.resolve_topic_name(manager)
    if not (yield from until(client.service_is_ready, min(timeout_s, _ANSWER_S))):
        say(f"waiting for {full_name}")
        if not (yield from until(client.service_is_ready, timeout_s - _ANSWER_S)):
            remedy = "Start the vendor's driver, and check the namespace and ROS_DOMAIN_ID"
            raise Refused(f"{full_name} did not appear within {timeout_s:g} s. {remedy}")
    yield from pause(DISCOVERY_S)  # for the vendor's topics
    response = yield from command.requests.call(listing)
    return {
        one.name: LoadedController(one.name, one.type, one.state, one.claimed_interfaces) for one in response.controller
    }


def _activate(command: CommandNode, runtime: Runtime, names: list[str]) -> Waiting[None]:
    """Activate the controllers. Where the loop owns gravity they are sent the arm's weight, or it would sag."""
    settings = runtime.loop.settings
    holds: list[tuple[Any, Any]] = []  # publishers, with their messages
    if settings.gravity == "loop" and names:
        if not (yield from until(lambda: finite(runtime.merger.state().motion[0]), _ANSWER_S)):
            raise Refused(f"no complete state has come on {settings.state.topic}, so the arm's weight is unknown")
        for driver, planner in zip(runtime.loop.drivers, runtime.loop.stopping.planners, strict=True):
            if driver.name in names and driver.on_effort:
                publisher = command.entities.publisher(interface(driver.message_type), driver.topic, COMMAND)
                if not (yield from until(publisher.get_subscription_count, _ANSWER_S)):
                    raise Refused(f"{driver.name} does not listen on {driver.topic}")
                holds.append((publisher, command_message(driver, planner.hold(runtime.merger.state().motion[0]))))
        # It ignores what comes before its activation.
        command.entities.every(0.002, lambda: [publisher.publish(message) for publisher, message in holds])
    yield from command.requests.run(switch_controllers(settings.controller_manager, "activate", names))
    yield from pause(0.1 if holds else 0.0)
