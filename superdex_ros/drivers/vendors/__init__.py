"""One module for each vendor: how its driver shows that the arm has stopped itself, and how the arm is recovered.

A vendor is recognised by what is running, so a config does not have to name it.
"""

from collections.abc import Iterator, Sequence

from superdex_ros.drivers.steps import Step, switch_controllers
from superdex_ros.drivers.vendors.base import RobotFacts, Vendor
from superdex_ros.drivers.vendors.franka import Franka
from superdex_ros.drivers.vendors.kinova import Kinova
from superdex_ros.drivers.vendors.universal_robots import UniversalRobots
from superdex_ros.finding import Finding

VENDORS: tuple[Vendor, ...] = (Franka(), UniversalRobots(), Kinova())


def vendor_of(facts: RobotFacts) -> Vendor | None:
    """The vendor whose driver is running."""
    if facts.has_mock_hardware:  # its status topics say that the arm is switched off
        return None
    return next((vendor for vendor in VENDORS if vendor.is_running(facts)), None)


def check_robot(facts: RobotFacts) -> Finding | None:
    """Whether the arm is taking commands, where its vendor's driver tells."""
    if (vendor := vendor_of(facts)) is None:
        return None
    problem = vendor.problem(facts)
    return Finding("robot", not problem, problem or f"the {vendor.name} driver reports no stop")


def recovery(facts: RobotFacts, ours: Sequence[str]) -> Iterator[Step]:
    """The steps that make the arm take commands again, through the controllers named in `ours`.

    Each step is chosen from `facts` as they are by then, so a recovery that failed part-way can be repeated.
    """
    if vendor := vendor_of(facts):
        yield from vendor.recovery(facts, ours)
    else:
        yield from switch_controllers(facts.manager, "activate", facts.controllers_in("inactive", ours))
