"""ros2_kortex. In a fault it stops sending to the arm, and its controllers and its state look as before."""

from collections.abc import Iterator, Sequence

from superdex_ros.drivers.steps import Call, Step, Wait, switch_controllers
from superdex_ros.drivers.vendors.base import RECOVER, RobotFacts, Signal, Vendor

INTERNAL_FAULT = Signal("fault_controller/internal_fault", "example_interfaces/msg/Bool", "data")


class Kinova(Vendor):
    """ros2_kortex, whose fault controller reports and clears a fault."""

    name = "Kinova"
    signals = (INTERNAL_FAULT,)
    # The flag is also up while the arm is not in low-level servoing, which activating a joint controller ends.
    blocks_activation = False

    def is_running(self, facts: RobotFacts) -> bool:
        return INTERNAL_FAULT in facts.signals

    def problem(self, facts: RobotFacts) -> str:
        if not facts.signals.get(INTERNAL_FAULT):
            return ""
        return f"the Kinova arm is in a fault. Its web app says which. Remove the cause, and {RECOVER}"

    def recovery(self, facts: RobotFacts, ours: Sequence[str]) -> Iterator[Step]:
        idle = facts.controllers_in("inactive", ours)
        if self.problem(facts):
            # Otherwise the arm would jump to a controller's old target the moment that the fault is cleared.
            active = facts.controllers_in("active", ours)
            yield from switch_controllers(facts.manager, "deactivate", active)
            yield Call("clear the Kinova's fault", "fault_controller/reset_fault", "example_interfaces/srv/Trigger")
            idle += active
        yield from switch_controllers(facts.manager, "activate", idle)
        yield Wait(lambda: not self.problem(facts), 5.0, "the Kinova arm is still in a fault")
