"""The checks on a running robot, from what a node has seen of it."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median, median_high
from typing import Any

from superdex_ros.drivers.base import Driver
from superdex_ros.drivers.vendors import check_robot
from superdex_ros.drivers.vendors.base import RobotFacts
from superdex_ros.finding import Finding
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import NEVER, State
from superdex_ros.safety.fault import Fault
from superdex_ros.settings.schema import Settings

MIN_RATE_SHARE = 0.8  # of the control rate, on an effort joint
_SAMPLES, _RECENT = 1000, 25  # messages
_MERGED_BELOW = 0.4  # of the rate that is needed. joint_state_publisher merges at 10 to 30 Hz


@dataclass
class DriverFacts:
    """What a ros2_control controller has said of itself. None is an answer that has not come."""

    plugin: str | None = None
    state: str | None = None
    parameters: dict[str, Any] | None = None
    manager_limits_commands: bool = False
    listeners: int = 0  # nodes of its name that take its commands
    other_commanders: list[str] = field(default_factory=list)  # other nodes that can publish them
    mismatches: list[str] = field(default_factory=list)  # of QoS


class StateLog:
    """When state messages came, for each driver."""

    def __init__(self, robot: RobotModel) -> None:
        self.names: tuple[str, ...] = ()  # in the latest message
        self.problem = ""  # with the latest message that was dropped
        self.dropped = 0
        self.lags_ns: deque[int] = deque(maxlen=_SAMPLES)  # arrival less stamp, for stamps in wall time
        self.first_ns: int | None = None
        self.arrivals = {name: deque[int](maxlen=_SAMPLES) for name in robot.driver_joints}

    def note(self, now_ns: int, names: tuple[str, ...], drivers: Sequence[str], late_ns: int | None) -> None:
        """Count a message that has these joints, and so the state of these drivers."""
        if self.first_ns is None:
            self.first_ns = now_ns
        if drivers or not self.names:
            self.names = names
        if drivers and late_ns is not None:
            self.lags_ns.append(late_ns)
        for driver in drivers:
            self.arrivals[driver].append(now_ns)

    def rate(self, driver: str, now_ns: int, window_ns: int = 10**9) -> float:
        """This driver's state rate in Hz, over the last second or so. Silence since the last message counts."""
        recent = [time for time in self.arrivals[driver] if now_ns - time <= window_ns]
        return (len(recent) - 1) * 1e9 / max(now_ns - recent[0], 1) if len(recent) > 1 else 0.0

    def typical_gap_ns(self, driver: str) -> int:
        return median_high([later - earlier for earlier, later in pairwise(self.arrivals[driver])] or [0])


def listening_time_ns(settings: Settings) -> int:
    """How long it takes to measure the state's rate."""
    return round(max(0.5, 10 / settings.state_rate) * 1e9)


def check_drivers(loop: ControlLoop, robot: RobotFacts, facts: Mapping[str, DriverFacts]) -> list[Finding]:
    """Judge the arm and each driver. A stop by the arm itself is the only finding, since it explains the rest."""
    arm = check_robot(robot)
    if arm and not arm.passed:
        return [arm]
    findings = [arm] if arm else []
    for driver in loop.drivers:
        findings += check_driver(driver, facts[driver.name], robot.manager, dry_run=loop.settings.dry_run)
        findings += check_turns(loop.robot, driver, facts[driver.name])
    return findings


def check_state(loop: ControlLoop, log: StateLog, state: State, now_ns: int) -> list[Finding]:
    """Judge the state messages that have come so far."""
    robot, topic = loop.robot, loop.settings.state.topic
    if log.first_ns is None:
        problem = f"; the messages there are unusable: {log.problem}" if log.problem else ""
        remedy = "Start the driver, and check state.topic, the namespace and ROS_DOMAIN_ID"
        return [Finding("state", False, f"nothing has arrived on {topic}{problem}. {remedy}")]
    if state.received_ns == NEVER and state.oldest < robot.size:
        missing = loop.sources.names[state.oldest]
        for driver in loop.grippers.drivers:
            if driver.wire_name == missing:
                return [Finding("state joints", False, f"{driver.state_topic} has no {missing}. {driver.how_to_start}")]
        problem = f"{topic} has {', '.join(log.names)}, and no {missing}"
        return [Finding("state joints", False, f"{problem}. Check 'prefix' and the config's joints")]
    findings = [Finding("state joints", True, f"matched by name, from the order {', '.join(log.names)}")]
    if now_ns - log.first_ns < listening_time_ns(loop.settings):
        return [*findings, Finding("state rate", False, "still being measured. Try again in a moment")]
    findings += [_check_rate(loop, log, driver.name, now_ns) for driver in loop.drivers]
    if lag := _check_lag(loop, log):
        findings.append(lag)
        if not lag.passed:
            return findings
    try:
        loop.check_start(now_ns, state)
    except Fault as fault:
        remedy = "Check that the driver runs" if fault.kind == "stale" else "The arm cannot start from this state"
        return [*findings, Finding("state", False, f"{fault.reason}. {remedy}")]
    return [*findings, Finding("state", True, f"{(now_ns - state.received_ns) / 1e6:.1f} ms old, within the limits")]


def _check_lag(loop: ControlLoop, log: StateLog) -> Finding | None:
    """Judge the time from stamp to arrival. A state's age counts from its stamp, so the two clocks have to agree."""
    if not log.lags_ns:
        return None
    lag_ms, limit_ms = median(list(log.lags_ns)[-_RECENT:]) / 1e6, min(loop.sources.timeouts_ns) / 1e6
    text = f"{lag_ms:.1f} ms from its stamp to its arrival"
    if lag_ms > limit_ms:
        remedy = "Read the broadcaster directly, on a wired link; between two machines, synchronise their clocks"
        return Finding("state age", False, f"{text}, over state.timeout. {remedy}")
    if lag_ms < -limit_ms:
        problem = f"its stamps are {-lag_ms:.1f} ms in the future, which would hide a late state"
        return Finding("state age", False, f"{problem}. Synchronise the two machines' clocks")
    return Finding("state age", True, f"{text}; 'delay' allows {loop.settings.delay * 1e3:g} ms for the round trip")


def check_turns(robot: RobotModel, driver: Driver, facts: DriverFacts) -> list[Finding]:
    """Fail the manager's limiter on continuous joints. It starts from an angle that may be a turn from ours."""
    holds_by_position = driver.plays_trajectories and not driver.on_effort
    if holds_by_position and facts.manager_limits_commands and set(robot.names(robot.continuous)) & set(driver.joints):
        problem = "the manager's limiter could take a continuous joint the long way round"
        remedy = (
            "Copy the driver's controllers YAML, add 'enforce_command_limits: false' to the manager's parameters, "
            "and give the copy to the driver's launch file as controllers_file:="
        )
        return [Finding(f"{driver.name} turns", False, f"{problem}. {remedy}")]
    return []


def _check_rate(loop: ControlLoop, log: StateLog, driver: str, now_ns: int) -> Finding:
    robot, settings, subject = loop.robot, loop.settings, f"state rate for {driver}"
    # From the median gap, so that one stall of a busy machine does not hide the publisher's rate.
    rate = 1e9 / max(log.typical_gap_ns(driver), 1) if len(log.arrivals[driver]) > 2 else 0.0
    timeout_ns = loop.sources.timeouts_ns[robot.indices(robot.driver_joints[driver])[0]]
    paced = settings.drivers[driver].interface == "effort" or settings.trigger == "state"
    needed = MIN_RATE_SHARE * settings.rates.control if paced else 2e9 / timeout_ns
    measured = f"{log.rate(driver, now_ns):.0f} Hz on {settings.state.topic}, where {needed:.0f} Hz is needed"
    if rate < needed:
        remedy = (
            "A merged topic is slow, and looks fresh even when the robot is dead: set state.topic to the "
            "broadcaster's own (franka/joint_states on a Franka)"
        )
        if rate > _MERGED_BELOW * needed:
            remedy = "Check the load on both machines, and the controller manager's update_rate"
        return Finding(subject, False, f"{measured}. {remedy}")
    if 2 * log.rate(driver, now_ns) < needed:
        remedy = "Check that the driver and its broadcaster are active, and that neither machine is overloaded"
        return Finding(subject, False, f"it has stopped or has gaps: {measured}. {remedy}")
    if settings.trigger == "state" and log.rate(driver, now_ns) > 1.2 * settings.rates.control:
        problem = f"{rate:.0f} Hz, but 'trigger: state' expects {settings.rates.control:g} Hz"
        return Finding(subject, False, f"{problem}. Set rates.control and state.rate to it")
    return Finding(subject, True, f"{log.rate(driver, now_ns):.0f} Hz on {settings.state.topic}")


def fault_from(findings: Sequence[Finding], loop: ControlLoop) -> Fault | None:
    """The fault to latch for what is known of the drivers. A fresh state does not prove that commands are obeyed."""
    failed = next((finding for finding in findings if not finding.passed), None)
    if failed is None:
        return None
    if loop.phase != "idle":
        return Fault("robot", failed.text) if failed.subject == "robot" else Fault("driver", failed.summary)
    if failed.subject != "robot" or loop.fault is None or loop.fault.kind == "robot":
        return None
    if loop.fault.kind in ("stale", "driver"):  # only effects of the arm's stop, which were noticed sooner
        return Fault("robot", failed.text)
    return Fault("robot", f"{failed.text}. Before that: {loop.fault.reason}")


def check_driver(driver: Driver, facts: DriverFacts, manager: str, *, dry_run: bool) -> list[Finding]:
    """Judge one driver. A dry run sends nothing, so there it need not be active, listening or free."""
    name = driver.name
    if facts.parameters is None:
        remedy = "Load it with hardware.launch.py, and check the namespace"
        return [Finding(name, False, f"no controller of this name answers. {remedy}")]
    if facts.plugin in driver.plugins:
        findings = [Finding(f"{name} type", True, str(facts.plugin))]
    else:
        problem = f"{manager} gives {facts.plugin or 'no answer'}, not {driver.plugins[0]}"
        findings = [Finding(f"{name} type", False, f"{problem}. Check 'controller_manager' and the driver's type")]
    findings += driver.preflight(facts.parameters)
    if dry_run:
        return findings
    if facts.state == "active":
        findings.append(Finding(f"{name} state", True, "active"))
    else:
        remedy = f"Activate it with: ros2 control switch_controllers --activate {name}"
        findings.append(Finding(f"{name} state", False, f"{facts.state or 'not reported yet'}. {remedy}"))
    return [*findings, check_command_topic(driver, facts)]


def check_command_topic(driver: Driver, facts: DriverFacts) -> Finding:
    """Judge who publishes on a driver's command topic, and who listens."""
    if facts.other_commanders:
        problem = (
            f"{', '.join(facts.other_commanders)} can also publish on {driver.topic}. Stop it: an arm has one commander"
        )
    elif facts.mismatches:
        problem = f"QoS mismatch: {'; '.join(facts.mismatches)}. Give that node the default QoS"
    elif facts.listeners > 1:
        problem = (
            f"{facts.listeners} robots or simulators take {driver.topic}. Give each a namespace or a ROS_DOMAIN_ID"
        )
    elif not facts.listeners:
        problem = f"it does not listen on {driver.topic}. Check that it is configured"
    else:
        return Finding(f"{driver.name} commands", True, f"nobody else publishes on {driver.topic}")
    return Finding(f"{driver.name} commands", False, problem)
