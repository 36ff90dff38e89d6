"""Universal Robots' driver. It writes to the arm only while the External Control program is playing.

A protective stop, an emergency stop and a pause all only pause that program. The controllers then stay
active, and the state stays fresh.
"""

from collections.abc import Iterator, Sequence

from superdex_ros.drivers.steps import Call, Step, Wait, switch_controllers
from superdex_ros.drivers.vendors.base import RECOVER, RobotFacts, Signal, Vendor

# The first two are published only when they change, and start from false and from 0.
PROGRAM_RUNNING = Signal("io_and_status_controller/robot_program_running", "std_msgs/msg/Bool", "data", True)
SAFETY_MODE = Signal("io_and_status_controller/safety_mode", "ur_dashboard_msgs/msg/SafetyMode", "mode", True)
SPEED_SCALING = Signal("speed_scaling_state_broadcaster/speed_scaling", "std_msgs/msg/Float64", "data")

_MOVING_MODES = (None, 1, 2)  # not heard, normal and reduced
_SAFETY_STOPS: dict[float | None, str] = {
    3: "a protective stop",
    4: "recovery mode",
    5: "a safeguard stop",
    6: "an emergency stop",
    7: "an emergency stop",
    8: "a safety violation",
    9: "a safety fault",
    12: "a safeguard stop",
    13: "a three-position enabling stop",
}
_RUNNING = 7  # ur_dashboard_msgs/RobotMode


class UniversalRobots(Vendor):
    """ur_robot_driver, which obeys only while the External Control program is playing."""

    name = "UR"
    signals = (PROGRAM_RUNNING, SAFETY_MODE, SPEED_SCALING)

    def is_running(self, facts: RobotFacts) -> bool:
        return PROGRAM_RUNNING in facts.signals

    def problem(self, facts: RobotFacts) -> str:
        if (mode := facts.signals.get(SAFETY_MODE)) not in _MOVING_MODES:
            stop = _SAFETY_STOPS.get(mode, f"safety mode {mode}")
            return f"the UR is in {stop}. Remove the cause, and {RECOVER}"
        if not facts.signals.get(PROGRAM_RUNNING):
            return f"the UR's External Control program is not playing. Press Play on the pendant, or {RECOVER}"
        if facts.signals.get(SPEED_SCALING) == 0:
            remedy = f"Do not resume it: stop it and press Play, or {RECOVER}"
            return f"the UR's program is paused, or its speed slider is at zero. {remedy}"
        return ""

    def recovery(self, facts: RobotFacts, ours: Sequence[str]) -> Iterator[Step]:
        if self.problem(facts):
            # In two goals, since the server skips Play if it has not yet heard that the program has stopped.
            yield _set_mode("stop the UR's program and unlock the arm", stop_program=True)
            yield Wait(lambda: not facts.signals.get(PROGRAM_RUNNING), 5.0, "the UR's program did not stop")
            yield _set_mode("play the UR's program", play_program=True)
            yield Wait(lambda: not self.problem(facts), 10.0, "the UR did not start. Look at its pendant")
            # The driver reactivates the controllers that it stopped, and fails if we get there first.
            yield Wait(lambda: not facts.controllers_in("inactive", ours), 2.0)
        yield from switch_controllers(facts.manager, "activate", facts.controllers_in("inactive", ours))


def _set_mode(purpose: str, **program: bool) -> Call:
    goal = {"target_robot_mode": _RUNNING, **program}
    # Powering on and releasing the brakes takes some tens of seconds.
    return Call(purpose, "ur_robot_state_helper/set_mode", "ur_dashboard_msgs/action/SetMode", goal, 60.0)
