"""franka_ros2, from v3.3.0. A reflex leaves the hardware unconfigured and all its controllers inactive."""

from collections.abc import Iterator, Sequence

from superdex_ros.drivers.steps import Call, Step, Wait, manager_call, switch_controllers
from superdex_ros.drivers.vendors.base import RECOVER, RobotFacts, Vendor

_HARDWARE = "FrankaHardwareInterface"  # after the arm's prefix
_BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")
_ACTIVE = {"id": 3, "label": "active"}  # lifecycle_msgs/State


class Franka(Vendor):
    """franka_ros2, in which a reflex takes the hardware component down."""

    name = "Franka"

    def is_running(self, facts: RobotFacts) -> bool:
        return bool(_components(facts))

    def problem(self, facts: RobotFacts) -> str:
        if not (stopped := _stopped(facts)):
            return ""
        cause = f"a Franka reflex or the user stop has stopped the arm ({stopped[0]} is {facts.hardware[stopped[0]]})"
        return f"{cause}. The driver's log says which. Remove the cause, and {RECOVER}"

    def recovery(self, facts: RobotFacts, ours: Sequence[str]) -> Iterator[Step]:
        for component in _stopped(facts):
            # An arm with the prefix left_ has its servers in the namespace /left.
            prefix = component.removesuffix(_HARDWARE).rstrip("_")
            action = f"/{prefix}/action_server/error_recovery" if prefix else "action_server/error_recovery"
            yield Call("clear the Franka's reflex", action, "franka_msgs/action/ErrorRecovery")
            yield manager_call(
                f"activate {component}",
                facts.manager,
                "set_hardware_component_state",
                name=component,
                target_state=_ACTIVE,
            )
        yield Wait(lambda: not _stopped(facts), 2.0, "the Franka stopped again")
        yield from switch_controllers(
            facts.manager, "activate", facts.controllers_in("inactive", (*_BROADCASTERS, *ours))
        )


def _components(facts: RobotFacts) -> list[str]:
    """Our arm's, where one manager has several."""
    if (ours := facts.prefix + _HARDWARE) in facts.hardware:
        return [ours]
    return [name for name in facts.hardware if name.endswith(_HARDWARE)]


def _stopped(facts: RobotFacts) -> list[str]:
    return [name for name in _components(facts) if facts.hardware[name] != "active"]
