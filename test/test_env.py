import warnings

import numpy as np
import pytest

from superdex_ros import Arm, Faulted
from superdex_ros.errors import InputError, Refused

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

from superdex_ros.env import ArmEnv  # noqa: E402

DELTAS = {"parts": {"arm": {"type": "delta_pose", "scale": 0.01}, "hand": {"type": "gripper"}}}
EYE = {"type": "SENSOR_CAMERA", "link": "fr3_hand_tcp", "params": {"image_width": 32, "image_height": 24}}


def as_a_robot(rig):
    """The same arm without a rig's extras, as `connect` gives one."""
    return Arm(rig.link)


def test_gymnasiums_checker_passes(superdex_rig):
    env = ArmEnv(superdex_rig("fr3_hand", actions=DELTAS, sensors={"eye": EYE}), render_mode="rgb_array")
    assert {name: space.shape for name, space in env.observation_space.items()} == {
        "joint_position": (8,),
        "joint_velocity": (8,),
        "tool_pose": (7,),
        "eye": (24, 32, 3),
    }
    assert env.action_space == gymnasium.spaces.Box(-1, 1, (7,))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*not having a spec")
        check_env(env)


def test_a_seeded_episode_repeats_exactly_and_is_seen_through_the_encoders(superdex_rig):
    noise = {"kind": "encoder_noise", "size": 1e-4}
    arm = superdex_rig("fr3_hand", actions=DELTAS, sim={"randomize": {"mass": [0.9, 1.1]}, "faults": [noise]})
    env = ArmEnv(arm, lambda observation, action: observation["tool_pose"][2] - action[0])

    def episode(seed):
        first, _ = env.reset(seed=seed)
        steps = [env.step(action) for action in np.random.default_rng(0).uniform(-1, 1, (9, 7))]
        return first["joint_position"].tolist(), [step[1] for step in steps], arm.command_digest

    first, other, again = episode(1), episode(2), episode(1)
    assert first == again
    assert all(one != two for one, two in zip(first, other, strict=True))
    assert arm.time == pytest.approx(9 / 30)


def test_the_action_space_follows_the_parts(superdex_rig):
    def bounds(part, **overrides):
        space = ArmEnv(superdex_rig("fr3", actions={"parts": {"arm": part}}, **overrides)).action_space
        return np.array([space.low, space.high])

    assert bounds({"type": "joint_position", "offset": 0})[:, 3] == pytest.approx([-3.08, -0.12], abs=0.05)
    assert bounds({"type": "joint_velocity", "scale": -2, "min": -0.5, "input_min": -3})[:, 0].tolist() == [-3, 0.25]
    stiffness = {"type": "delta_pose", "impedance": "variable_kp", "kp_min": 10, "kp_max": 300}
    low, high = bounds(stiffness, controllers={"arm": {"type": "OSC_POSE"}})
    assert (low.tolist(), high.tolist()) == ([10] * 6 + [-1] * 6, [300] * 6 + [1] * 6)


def test_droids_spaces(superdex_rig):
    env = ArmEnv(superdex_rig("fr3_droid"))
    observation, _ = env.reset()
    assert (env.action_space.low.tolist(), env.action_space.high.tolist()) == ([-1] * 7 + [0], [1] * 8)
    assert len(observation) == 4
    assert observation["observation/gripper_position"] == pytest.approx([0], abs=0.01)
    assert observation["observation/joint_position"][1] == pytest.approx(-np.pi / 5, abs=1e-4)
    bright = observation["observation/exterior_image_1_left"].any(axis=(1, 2))
    assert bright.tolist() == [False] * 49 + [True] * 126 + [False] * 49


def test_a_fault_truncates_the_episode_and_a_rigs_reset_clears_it(superdex_rig):
    arm = superdex_rig("fr3_joint_actions")
    env = ArmEnv(arm, terminated=lambda observation: observation["joint_position"][0] > 0.003)
    env.reset()
    assert [env.step([0.1] * 7)[2] for _ in range(4)] == [False, False, True, True]
    arm.inject("nan_position")
    observation, _, _, truncated, info = env.step(np.zeros(7))
    assert (truncated, info["fault"], observation in env.observation_space) == (True, arm.fault, True)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(7))
    env.reset()
    assert env.step(np.zeros(7))[3:] == (False, {})


def test_on_a_robot_reset_moves_home_and_clears_a_fault_only_when_asked(superdex_rig):
    rig = superdex_rig("fr3_hand", actions=DELTAS)
    env = ArmEnv(as_a_robot(rig))
    env.reset()
    for _ in range(15):
        env.step([1, 0, 0, 0, 0, 0, 1])
    rig.stop()
    assert env.step(np.zeros(7))[3:] == (True, {"fault": "stopped on request"})
    with pytest.raises(Faulted, match="recover"):
        env.reset()
    assert rig.fault
    observation, _ = env.reset(options={"recover": True})
    assert observation["joint_position"] == pytest.approx(np.zeros(8), abs=0.01)
    assert rig.time > 1


def test_on_a_robot_reset_drops_nothing(superdex_rig):
    rig = superdex_rig("fr3_hand", actions=DELTAS, sim={"scene": "table_cube"})
    rig.send_pose_goal([0.45, 0, 0.022]).wait()
    rig.send_gripper_goal(0).wait()
    ArmEnv(as_a_robot(rig)).reset()
    assert rig.objects["cube"].translation[2] > 0.3


def test_a_refused_action_is_reported_and_a_malformed_one_raises(superdex_rig):
    env = ArmEnv(superdex_rig("fr3_joint_actions", limits={"workspace": {"min": [0, -0.1, 0], "max": [1, 0.1, 1]}}))
    env.reset()
    *_, truncated, info = env.step(np.eye(7)[0])
    assert (truncated, "outside the workspace" in info["refusal"]) == (False, True)
    with pytest.raises(InputError, match="must be finite"):
        env.step([np.nan] * 7)
    assert env.step(np.zeros(7))[4] == {}


def test_what_is_missing_is_named(superdex_rig):
    with pytest.raises(InputError, match="needs actions"):
        ArmEnv(superdex_rig("fr3"))
    observations = {"target": {"source": "topic", "topic": "target", "size": 3}}
    env = ArmEnv(superdex_rig("fr3_joint_actions", policy={"observations": observations}))
    with pytest.raises(Refused, match=r"'target' on target is missing.*set_observation"):
        env.reset()
