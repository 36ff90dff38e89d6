"""Recovery after the arm has stopped itself: in the controller node, and from the command line."""

from collections.abc import Callable, Sequence

from superdex_ros.drivers.steps import Call
from superdex_ros.drivers.vendors import recovery, vendor_of
from superdex_ros.drivers.vendors.base import RobotFacts
from superdex_ros.errors import Refused
from superdex_ros.nodes.command_node import DISCOVERY_S, CommandNode
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.requests import Requests
from superdex_ros.nodes.robot_watch import RobotWatch
from superdex_ros.waiting import Waiting, interruptible, pause, until

_THROUGH_THE_NODE = Call("recover", "controller/recover", "std_srvs/srv/Trigger", timeout_s=180.0)
_RECOVERED_WITHIN_S = 5.0  # from the vendor's last step until our checks pass


class Recovery:
    """The vendor's sequence, and then the reset of our own fault. It ends when `entities` are destroyed."""

    def __init__(self, entities: Entities, facts: RobotFacts) -> None:
        self._requests, self._facts = Requests(entities), facts
        self._is_under_way, self._interruption = False, ""
        entities.on_destroy(lambda: self.interrupt("the node was cleaned up"))

    def interrupt(self, reason: str) -> None:
        """End the recovery that is under way, if there is one, before its next step."""
        self._interruption = reason

    def run(
        self, ours: Sequence[str], failed_checks: Callable[[], str], reset: Callable[[], tuple[bool, str]]
    ) -> Waiting[str]:
        """Activates the controllers named in `ours`. Returns what was done, in words, or raises `Refused`."""
        if self._is_under_way:
            raise Refused("a recovery is under way already")

        def steps() -> Waiting[str]:
            done = _in_words((yield from self._requests.run(recovery(self._facts, ours))))
            if not (yield from until(lambda: not failed_checks(), _RECOVERED_WITHIN_S)):
                raise Refused(done + failed_checks())
            is_reset, message = reset()
            if not is_reset:
                raise Refused(done + message)
            return done + message

        self._is_under_way, self._interruption = True, ""
        try:
            return (yield from interruptible(steps(), lambda: self._interruption))
        finally:
            self._is_under_way = False


def recover(command: CommandNode, timeout_s: float) -> Waiting[str]:
    """Through the controller node, or without one if none is running. Returns what was done, or raises `Refused`."""
    facts = RobotFacts("controller_manager")
    command.entities.every(0.1, RobotWatch(command.node, command.entities, facts, lambda: None).poll)
    node_is_there = command.requests.client(_THROUGH_THE_NODE).service_is_ready
    if (yield from until(lambda: node_is_there() or vendor_of(facts), timeout_s)) and not node_is_there():
        yield from pause(DISCOVERY_S)
    if node_is_there():
        response = yield from command.requests.call(_THROUGH_THE_NODE)
        return str(response.message)
    if vendor_of(facts) is None:
        namespace = command.node.get_namespace()
        raise Refused(
            f"no controller node and no vendor's driver is in {namespace}. Check --namespace and ROS_DOMAIN_ID"
        )
    done = yield from command.requests.run(recovery(facts, ()))
    return f"{_in_words(done)}no controller node is running, so launch it now"


def _in_words(done: list[str]) -> str:
    """The steps that were taken, to go in front of a sentence."""
    return "".join(f"done: {purpose}; " for purpose in done)
