"""LeRobot's own commands, on simulated arms."""

import importlib
import sys

import numpy as np
import pytest
from lerobot.datasets import LeRobotDataset
from support import EXAMPLES, FR3

from lerobot_robot_superdex import SuperdexLeader, SuperdexLeaderConfig, SuperdexSim, SuperdexSimConfig
from superdex_ros import Faulted, Rig
from superdex_ros.errors import InputError
from superdex_ros.trace import load_trace

sys.path.append(str(EXAMPLES / "lerobot"))
import record_pick

ROBOT = ["--robot.type=superdex_sim", f"--robot.config={record_pick.CONFIG}"]


@pytest.fixture
def lerobot(monkeypatch):
    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", [f"lerobot-{command}", *map(str, arguments)])
        importlib.import_module(f"lerobot.scripts.lerobot_{command}").main()

    return run


@pytest.fixture(autouse=True)
def _calibration_stays_here(tmp_path, monkeypatch):
    monkeypatch.setattr("lerobot.teleoperators.teleoperator.HF_LEROBOT_CALIBRATION", tmp_path)


def simulated(config="fr3_hand"):
    return SuperdexSim(SuperdexSimConfig(config=str(config)))


def test_a_pick_is_recorded_with_a_camera_and_replay_repeats_it(tmp_path, lerobot):
    record_pick.record(tmp_path / "pick", episodes=1)
    dataset = LeRobotDataset("local/pick", root=tmp_path / "pick")
    names = [f"{name}.pos" for name in (*FR3, "gripper")]
    assert dataset.features["action"]["names"] == dataset.features["observation.state"]["names"] == names
    red, green, _ = dataset[0]["observation.images.front"]
    assert red.shape == (96, 128)
    assert (red > 2.5 * green).sum() > 20  # the cube

    source = ["--dataset.repo_id=local/pick", f"--dataset.root={tmp_path / 'pick'}", "--dataset.episode=0"]
    lerobot("replay", *ROBOT, f"--robot.trace={tmp_path / 'replay.mcap'}", *source, "--play_sounds=false")
    trace = load_trace(tmp_path / "replay.mcap")
    end = trace.position[-1]
    assert end[:7] == pytest.approx(dataset[len(dataset) - 1]["observation.state"][:7].numpy(), abs=0.003)
    assert trace.kinematics().root_from_tool_at(end).p[2] > 0.14
    assert end[7] == pytest.approx(0.02, abs=0.002)  # the cube keeps the fingers apart
    assert trace.time[-1] == pytest.approx(len(dataset) / 30, abs=0.01)


def test_record_and_teleoperate_run_from_their_command_lines(tmp_path, lerobot):
    devices = [*ROBOT, "--teleop.type=scripted_pick"]
    lerobot("teleoperate", *devices, "--teleop_time_s=0.2", f"--robot.trace={tmp_path / 'trace.mcap'}")
    assert load_trace(tmp_path / "trace.mcap").arrivals[0]["kind"] == "JointGoal"
    dataset = {"repo_id": "local/short", "root": tmp_path / "short", "single_task": "Go", "no_stamp": "true"}
    dataset |= {"num_episodes": 1, "episode_time_s": 0.5, "push_to_hub": "false"}
    lerobot("record", *devices, *(f"--dataset.{key}={value}" for key, value in dataset.items()), "--play_sounds=false")
    assert LeRobotDataset("local/short", root=tmp_path / "short").meta.robot_type == "superdex_sim"


def test_a_follower_copies_a_leader_that_is_pushed():
    hand = Rig("fr3_hand")
    with SuperdexLeader(SuperdexLeaderConfig(), hand) as leader, simulated() as robot:
        assert (hand.mode, leader.action_features) == ("guide", robot.action_features)
        start = hand.tool_pose.translation
        hand.inject("push", force=[0, 6, 0], duration=0.7)
        for _ in range(60):
            hand.advance(1 / 30)
            robot.send_action(leader.get_action())
        assert hand.tool_pose.translation[1] - start[1] > 0.05
        assert robot.arm.tool_pose.translation == pytest.approx(hand.tool_pose.translation, abs=0.005)
    assert hand.mode == "default"


def test_a_follower_grips_when_the_leaders_gripper_is_closed():
    hand = Rig("fr3_hand")
    hand.send_pose_goal([0.45, 0, 0.022]).wait()
    with SuperdexLeader(SuperdexLeaderConfig(), hand) as leader, simulated(record_pick.CONFIG) as robot:
        for opening, frames in ((0, 60), (1, 45)):
            hand.send_gripper_goal(opening)
            for _ in range(frames):
                hand.advance(1 / 30)
                robot.send_action(leader.get_action())
            assert robot.arm.holding == (opening == 0)


def test_the_arm_goes_to_the_first_pose_before_it_takes_the_next():
    with simulated("ur5e_robotiq") as robot:
        robot.send_action({"shoulder_pan_joint.pos": 0.6})
        assert robot.get_observation()["shoulder_pan_joint.pos"] == pytest.approx(0.6, abs=0.01)


def test_an_action_is_clipped_and_a_bad_one_is_refused():
    with simulated() as robot:
        start = robot.send_action({"gripper.pos": 1.7})
        sent = robot.send_action({"fr3_joint1.pos": np.float32(9)})
        assert sent == start | {"fr3_joint1.pos": robot.arm.joint_limits["fr3_joint1"][1], "gripper.pos": 1.0}
        with pytest.raises(InputError, match="is nan"):
            robot.send_action({"fr3_joint2.pos": np.nan})
        with pytest.raises(InputError, match="unknown action feature 'shoulder_pan"):
            robot.send_action({"shoulder_pan.pos": 0})


def test_refusals_are_borne_for_a_moment_and_a_fault_is_not(write):
    box = {"min": [-1, -0.1, 0], "max": [1, 0.1, 1]}
    with simulated(write("boxed.yaml", {"extends": "fr3", "limits": {"workspace": box}})) as robot:
        inside = robot.send_action({"fr3_joint1.pos": 0.0})
        assert [robot.send_action({"fr3_joint1.pos": 1.0}) for _ in range(30)] == [inside] * 30
        with pytest.raises(InputError, match="outside the workspace"):
            robot.send_action({"fr3_joint1.pos": 1.0})
        robot.arm.stop()
        with pytest.raises(Faulted, match="stopped on request"):
            robot.send_action(inside)
