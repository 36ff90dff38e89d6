"""A real controller manager and its real controllers, with MuJoCo behind them. Run with -s to see the figures."""

import os
import signal
import sys
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from test_launch_files import launch, pid_of

from superdex_ros.loop import build
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.nodes.messages import LATCHED
from superdex_ros.settings import load_settings


@pytest.fixture(autouse=True)
def _needs_ros2_control(_needs_launch):
    from ament_index_python.packages import get_packages_with_prefixes

    needed = {
        "controller_manager",
        "joint_state_broadcaster",
        "joint_state_topic_hardware_interface",
        "joint_trajectory_controller",
    }
    if missing := needed - get_packages_with_prefixes().keys():
        pytest.skip(f"not installed: {', '.join(sorted(missing))}")


class Arm:
    """What a vendor's driver would start: the manager, the hardware and the state broadcaster."""

    def __init__(self, bench, profile="fr3"):
        self.bench, self.profile = bench, profile
        settings = load_settings(profile)
        loop = build(settings)
        self.robot, self.kinematics = loop.robot, Kinematics(loop.robot.prefab, loop.assembly.tool)
        interface = next(iter(settings.drivers.values())).interface
        joints = "".join(
            f'<joint name={quoteattr(name)}><command_interface name="{interface}"/>'
            f'<state_interface name="position"><param name="initial_value">{home}</param></state_interface>'
            '<state_interface name="velocity"><param name="initial_value">0</param></state_interface>'
            '<state_interface name="effort"/></joint>'
            for name, home in zip(self.robot.joint_names, self.robot.home, strict=True)
        )
        control = (
            '<ros2_control name="mujoco" type="system"><hardware>'
            "<plugin>joint_state_topic_hardware_interface/JointStateTopicSystem</plugin>"
            f'<param name="trigger_joint_command_threshold">-1</param></hardware>{joints}</ros2_control></robot>'
        )
        with open(settings.description) as file:
            bench.entities.publisher(String, "robot_description", LATCHED).publish(
                String(data=file.read().replace("</robot>", control))
            )
        broadcaster = {"type": "joint_state_broadcaster/JointStateBroadcaster"}
        manager = {
            "update_rate": round(settings.state_rate),
            "overruns.print_warnings": False,
            "broadcaster": broadcaster,
        }
        (file := bench.folder / "manager.yaml").write_text(
            yaml.safe_dump({"controller_manager": {"ros__parameters": manager}})
        )
        bench.node_process("sim", config=profile, commands="joint_state", autostart=True)
        self.positions = bench.positions("robot_joint_states")
        self.run("ros2_control_node", "--ros-args", "--params-file", str(file))
        assert (
            bench.finish(
                self.run("spawner", "broadcaster", f"--controller-ros-args=-r joint_states:={settings.state.topic}")
            )[0]
            == 0
        )

    def run(self, *arguments):
        return self.bench.process("ros2", "run", "controller_manager", *arguments)

    def check(self, *arguments):
        return self.bench.finish(
            self.bench.process(sys.executable, "-m", "superdex_ros", "check", self.profile, *arguments)
        )

    def spawn(self, **changes):
        """By hand, from our parameters with these changed."""
        file = self.bench.folder / "controllers.yaml"
        assert self.check("--parameters", str(file))[0] == 0
        document = yaml.safe_load(file.read_text())
        document["/superdex_arm"]["ros__parameters"] |= changes
        file.write_text(yaml.safe_dump(document))
        assert self.bench.finish(self.run("spawner", "superdex_arm", "--param-file", str(file)))[0] == 0

    def launch(self, **arguments):
        launcher = launch(
            self.bench, "hardware.launch.py", **{"robot": self.profile, "aggregator": "false"} | arguments
        )
        self.bench.wait(lambda: self.bench.message_of("controller: checks") == "all pass")
        assert self.bench.state_of("controller") == "inactive"
        self.bench.activate()
        return pid_of(self.bench, launcher, "controller")

    def tool(self):
        return self.kinematics.root_from_tool_at(np.array([self.positions[name] for name in self.robot.joint_names]))

    def furthest(self, seconds):
        """How far the tool gets from where it is now."""
        start, distances = self.tool(), []
        for _ in range(round(seconds / 0.005)):
            self.bench.idle(0.005)
            distances.append(self.tool().distance_to(start)[0])
        return max(distances)

    def interrupt_a_swing(self, number):
        """Out to arm's length, then this signal in the middle of a turn at full speed. Gives the pid and the travel."""
        pid = self.launch()
        self.bench.goal(fr3_joint1=-0.6, fr3_joint2=0.3, fr3_joint4=-1.6)
        self.bench.wait(lambda: self.positions["fr3_joint2"] > 0.29)
        self.bench.goal(fr3_joint1=2.0)
        self.bench.wait(lambda: self.positions["fr3_joint1"] > 0)
        os.kill(pid, number)
        return pid, self.furthest(1)


@pytest.mark.parametrize("profile", ["fr3", "ur5e", "ur5e_position", "gen3"])
def test_check_activation_and_a_move(bench, profile):
    arm = Arm(bench, profile)
    arm.launch(description_topic="robot_description")
    name = arm.robot.joint_names[2]  # the Gen3's crosses pi
    bench.goal(**{name: arm.robot.home[2] + 0.4})
    bench.wait(lambda: abs(np.angle(np.exp(1j * (arm.positions[name] - arm.robot.home[2] - 0.4)))) < 0.01)
    assert bench.transition("controller", "deactivate")
    status, output = arm.check("--live")
    print(output)
    assert status == 0


@pytest.mark.parametrize("where", ["argument", "config"])
def test_a_dry_run_leaves_the_driver_inactive_and_the_arm_still(bench, where):
    arm = Arm(bench)
    arm.launch(
        **{"dry_run": "true"} if where == "argument" else {"robot": bench.config({"extends": "fr3"}, dry_run=True)}
    )
    commands = bench.listen(JointState, "controller/command")
    bench.goal(fr3_joint1=0.5)
    assert arm.furthest(1) < 1e-4
    assert commands[-1].effort[0] > 10
    assert "FAIL  superdex_arm state: inactive" in arm.check("--live")[1]


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({"cmd_timeout": 0.0}, "FAIL  superdex_arm timeout: disarmed"),
        ({"constraints.goal_time": 0.5}, "FAIL  superdex_arm timeout: disarmed"),
        ({"joints": [f"fr3_joint{number}" for number in range(1, 7)]}, "FAIL  superdex_arm joints"),
    ],
)
def test_check_live_and_activation_fail(bench, changes, failure):
    arm = Arm(bench)
    arm.spawn(**changes)
    status, output = arm.check("--live")
    assert (status, failure in output) == (1, True)
    bench.node_process("controller", config="fr3", autoconfigure=True)
    bench.wait(lambda: failure[6:] in bench.message_of("controller: checks"))
    assert not bench.transition("controller", "activate")
    if changes.get("cmd_timeout") == 0:  # setting it now reads back, and arms nothing
        request = SetParameters.Request(parameters=[Parameter("cmd_timeout", value=0.1).to_parameter_msg()])
        assert bench.call("superdex_arm/set_parameters", SetParameters, request).results[0].successful
        assert "changed from 0.0 after the controller was loaded" in arm.check("--live")[1]


def test_sigkill_in_mid_motion(bench):
    arm = Arm(bench)
    _, travel = arm.interrupt_a_swing(signal.SIGKILL)
    print(f"\nflange travel after SIGKILL: {travel * 1e3:.1f} mm")
    assert 0.001 < travel < 0.05
    assert arm.furthest(1) < 0.001


def test_sigstop_then_sigcont(bench):
    arm = Arm(bench)
    pid, travel = arm.interrupt_a_swing(signal.SIGSTOP)
    os.kill(pid, signal.SIGCONT)
    afterwards = arm.furthest(2)
    print(f"\nflange travel after SIGSTOP: {travel * 1e3:.1f} mm; after SIGCONT: {afterwards * 1e3:.2f} mm")
    assert 0.001 < travel < 0.05
    assert afterwards < 0.001
    assert "between two commands" in bench.message_of("controller: loop")
    assert bench.call("controller/reset_fault").success
    bench.wait_until_running()
    assert arm.furthest(1) < 0.001


def test_a_driver_that_is_deactivated_under_us_is_a_fault(bench):
    from controller_manager_msgs.srv import SwitchController

    Arm(bench).launch()
    request = SwitchController.Request(deactivate_controllers=["superdex_arm"], strictness=2)
    assert bench.call("controller_manager/switch_controller", SwitchController, request).ok
    bench.wait(lambda: "superdex_arm state: inactive" in bench.message_of("controller: loop"))
