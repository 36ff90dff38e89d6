"""Whatever comes in, no command is ever non-finite, misshapen or past a limit."""

import math

import numpy as np
import pytest
from support import SCRIPTED, Scripted, make_loop

from superdex_ros.errors import InputError
from superdex_ros.loop import Action, JointGoal, PoseGoal
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.safety.driver_message import EFFORT, POSITION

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
    runtime = Runtime(make_loop(profile, **overrides))
    loop, robot, size, dt = runtime.loop, runtime.loop.robot, runtime.loop.robot.size, 0.002
    position, now, commands, faults, history = robot.home.copy(), 0, 0, set(), []
    gain = next(iter(loop.assembly.gains().get("arm", ())), None)
    commanded = 0
    loop.activate(0)
    for step in range(6000):
        now += int(random.choice([2e6, 3e6, 8e7, 3e8], p=[0.948, 0.05, 0.001, 0.001]))
        values = np.concatenate([position + random.normal(0, 1e-4, size), random.normal(0, 0.1, size)])
        runtime.receive_state(
            now, now, tuple(robot.joint_names), np.append(spoilt(random, values, 0.002), [np.nan] * size)
        )
        if random.random() < 0.05:
            loop.submit(now, an_input(random, loop))
        if gain and random.random() < 0.002:
            loop.set_params(now, {"arm": {gain: random.uniform(0, 1000)}})
            with pytest.raises(InputError, match=f"gains.arm.{gain}"):
                loop.set_params(now, {"arm": {gain: random.choice([-1, math.nan])}})
        if step % 10 == 0:
            runtime.goal_step(now)
        (message,) = runtime.control_step(now)
        if message is not None:  # a stop too
            assert message.points.shape[1:] == (3, size)
            assert np.isfinite(message.points).all()
            assert (abs(message.points[:, EFFORT]) <= robot.effort_limit).all()
            assert (np.diff(message.times_ns) > 0).all()
        if loop.fault:
            faults.add(loop.fault.kind)
            loop.clear_fault(now)
            loop.activate(now)
            now, history = now + 10**9, []
            continue
        if loop.stalls.commanded_ns != now:  # the state is stale
            continue
        if now - commanded > 6e6:  # it takes over from the driver's stop plan, wherever that has got to
            history = []
        commands, commanded, (sent_position, _, effort) = commands + 1, now, message.points[0]
        assert (sent_position >= robot.lower - 0.02).all()
        assert (sent_position <= robot.upper + 0.02).all()
        if len(robot.on_position):
            history.append(sent_position)
            assert np.abs(np.diff(history[-2:], axis=0)).max(initial=0) <= 1.0 * dt + 1e-12
            assert np.abs(np.diff(history[-3:], 2, axis=0)).max(initial=0) <= 3.0 * dt**2 + 1e-12
            assert (message.points[:, POSITION] >= np.minimum(robot.lower, history[0]) - 1e-5).all()
            assert (message.points[:, POSITION] <= np.maximum(robot.upper, history[0]) + 1e-5).all()
            position = sent_position
        else:
            history.append(effort)
            assert (abs(np.diff(history[-2:], axis=0)) <= robot.effort_rate * dt + 1e-9).all()
            position = np.clip(loop.motions.reference.position, robot.lower, robot.upper)
    assert commands > 5000
    assert {"gap", "state"} <= faults
    assert loop.inputs.refusals > 20
