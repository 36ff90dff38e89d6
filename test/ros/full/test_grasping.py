"""Grippers and compliance on a full ROS 2: the example, MoveIt's actions, and ros2_control's gripper controllers."""

import os
import signal
import sys

import pytest
import yaml
from managed_arm import ManagedArm, require_packages
from rclpy.action import ActionClient
from support import EXAMPLES
from test_launch_files import launch

from superdex_ros import connect

KNUCKLE = "robotiq_85_left_knuckle_joint"
PATIENT = {"state": {"timeout": 0.2}, "limits": {"stall_time": 1.0}}  # two cores run the simulator too


def simulated(bench, profile):
    config = bench.config({"extends": profile}, **PATIENT)
    launch(bench, "sim.launch.py", robot=config, scene="table_cube", aggregator="false")
    bench.wait_until_running()


def run_the_example(bench):
    status, output = bench.finish(bench.process(sys.executable, str(EXAMPLES / "pick_and_place.py"), "--ros"))
    assert (status, "the cube has been moved" in output) == (0, True), output


@pytest.mark.parametrize("profile", ["fr3_hand", "ur5e_robotiq"])
def test_the_example_runs_unchanged_over_ros(bench, profile):
    simulated(bench, profile)
    run_the_example(bench)
    with connect() as arm:  # the cube is where it was put
        arm.send_pose_goal([0.4, 0.25, 0.022]).wait()
        arm.send_gripper_goal(0).wait()
        assert (arm.holding, arm.opening) == (True, pytest.approx(0.5, abs=0.08))


def test_pressing_over_ros_and_a_guide_mode_that_ends_with_its_client(bench):
    simulated(bench, "fr3")
    with connect() as arm:
        arm.send_pose_goal([0.45, 0.25, 0.02]).wait()
        arm.set_mode("impedance")
        arm.send_wrench([0, 0, -10], duration=10)
        arm.advance(3)
        assert arm.wrench[2] == pytest.approx(10, abs=2)
        arm.send_pose_goal([0.45, 0.45, 0.02]).wait()
        assert arm.wrench[2] == pytest.approx(10, abs=2)
        arm.set_mode("default")
        arm.home().wait()

        script = "import superdex_ros as s; arm = s.connect(); arm.set_mode('guide'); arm.advance(100)"
        client = bench.process(sys.executable, "-c", script)
        arm.run_until(lambda: arm.mode == "guide", 30)
        arm.advance(12)
        assert arm.mode == "guide"
        os.kill(client.pid, signal.SIGKILL)
        assert arm.run_until(lambda: arm.mode == "default") < 1.5


@pytest.mark.parametrize("name", ["gripper_cmd", "parallel_gripper_cmd"])
def test_moveits_gripper_actions(bench, name):
    actions = pytest.importorskip("control_msgs.action")
    simulated(bench, "fr3_hand")
    with connect() as arm:
        for height in (0.12, 0.022):
            arm.send_pose_goal([0.45, 0, height]).wait()
    kind = actions.GripperCommand if name == "gripper_cmd" else actions.ParallelGripperCommand
    client = ActionClient(bench.probe, kind, f"controller/{name}")
    bench.wait(client.server_is_ready)

    def answer(future):
        bench.wait(future.done)
        return future.result()

    def send(position):
        goal = kind.Goal()
        if name == "gripper_cmd":
            goal.command.position = position
        else:
            goal.command.name, goal.command.position = ["fr3_finger_joint1"], [position]
        return answer(client.send_goal_async(goal))

    def outcome(handle):
        response = answer(handle.get_result_async())
        return response.status, response.result.stalled, response.result.reached_goal

    succeeded, canceled, aborted = 4, 5, 6
    assert outcome(send(0.0)) == (succeeded, True, False)
    assert outcome(send(0.04)) == (succeeded, False, True)
    assert not send(0.08).accepted
    replaced, cancelled = send(0.03), send(0.0)
    cancelled.cancel_goal_async()
    assert (outcome(replaced)[0], outcome(cancelled)[0]) == (aborted, canceled)
    client.destroy()


@pytest.mark.parametrize(
    ("kind", "plugin", "allow_stalling"),
    [
        ("parallel_gripper_controller", "parallel_gripper_action_controller/GripperActionController", True),
        ("parallel_gripper_controller", "parallel_gripper_action_controller/GripperActionController", False),
        ("gripper_action_controller", "position_controllers/GripperActionController", False),
    ],
)
def test_the_real_gripper_controllers(bench, kind, plugin, allow_stalling):
    require_packages("parallel_gripper_controller" if "parallel" in kind else "gripper_controllers")
    name = "robotiq_gripper_controller"
    config = bench.config({"extends": "ur5e_robotiq"}, drivers={name: {"type": kind}}, **PATIENT)
    robot = ManagedArm(bench, config, scene="table_cube")
    status, output = robot.check("--live", "--timeout", "3")
    assert (status, f"nothing serves {name}/gripper_cmd" in output) == (1, True), output

    parameters = {"type": plugin, "joint": KNUCKLE, "allow_stalling": allow_stalling, "stall_velocity_threshold": 0.01}
    file = bench.folder / "gripper.yaml"
    file.write_text(yaml.safe_dump({name: {"ros__parameters": parameters}}))
    assert bench.finish(robot.run("spawner", name, "--param-file", str(file)))[0] == 0
    pid = robot.launch()
    run_the_example(bench)
    with connect() as arm:
        arm.send_pose_goal([0.4, 0.25, 0.022]).wait()
        arm.send_gripper_goal(0).wait()
        arm.send_pose_goal([0.4, 0.25, 0.1]).wait()
        assert arm.holding
    bench.idle(0.3)
    held_at = robot.positions[KNUCKLE]
    os.kill(pid, signal.SIGKILL)
    bench.idle(1.5)
    assert robot.positions[KNUCKLE] == pytest.approx(held_at, abs=0.005)
