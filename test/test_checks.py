import re

import numpy as np
import pytest
import yaml
from support import FR3, MS, SCRIPTED, Scripted, at_rest, make_loop

from superdex_ros.checks.live import DriverFacts, check_driver, check_state
from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.checks.stability import Stability
from superdex_ros.checks.trial import ControllerTrial
from superdex_ros.runtime.runtime import Runtime

FORWARD = {"superdex_arm": {"type": "forward_command_controller", "accept_latched_torque": True}}


def failures(findings):
    return " | ".join(f"{finding.subject}: {finding.text}" for finding in findings if not finding.passed)


def offline(profile="fr3", **overrides):
    return OfflineChecks(make_loop(profile, **overrides))


def scaled(profile, factor):
    gains = make_loop(profile).assembly.gains()
    return {
        name: {
            "params": {
                key: np.multiply(value, factor) for key, value in values.items() if key[0] == "k" or key == "damping"
            }
        }
        for name, values in gains.items()
        if "." not in name  # another mode's
    }


@pytest.mark.parametrize(
    ("profile", "drivers", "rate", "delay"),
    [
        ("fr3", FORWARD, 500, 0.004),
        ("fr3", {}, 500, 0.004),
        ("fr3", {}, 250, 0.01),
        ("fr3", FORWARD, 1000, 0.0),
        ("fr3_osc", {}, 500, 0.003),
        ("ur5e", {}, 500, 0.006),
    ],
)
def test_the_predicted_boundary_is_where_the_simulation_turns_unstable(superdex_rig, profile, drivers, rate, delay):
    # The analysis is linear, so friction and the torque-rate limit are taken out of the plant too.
    common = {"drivers": drivers, "rates": {"control": rate}, "delay": delay, "limits": {"effort_rate": float("inf")}}
    home = make_loop(profile).robot.home

    def is_stable(factor):
        loop = make_loop(profile, controllers=scaled(profile, factor), **common)
        return Stability(ControllerTrial(loop, "default")).judge([home], advise=False).passed

    low, high = 0.2, 60.0
    for _ in range(12):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if is_stable(middle) else (low, middle)
    for factor, settles in ((0.9 * low, True), (1.1 * high, False)):
        arm = superdex_rig(profile, controllers=scaled(profile, factor), **common)
        arm.plant._max_change[:] = np.inf
        arm.plant.model.dof_frictionloss[:] = 0
        arm.plant.data.qvel[:] = 0.002
        arm.advance(3, allow_fault=True)
        assert (not arm.fault and np.abs(arm.trace.velocity[-100:]).max() < 0.01) == settles


def test_an_unstable_config_names_the_joint_and_a_remedy_that_works():
    gains = {"arm": {"params": {"kd": {"fr3_joint6": 100}}}}
    text = failures(offline(controllers=gains).run())
    assert "fr3_joint6 is unstable at 500 Hz with 3 ms of delay" in text
    factor = float(re.search(r"scaled by ([\d.]+\d)", text)[1])
    before = make_loop(controllers=gains).assembly.gains()["arm"]
    for scale, passes in ((factor, True), (factor + 0.02, False)):
        params = {key: np.multiply(value, scale) for key, value in before.items()}
        assert (not failures(offline(controllers={"arm": {"params": params}}).run())) == passes


def test_the_trajectory_controller_tolerates_a_delay_that_a_forward_one_does_not():
    """Its own PD acts on the present state, so only what the law has beyond the hold's gains is delayed."""
    assert not failures(offline(delay=0.02).run())
    assert "a delay of at most" in failures(offline(delay=0.02, drivers=FORWARD).run())
    weak_hold = {"superdex_arm": {"p": 1, "d": 1}}
    assert "a delay of at most" in failures(offline(delay=0.02, drivers=weak_hold).run())


def test_a_hold_that_would_swing_fails_with_gains_that_pass():
    stiff = {"superdex_arm": {"p": [600, 600, 600, 600, 250, 150, 50], "d": [30, 30, 30, 30, 10, 10, 5]}}
    text = failures(offline(drivers=stiff).run())
    assert re.match("hold: after a hard shove .* keeps swinging", text)
    assert not failures(offline(**yaml.safe_load(text.partition("It would pass with ")[2])).run())


@pytest.mark.parametrize(("level", "passes"), [(0.1, True), (0.8, True), (20, False)])
def test_friction_compensation_passes_as_far_as_the_friction_pays_for_it(monkeypatch, level, passes):
    kp, kd = np.array([600, 600, 600, 600, 250, 150, 50]), np.array([30, 30, 30, 30, 10, 10, 5])
    levels = level * np.array([1, 1, 1, 1, 0.6, 0.4, 0.25])  # an FR3's wrist has less friction

    def law(_, tick):
        spring = kp * (tick.target_pose - tick.dof_positions) - kd * tick.dof_velocities
        return spring + levels * np.tanh(tick.dof_velocities / 0.01)

    monkeypatch.setattr(Scripted, "law", law)
    assert (not failures(offline(controllers=SCRIPTED).run())) == passes


def test_gravity_cannot_be_read_behind_the_back_of_its_rule(monkeypatch):
    monkeypatch.setattr(Scripted, "law", lambda _, tick: tick.gravity_effort)
    assert "it reads gravity_effort, so gravity could be added twice" in failures(offline(controllers=SCRIPTED).run())


def test_a_trajectory_controller_that_cannot_take_efforts_is_refused():
    (driver,) = make_loop().drivers
    assert "4.22.0 or later" in failures(driver.preflight(driver.parameters()))


@pytest.mark.parametrize(
    ("profile", "overrides", "cause"),
    [
        ("fr3", {"drivers": {"superdex_arm": {"d": 300}}}, "the driver's own p and d are unstable"),
        (
            "fr3",
            {"drivers": {"superdex_arm": {"interface": "position"}}, "controllers": {"arm": None}},
            "reflex. Use effort",
        ),
        (
            "gen3",
            {
                "drivers": {"superdex_arm": {"interface": "effort", "p": 50, "d": 2}},
                "controllers": {"arm": {"type": "JOINT_TORQUE"}},
            },
            "never sends it",
        ),
        (
            "gen3",
            {"actions": {"interpolation": "hold", "parts": {"arm": {"type": "joint_position"}}}},
            "would send steps",
        ),
        ("fr3_osc", {"controllers": {"arm": {"params": {"kp_r": 2000}}}}, "stability: .* is unstable"),
        ("fr3_osc", {"controllers": {"arm": {"params": {"kp_r": 20000}}}}, "stability: .* is unstable"),
        (
            "fr3",
            {"controllers": {"arm": {"params": {"kp": {"fr3_joint7": 20000}, "saturation": [87] * 4 + [12] * 3}}}},
            "fr3_joint7 is unstable",
        ),
        ("fr3", {"controllers": {"arm": {"params": {"saturation": 0}}}}, "saturation of 0 .* with no torque"),
        (
            "fr3",
            {"controllers": {"arm": {"type": "support:Scripted"}}},
            "stability: at rest on its target, controller 'arm' raised",
        ),
    ],
)
def test_offline_failures(profile, overrides, cause):
    assert re.search(cause, failures(offline(profile, **overrides).run()))


def heard(rate, names=FR3, seconds=1.0, position=None, late_ms=0, silent_ms=1, **overrides):
    runtime = Runtime(make_loop(**overrides))
    values = at_rest(runtime.loop.robot.home if position is None else position)
    for tick in range(round(seconds * rate)):
        runtime.receive_state(round(tick * 1e9 / rate), tick + 1, tuple(names), values, late_ms * MS)
    return failures(
        check_state(runtime.loop, runtime.state_log, runtime.merger.state(), round(seconds * 1e9) + silent_ms * MS)
    )


def test_the_state_is_checked():
    assert not heard(1000)
    assert re.search(
        r"(29|30) Hz on joint_states, where 400 Hz.*franka/joint_states", heard(30, state={"topic": "joint_states"})
    )
    assert "nothing has arrived on franka/joint_states" in heard(0)
    assert "still being measured" in heard(1000, seconds=0.1)
    assert "and no fr3_joint1. Check 'prefix'" in heard(1000, [f"left_{name}" for name in FR3])
    assert "outside the limits of fr3_joint6" in heard(1000, position=np.zeros(7))
    assert "Check the load" in heard(300)
    assert "over state.timeout. Read the broadcaster" in heard(1000, late_ms=80)
    assert "80.0 ms in the future" in heard(1000, late_ms=-80)
    assert "it has stopped or has gaps" in heard(1000, silent_ms=900)
    assert "'trigger: state' expects 500 Hz" in heard(1000, trigger="state", state={"rate": 500})


@pytest.mark.parametrize(
    ("profile", "parameters", "facts", "cause"),
    [
        ("fr3", {"joints": FR3[::-1]}, {}, None),
        ("fr3", {"cmd_timeout": 0.1}, {}, "stop plan: cmd_timeout is 0.1, not 0.0"),
        ("fr3", {"constraints.goal_time": 0.5}, {}, "stop plan: constraints.goal_time"),
        ("fr3", {"allow_trajectory_replacement": True}, {}, "stop plan: allow_trajectory_replacement"),
        ("fr3", {"joints": FR3[:6]}, {}, "superdex_arm joints"),
        ("fr3", {"command_interfaces": ["position"]}, {}, "superdex_arm interface"),
        ("fr3", {"interpolation_method": "none"}, {}, "interpolation_method is none"),
        ("fr3", {"gains.fr3_joint3.p": 0.0}, {}, "gains.fr3_joint3.p is 0.0, not 80.0"),
        ("fr3", {"gains.fr3_joint3.ff_velocity_scale": 1.0}, {}, "ff_velocity_scale"),
        ("fr3", {}, {"plugin": "pid_controller/PidController"}, "superdex_arm type"),
        ("fr3", {}, {"state": "inactive"}, "switch_controllers --activate superdex_arm"),
        ("fr3", {}, {"parameters": None}, "no controller of this name answers"),
        ("fr3", {}, {"other_commanders": ["/move_group"]}, "/move_group can also publish"),
        ("fr3", {}, {"listeners": 2}, "2 robots or simulators"),
        (
            "ur5e_position",
            {
                "joints": [
                    "elbow_joint",
                    "shoulder_lift_joint",
                    "shoulder_pan_joint",
                    "wrist_1_joint",
                    "wrist_2_joint",
                    "wrist_3_joint",
                ]
            },
            {},
            "joints is",
        ),
    ],
)
def test_the_driver_is_checked(profile, parameters, facts, cause):
    (driver,) = make_loop(profile).drivers
    healthy = {
        "plugin": driver.plugins[0],
        "state": "active",
        "parameters": driver.defaults() | driver.parameters() | parameters,
        "listeners": 1,
    }
    text = failures(check_driver(driver, DriverFacts(**healthy | facts), "controller_manager", dry_run=False))
    assert (cause in text) if cause else not text


def test_check_writes_the_drivers_parameters_only_when_it_passes(cli, write, tmp_path):
    file = tmp_path / "controllers.yaml"
    assert (
        cli("check", write("bad.yaml", "extends: fr3\ncontrollers: {arm: {params: {kd: 300}}}"), "--parameters", file)[
            0
        ]
        == 1
    )
    assert not file.exists()
    assert cli("check", "fr3", "--namespace", "left", "--prefix", "l_", "--parameters", file)[0] == 0
    assert list(yaml.safe_load(file.read_text())) == ["/left/controller_manager", "/left/superdex_arm"]
    loaded = yaml.safe_load(file.read_text())["/left/superdex_arm"]["ros__parameters"]
    assert (loaded["cmd_timeout"], loaded["gains.l_fr3_joint7.p"], loaded["joints"][0]) == (0, 30, "l_fr3_joint1")
