"""`connect` in real time: on the sim node, and on a real controller manager. Run with -s to see the figures."""

import os
import signal
import sys

import numpy as np
import pytest
from arm_suite import CONFIG, ArmSuite, readme_script
from managed_arm import ManagedArm
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from test_launch_files import launch, pid_of
from test_urdf_export import MJCF, WEDGE

from superdex_ros import connect
from superdex_ros.model.transform import TransformRT
from superdex_ros.nodes.common.messages import LATCHED, stamp_ns


class RunningRobotSuite(ArmSuite):
    @pytest.fixture
    def arm(self, robot):
        with connect(timeout=60) as arm:
            yield arm

    def test_the_readmes_script(self, robot, bench):
        status, output = bench.finish(bench.process(sys.executable, "-c", readme_script()))
        assert (status, "the tool is at" in output) == (0, True)


class TestSimNode(RunningRobotSuite):
    @pytest.fixture
    def robot(self, bench):
        launch(bench, "sim.launch.py", robot=bench.config(CONFIG), aggregator="false")


class TestControllerManager(RunningRobotSuite):
    @pytest.fixture
    def robot(self, bench):
        ManagedArm(bench, bench.config(CONFIG)).launch()


@pytest.mark.parametrize("profile", ["fr3", "ur5e", "gen3", "ur5e_position"])
@pytest.mark.parametrize("event", ["fault", "kill"])
def test_two_nodes_that_stop_with_each_other_are_at_rest_within_half_a_second(bench, event, profile):
    sides = ("left", "right")
    lighter = {"rates": {"control": 250}, "state": {"rate": 250}}  # two simulators at 1 kHz would fill two cores
    config = bench.config({"extends": profile}, stop_with=[f"/{side}/controller" for side in sides], **lighter)
    launchers = [launch(bench, "sim.launch.py", robot=config, namespace=side, aggregator="false") for side in sides]
    with connect("left", timeout=60) as left, connect("right", timeout=60) as right:
        topic = "franka/joint_states" if profile == "fr3" else "joint_states"
        arms, serialised = {"left": left, "right": right}, {side: [] for side in sides}
        for side, arm in arms.items():
            bench.entities.subscribe(JointState, f"{side}/{topic}", serialised[side].append, 10_000, raw=True)
            arm.send_joint_goal({arm.joint_names[0]: 2.7})
        bench.idle(1.3)
        # On a busy machine an arm may just have slowed down, to wait for a late state.
        bench.wait(lambda: min(max(map(abs, arm.velocity.values())) for arm in arms.values()) > 0.5)
        began = {side: arm.time for side, arm in arms.items()}  # up to 10 ms early, which counts against us
        if event == "kill":
            os.kill(pid_of(bench, launchers[0], "controller"), signal.SIGKILL)
        else:
            left.stop()
        bench.idle(1.5)
        times = []
        for side in sides:
            states = [deserialize_message(data, JointState) for data in serialised[side]]
            assert stamp_ns(states[-1]) / 1e9 > began[side] + 1
            moving = [state for state in states if max(map(abs, state.velocity)) > 0.02]
            times.append(stamp_ns(moving[-1]) / 1e9 - began[side])
        print(f"\n{profile}, {event}: at rest after {np.round(times, 3)} s")
        assert 0 < min(times) <= max(times) < 0.5
        assert "/left/controller" in right.fault
        for _ in range(5 if event == "fault" else 0):
            left.recover()
            right.recover()
            left.advance(0.5)
            assert (left.fault, right.fault) == (None, None)
            left.stop()


@pytest.mark.parametrize("kind", ["urdf", "mjcf"])
def test_sim_launch_gives_the_description_and_the_transforms(bench, write, kind):
    from tf2_msgs.msg import TFMessage

    write("wedge.obj", WEDGE)
    robot, tool = ("fr3", "fr3_link8") if kind == "urdf" else (write("arm.xml", MJCF), "tip")
    launch(bench, "sim.launch.py", robot=robot, namespace="left", prefix="left_", aggregator="false")
    links = {}

    def note(message):
        for one in message.transforms:
            p, q = one.transform.translation, one.transform.rotation
            links[one.child_frame_id] = (
                one.header.frame_id,
                TransformRT((q.x, q.y, q.z, q.w), (p.x, p.y, p.z)),
                stamp_ns(one),
            )

    def latest_stamp_s():
        return max(stamp for _, _, stamp in links.values()) / 1e9

    descriptions = bench.listen(String, "left/robot_description", LATCHED)
    bench.entities.subscribe(TFMessage, "left/tf_static", note, LATCHED)
    bench.entities.subscribe(TFMessage, "left/tf", note, 10)
    with connect("left", timeout=60) as arm:
        arm.send_joint_goal({arm.joint_names[0]: 0.3}).wait()
        frame, pose, settled_s = f"left_{tool}", TransformRT(), arm.time + 0.5
        # Discovery loses datagrams as the programs start, so a topic can connect some seconds after the others.
        bench.wait(lambda: descriptions and frame in links and latest_stamp_s() > settled_s)
        while links[frame][0] != "world":
            frame, pose = links[frame][0], links[frame][1] * pose
        assert max(pose.distance_to(arm.tool_pose)) < 0.002
        assert latest_stamp_s() == pytest.approx(arm.time, abs=1)
    assert f'<link name="left_{tool}"' in descriptions[0].data
