"""Naming a vendor's own stop, recovering from it, and loading our controllers."""

import pytest
from support import make_loop

from superdex_ros.checks.live import fault_from
from superdex_ros.drivers.loading import LoadedController, loading_steps, require_free_joints
from superdex_ros.drivers.steps import Call
from superdex_ros.drivers.vendors import check_robot, recovery
from superdex_ros.drivers.vendors.base import RobotFacts
from superdex_ros.drivers.vendors.kinova import INTERNAL_FAULT
from superdex_ros.drivers.vendors.universal_robots import PROGRAM_RUNNING, SAFETY_MODE, SPEED_SCALING
from superdex_ros.errors import Refused
from superdex_ros.finding import Finding
from superdex_ros.safety.fault import Fault

PLAYING = {PROGRAM_RUNNING: True, SAFETY_MODE: 1, SPEED_SCALING: 100.0}
TWO_FRANKAS = {"left_FrankaHardwareInterface": "unconfigured", "right_FrankaHardwareInterface": "active"}


@pytest.mark.parametrize(
    ("facts", "problem"),
    [
        ({"hardware": {"FrankaHardwareInterface": "active"}}, ""),
        ({"hardware": {"FrankaHardwareInterface": "unconfigured"}}, "a Franka reflex"),
        ({"hardware": TWO_FRANKAS, "prefix": "left_"}, "left_FrankaHardwareInterface is unconfigured"),
        ({"hardware": TWO_FRANKAS, "prefix": "right_"}, ""),
        ({"signals": PLAYING}, ""),
        ({"signals": PLAYING | {SAFETY_MODE: 2, SPEED_SCALING: 40.0}}, ""),
        ({"signals": {PROGRAM_RUNNING: None}}, "program is not playing"),  # it publishes only on a change
        ({"signals": PLAYING | {PROGRAM_RUNNING: False}}, "program is not playing"),
        ({"signals": PLAYING | {SAFETY_MODE: 3, SPEED_SCALING: 0.0}}, "a protective stop"),
        ({"signals": PLAYING | {SAFETY_MODE: 7}}, "an emergency stop"),
        ({"signals": PLAYING | {SAFETY_MODE: 77}}, "safety mode 77"),
        ({"signals": PLAYING | {SPEED_SCALING: 0.0}}, "is paused"),
        ({"signals": {INTERNAL_FAULT: False}}, ""),
        ({"signals": {INTERNAL_FAULT: True}}, "Kinova arm is in a fault"),
    ],
)
def test_a_vendors_stop_is_named(facts, problem):
    finding = check_robot(RobotFacts("manager", **facts))
    assert finding.passed == (not problem)
    assert problem in finding.text
    assert ("superdex-ros recover" in finding.text) == bool(problem)


def test_other_robots_and_mock_hardware_have_no_such_check():
    assert check_robot(RobotFacts("manager", hardware={"mine": "unconfigured"})) is None
    assert check_robot(RobotFacts("manager", has_mock_hardware=True, signals={PROGRAM_RUNNING: None})) is None


def recover(facts, effects):
    """The calls that a recovery makes, on a robot where each has these effects on the facts."""
    calls = []
    for step in recovery(facts, ["ours"]):
        if isinstance(step, Call):
            calls.append(step)
            effects.get(step.purpose, lambda: None)()
        elif not step.condition() and step.failure:
            raise Refused(step.failure)
    return calls


def test_frankas_recovery():
    controllers = dict.fromkeys(
        ["joint_state_broadcaster", "gravity_compensation_example_controller", "ours"], "inactive"
    )
    facts = RobotFacts("manager", prefix="left_", controllers=controllers, hardware=dict(TWO_FRANKAS))
    with pytest.raises(Refused, match="stopped again"):
        recover(facts, {})
    effects = {
        "activate left_FrankaHardwareInterface": lambda: facts.hardware.update(left_FrankaHardwareInterface="active")
    }
    action, hardware, switch = recover(facts, effects)
    assert (action.name, hardware.name) == (
        "/left/action_server/error_recovery",
        "manager/set_hardware_component_state",
    )
    assert switch.request["activate_controllers"] == ["joint_state_broadcaster", "ours"]
    assert recover(facts, {}) == [switch]  # if only the last step had failed


def test_a_urs_program_is_stopped_and_played_anew_and_never_resumed():
    facts = RobotFacts("manager", controllers={"ours": "active"}, signals=PLAYING | {SAFETY_MODE: 3})
    effects = {
        "stop the UR's program and unlock the arm": lambda: facts.signals.update(
            {PROGRAM_RUNNING: False, SAFETY_MODE: 1}
        ),
        "play the UR's program": lambda: facts.signals.update(PLAYING),
    }
    assert [call.request for call in recover(facts, effects)] == [
        {"target_robot_mode": 7, "stop_program": True},
        {"target_robot_mode": 7, "play_program": True},
    ]
    assert not recover(facts, {})


def test_a_kinovas_fault_is_cleared_with_our_controller_inactive():
    facts = RobotFacts("manager", controllers={"ours": "active"}, signals={INTERNAL_FAULT: True})
    calls = recover(facts, {"clear the Kinova's fault": lambda: facts.signals.update({INTERNAL_FAULT: False})})
    assert [call.purpose for call in calls] == ["deactivate ours", "clear the Kinova's fault", "activate ours"]


@pytest.mark.parametrize(
    ("before", "reason"), [("stale", "a reflex"), ("driver", "a reflex"), ("limit", "a reflex. Before that: it was")]
)
def test_news_of_the_arms_own_stop_replaces_an_earlier_fault_once(before, reason):
    loop, findings = make_loop(), [Finding("robot", False, "a reflex")]
    assert fault_from(findings, loop) is None  # with nothing to stop, it only keeps the node from activating
    loop.stop(0, Fault(before, "it was"))
    loop.stop(0, fault_from(findings, loop))
    assert (loop.fault.kind, loop.fault.reason) == ("robot", reason)
    assert fault_from(findings, loop) is None


@pytest.mark.parametrize(
    ("state", "changes", "verbs"),
    [
        (None, {}, ["set", "load", "configure"]),
        ("active", {}, []),
        ("inactive", {}, []),
        ("unconfigured", {}, ["unload", "set", "load", "configure"]),
        ("inactive", {"cmd_timeout": 0.1}, ["unload", "set", "load", "configure"]),
    ],
)
def test_a_controller_is_loaded_only_as_far_as_needed(state, changes, verbs):
    (driver,) = make_loop().drivers
    loaded = state and LoadedController(driver.name, driver.plugins[0], state, [])
    steps = loading_steps(driver, "manager", loaded, driver.defaults() | driver.parameters() | changes)
    assert [step.purpose.split()[0] for step in steps] == verbs


def test_an_active_controller_is_never_replaced_or_fought():
    (driver,) = make_loop().drivers
    ours = LoadedController(driver.name, driver.plugins[0], "active", ["fr3_joint1/effort"])
    with pytest.raises(Refused, match=r"is active, and is not as in the config: cmd_timeout is 0\.1"):
        loading_steps(driver, "manager", ours, driver.defaults() | driver.parameters() | {"cmd_timeout": 0.1})
    require_free_joints([driver], [ours, LoadedController("hand", "", "active", ["finger/position"])])
    with pytest.raises(Refused, match="--deactivate theirs"):
        require_free_joints([driver], [LoadedController("theirs", "", "active", ["fr3_joint7/position"])])
