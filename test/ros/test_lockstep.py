import os
import subprocess
import sys

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image
from support import DATA, EXAMPLES, ROOT, fr3_with_hand

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.process import spin_until
from superdex_ros.testing import Rig
from superdex_ros.trace.replay import replay_trace


@pytest.mark.parametrize("robot", ["fr3", EXAMPLES / "own_controller/robot.yaml"], ids=["fr3", "own controller"])
def test_run_ros_gives_the_digest_of_the_run_in_process(run_json, robot):
    arguments = (robot, "--goal", "fr3_joint1=0.5", "--duration", 1, "--goal-rate", 30, "--control-rate", 250)
    here, there = run_json(*arguments), run_json(*arguments, "--ros")
    assert (there["goal_steps"], there["control_steps"], there["fault"]) == (30, 250, None)
    assert there["final_position"]["fr3_joint1"] == pytest.approx(0.5, abs=0.03)
    assert there["command_digest"] == here["command_digest"]


def test_a_gripper_and_a_wrench_do_the_same_on_both_hosts():
    def body(arm):
        arm.set_mode("impedance")
        arm.send_wrench([0, 0, -5], duration=0.2)
        arm.send_gripper_goal(0.8, force=30).wait()
        arm.send_wrench([0, 3, 0], frame="tool")
        arm.advance(0.1)
        return arm.command_digest, arm.time, arm.opening

    slow = {"rates": {"control": 125}, "sim": {"timestep": 0.004}}
    with Rig("ur5e_robotiq", slow) as here, Rig("ur5e_robotiq", slow, ros=True) as there:
        assert body(there) == body(here)


@pytest.mark.parametrize("name", ["two drivers", "wrench and actions"])
def test_one_test_body_gives_the_same_commands_on_both_hosts(write, tmp_path, name):
    robot, overrides = (
        ("fr3_osc", fr3_with_hand(write)) if name == "two drivers" else (DATA / "stored/config_1.yaml", {})
    )

    def body(arm):
        digests = []
        for seed in (1, 2):
            arm.inject("state_loss", size=0.3, duration=0.1)
            arm.inject("shuffled_joints")
            arm.send_pose_goal(arm.tool_pose.translation + 0.02)
            arm.advance(0.08)
            with pytest.raises(InputError, match="unknown joint"):
                arm.send_joint_goal(nose=1)
            arm.set_gains("arm", **({"kd_p": 100} if name == "two drivers" else {"kd": 4}))
            arm.play(np.ones((2, 7))) if arm.loop.layout.width else arm.send_joint_goal(finger=0.01)
            arm.advance(0.04)
            arm.home().cancel()
            arm.inject("state_delay", size=0.008, duration=0.03)
            arm.inject("stalled_controller", start=0.04, duration=0.06)
            arm.advance(0.12)
            arm.inject("stalled_controller", duration=0.25)
            assert "between two control steps" in arm.run_until_fault()
            arm.recover()
            arm.advance(0.1)
            assert arm.loop.phase == "running"
            arm.stop()
            digests.append(arm.command_digest)
            arm.reset(seed)
        assert replay_trace(arm.trace).is_identical
        return digests

    with (
        Rig(robot, overrides, trace=tmp_path / "a.mcap") as here,
        Rig(robot, overrides, ros=True, trace=tmp_path / "b.mcap") as there,
    ):
        assert body(there) == body(here)


def test_rigs_at_the_same_time_do_not_hear_each_other_and_restore_the_environment():
    before = dict(os.environ)
    with Rig("fr3", ros=True) as one, Rig("fr3", ros=True) as other:
        nodes = [rig.session.controller for rig in (one, other)]
        assert nodes[0].context.get_domain_id() != nodes[1].context.get_domain_id()
        one.send_joint_goal(fr3_joint1=0.1)
        for rig, node in zip((one, other), nodes, strict=True):
            rig.advance(0.05)
            assert {namespace for _, namespace in node.get_node_names_and_namespaces()} == {node.get_namespace()}
        assert (one.loop.inputs.arrivals, other.loop.inputs.arrivals) == (1, 0)
    assert dict(os.environ) == before


def test_a_run_stays_off_the_network_and_leaves_no_shared_memory():
    """In a process of its own, so that what it had open can be told from what other tests have."""
    code = """
import os, pathlib, socket
from superdex_ros.testing import Rig
before = set(map(str, pathlib.Path("/dev/shm").iterdir()))  # as left by the nodes that other tests kill
with Rig("fr3", ros=True) as arm:
    arm.advance(0.01)
    mapped = {line.split()[-1] for line in open("/proc/self/maps") if "/dev/shm/fast" in line}
    sockets = {os.readlink(path)[8:-1] for path in pathlib.Path("/proc/self/fd").iterdir() if path.exists()}
    udp = [row for row in map(str.split, open("/proc/net/udp")) if row[9] in sockets]
    if mapped:
        assert not udp, udp
    elif [name for _, name in socket.if_nameindex()] != ["lo"]:
        # Cyclone has only UDP, and sends from the one interface that it is given.
        assert any(row[1].startswith("0100007F") for row in udp), udp
assert not [path for path in mapped - before if os.path.exists(path)], mapped
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_camera_draws_only_for_a_listener():
    sensors = {"eye": {"type": "SENSOR_CAMERA", "link": "fr3_link8", "params": {"image_width": 32, "image_height": 24}}}
    with Rig("fr3", {"sensors": sensors, "sim": {"camera_rate": 100}}, ros=True) as arm:
        node, images, infos = arm.session.sim_node, [], []
        arm.advance(0.05)
        assert (node.cameras.frames, node.cameras.failure) == (0, "")
        entities = Entities(node, pytest.fail)
        entities.subscribe(Image, "eye/image_raw", images.append, 10)
        entities.subscribe(CameraInfo, "eye/camera_info", infos.append, 10)
        assert spin_until(
            arm.session.executor, lambda: arm.advance(0.002) or (images and infos) or node.cameras.failure, 240
        )
        assert not node.cameras.failure
        entities.destroy()
    assert (images[0].encoding, images[0].height, images[0].step, len(images[0].data)) == ("rgb8", 24, 96, 24 * 96)
    assert any(images[0].data)
    assert infos[0].k[[0, 2, 5]] == pytest.approx([12 / np.tan(np.radians(22.5)), 15.5, 11.5])
