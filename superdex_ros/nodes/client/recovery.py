"""`superdex-ros recover`: through the controller node, or straight to the vendor's driver if none is running."""

from superdex_ros.drivers.steps import Call
from superdex_ros.drivers.vendors import recovery, vendor_of
from superdex_ros.drivers.vendors.base import RobotFacts
from superdex_ros.errors import Refused
from superdex_ros.nodes.client.command_node import CommandNode
from superdex_ros.nodes.controller.recovery import LONGEST_RECOVERY_S, in_words
from superdex_ros.nodes.controller.robot_watch import RobotWatch
from superdex_ros.waiting import Waiting, until

_THROUGH_THE_NODE = Call("recover", "controller/recover", "std_srvs/srv/Trigger", timeout_s=LONGEST_RECOVERY_S)


def recover(command: CommandNode, timeout_s: float) -> Waiting[str]:
    """Recover the arm, and return what was done. Raises `Refused` if that fails."""
    facts = RobotFacts("controller_manager")
    command.entities.every(0.1, RobotWatch(command.node, command.entities, facts, lambda: None).poll)
    node_is_there = command.requests.client(_THROUGH_THE_NODE).service_is_ready
    # The whole time is waited out even if the driver is seen, since a busy machine can find the node seconds later.
    if (yield from until(node_is_there, timeout_s)):
        response = yield from command.requests.call(_THROUGH_THE_NODE)
        return str(response.message)
    if vendor_of(facts) is None:
        namespace = command.node.get_namespace()
        raise Refused(
            f"no controller node and no vendor's driver is in {namespace}. Check --namespace and ROS_DOMAIN_ID"
        )
    done = yield from command.requests.run(recovery(facts, facts.arm_controllers))
    return f"{in_words(done)}no controller node is running, so launch it now"
