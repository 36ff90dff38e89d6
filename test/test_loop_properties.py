"""Whatever comes in, no command is ever non-finite, misshapen or past a limit."""

import math

import numpy as np
import pytest
from support import SCRIPTED, Scripted, Stepper, make_loop

from superdex_ros.errors import InputError
from superdex_ros.host import Host
from superdex_ros.loop import Action, JointGoal, PoseGoal

NASTY = [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e5, 5e-324, 0.0]
CONFIGS = {
    "pd": ("fr3_joint_actions", {}),
    "pd, held actions": ("fr3_joint_actions", {"actions": {"interpolation": "hold"}}),
    "osc": ("fr3_osc", {"actions": {"parts": {"arm": {"type": "delta_pose", "scale": 0.02}}}}),
    "user": ("fr3_joint_actions", {"controllers": SCRIPTED}),
    "position": (
        "gen3",
        {
            "actions": {"parts": {"arm": {"type": "joint_velocity"}}},
            "limits": {"lower": {"joint_2": 0.2}, "upper": {"joint_2": 0.3}},
        },
    ),
    "user on position": (
        "ur5e_position",
        {"controllers": SCRIPTED, "limits": {"lower": {"elbow_joint": 1.55}, "upper": {"elbow_joint": 1.6}}},
    ),
}


def spoilt(random, values, chance):
    values = np.array(values, dtype=float)
    if random.random() < chance:
        values[random.integers(len(values))] = random.choice(NASTY)
    return values


def misbehave(random, controller, tick, on_position):
    roll, size = random.random(), len(tick.dof_positions)
    if roll < 0.002:
        raise RuntimeError("on purpose")
    values = spoilt(random, random.normal(size=size) * 10.0 ** random.integers(-2, 9), 0.003)
    if roll < 0.006:
        return [values[:-1], [values], "torque", None, {}][random.integers(5)]
    return controller.actor.set_articulated_target_pose(values) if on_position else values


def an_input(random, loop):
    robot, kind = loop.robot, random.integers(3)
    if kind == 0:
        names = random.choice([*robot.joint_names, "other"], random.integers(4))
        return JointGoal(
            tuple(names), tuple(spoilt(random, random.uniform(-4, 4, 4), 0.2)[: len(names) + (random.random() < 0.1)])
        )
    if kind == 1:
        rotation = random.normal(size=4)
        return PoseGoal(
            tuple(spoilt(random, random.uniform(-0.7, 0.7, 3), 0.2)),
            tuple(spoilt(random, rotation / np.linalg.norm(rotation), 0.2)),
        )
    width = max(loop.layout.width + (random.random() < 0.1), 1)
    return Action(tuple(spoilt(random, random.normal(size=width) * 10.0 ** random.integers(-2, 2), 0.2)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CONFIGS)
def test_no_command_is_ever_bad(name, seed, monkeypatch):
    random, (profile, overrides) = np.random.default_rng(seed), CONFIGS[name]
    monkeypatch.setattr(
        Scripted, "law", lambda controller, tick: misbehave(random, controller, tick, "position" in name)
    )
    host = Host(make_loop(profile, **overrides))
    loop, robot, size, dt = host.loop, host.loop.robot, host.loop.robot.size, 0.002
    position, now, commands, faults, history = robot.home.copy(), 0, 0, set(), []
    loop.activate(0)
    for step in range(6000):
        now += int(random.choice([2e6, 3e6, 8e7], p=[0.949, 0.05, 0.001]))
        values = np.concatenate([position + random.normal(0, 1e-4, size), random.normal(0, 0.1, size)])
        host.receive_state(now, now, tuple(robot.joint_names), spoilt(random, values, 0.002))
        if random.random() < 0.05:
            loop.submit(now, an_input(random, loop))
        if random.random() < 0.002:
            with pytest.raises(InputError):
                loop.set_params(now, {"arm": {"kp": random.choice([-1, math.nan])}})
        if step % 10 == 0:
            host.goal_step(now)
        (setpoint,) = host.control_step(now)
        if loop.fault:
            assert setpoint is None
            faults.add(loop.fault.kind)
            loop.clear_fault(now)
            loop.activate(now)
            now, history = now + 200_000_000, []
            continue
        commands += 1
        assert all(values is None or (values.shape == (size,) and np.isfinite(values).all()) for values in setpoint)
        assert (setpoint.position >= robot.lower - 0.02).all()
        assert (setpoint.position <= robot.upper + 0.02).all()
        if setpoint.effort is None:
            history.append(setpoint.position)
            assert np.abs(np.diff(history[-2:], axis=0)).max(initial=0) <= 1.0 * dt + 1e-12
            assert np.abs(np.diff(history[-3:], 2, axis=0)).max(initial=0) <= 3.0 * dt**2 + 1e-12
            assert (setpoint.position >= np.minimum(robot.lower, history[0]) - 1e-5).all()
            assert (setpoint.position <= np.maximum(robot.upper, history[0]) + 1e-5).all()
            position = setpoint.position
        else:
            assert (abs(setpoint.effort) <= robot.effort_limit).all()
            assert (abs(setpoint.effort - (history[-1] if history else 0)) <= robot.effort_rate * dt + 1e-9).all()
            history.append(setpoint.effort)
            position = np.clip(loop.reference.position, robot.lower, robot.upper)
    assert commands > 5000
    assert {"gap", "state"} <= faults
    assert loop.refusals > 20


@pytest.mark.parametrize("interpolation", ["limited", "linear", "hold"])
@pytest.mark.parametrize(
    ("profile", "part"),
    [
        ("fr3", {"type": "relative_joint_position", "anchor": "live"}),
        ("fr3", {"type": "delta_pose"}),
        ("fr3_osc", {"type": "delta_pose"}),
        ("gen3", {"type": "joint_velocity"}),
    ],
)
def test_looking_ahead_changes_no_command(profile, part, interpolation):
    actions = {"interpolation": interpolation, "parts": {"arm": part | {"scale": 0.01}}}
    plain, early = (Stepper(profile, actions=actions) for _ in range(2))
    loop, random = plain.loop, np.random.default_rng(0)
    pose = loop.goal.pose
    inputs = {
        0: JointGoal(tuple(loop.robot.driven_names), tuple(loop.robot.home + 0.05)),
        40: PoseGoal(tuple(pose.translation + 0.02), pose.q),
        80: JointGoal(tuple(loop.robot.driven_names), tuple(loop.robot.home)),
        **{step: Action(tuple(random.normal(size=loop.layout.width))) for step in (120, 125, 150)},  # the last expires
    }
    for step in range(300):
        noise = random.normal(0, 1e-4, loop.robot.size)
        for stepper in (plain, early):
            if step in inputs:
                assert not stepper.send(inputs[step]).refusal
            if step == 250:
                stepper.loop.restart(stepper.now)
            stepper.position = stepper.position + noise
        early.loop.look_ahead()
        expected, got = plain.step(follow=True), early.step(follow=True)
        assert expected.command, loop.fault
        np.testing.assert_array_equal(got.command, expected.command)
        early.loop.look_ahead()


def test_looking_ahead_takes_the_reference_out_of_the_step(monkeypatch):
    stepper = Stepper()
    stepper.send(JointGoal(("fr3_joint1",), (0.5,)))
    stepper.loop.look_ahead()
    monkeypatch.setattr(type(stepper.loop.reference), "advance", None)
    assert stepper.step().reference_position[0] > 0
