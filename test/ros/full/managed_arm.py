"""A real controller manager, with MuJoCo behind it, and what tests do to an arm."""

import os
import signal
import sys
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
import yaml
from std_msgs.msg import String
from test_launch_files import launch, pid_of

from superdex_ros.loop import build
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.state import unwrapped
from superdex_ros.nodes.common.messages import LATCHED
from superdex_ros.settings import load_settings


def require_packages(*needed):
    from ament_index_python.packages import get_packages_with_prefixes

    if missing := set(needed) - get_packages_with_prefixes().keys():
        pytest.skip(f"not installed: {', '.join(sorted(missing))}")


class RunningArm:
    """An arm whose driver is running, as its user sees it."""

    def __init__(self, bench, profile, state_topic):
        self.bench, self.profile = bench, profile
        loop = build(load_settings(profile))
        self.settings = loop.settings
        self.robot, self.kinematics = loop.robot, Kinematics(loop.robot.prefab, loop.groups.arms[0].tool)
        self.positions = bench.positions(state_topic)

    def command(self, *arguments):
        """The exit status and the output of superdex-ros."""
        return self.bench.finish(self.bench.process(sys.executable, "-m", "superdex_ros", *arguments))

    def check(self, *arguments):
        return self.command("check", self.profile, *arguments)

    def start_launch(self, **arguments):
        self.bench.statuses.clear()
        return launch(self.bench, "hardware.launch.py", **{"robot": self.profile, "aggregator": "false"} | arguments)

    def launch(self, **arguments):
        """Launch and activate. Gives the controller node's pid."""
        self.launcher = self.start_launch(**arguments)
        self.bench.wait(lambda: self.bench.message_of("controller: checks") == "all pass" or self.launcher.poll())
        assert self.launcher.poll() is None
        assert self.bench.state_of("controller") == "inactive"
        self.bench.activate()
        return pid_of(self.bench, self.launcher, "controller")

    def end_launch(self):
        """As by Ctrl-C. Gives its output."""
        os.killpg(self.launcher.pid, signal.SIGINT)
        return self.bench.finish(self.launcher)[1]

    @property
    def position(self):
        return np.array([self.positions[name] for name in self.robot.joint_names])

    @property
    def fault(self):
        message = self.bench.message_of("controller: loop")
        return message if message.startswith("fault") else ""

    def way_from(self, position):
        """To where the arm is. A continuous joint is reported within one turn."""
        return unwrapped(self.position, position, self.robot.continuous) - position

    def tool(self):
        return self.kinematics.root_from_tool_at(self.position)

    def send(self, goal):
        self.bench.goal(**dict(zip(self.robot.joint_names, goal, strict=True)))

    def move(self, goal, tolerance=0.02):
        self.send(goal)
        self.bench.wait(lambda: abs(self.way_from(goal)).max() < tolerance or self.fault)
        self.bench.idle(0.3)
        assert not self.fault, f"{self.fault}, on the way to {goal}"

    def furthest(self, seconds):
        """How far the tool gets from where it is now."""
        start, distances = self.tool(), []
        for _ in range(round(seconds / 0.005)):
            self.bench.idle(0.005)
            distances.append(self.tool().distance_to(start)[0])
        return max(distances)

    def start_swing(self, swing):
        """Returns when the tool has reached its full speed."""
        self.move(swing.start)
        self.send(swing.goal)
        way = swing.fastest_at - swing.start
        self.bench.wait(lambda: self.way_from(swing.start) @ way >= way @ way or self.fault)
        assert not self.fault


class ManagedArm(RunningArm):
    """What a vendor's driver would start: the manager, the hardware and the state broadcaster."""

    def __init__(self, bench, profile="fr3", manager_prefix=(), **sim_parameters):
        """`manager_prefix` is a command under which the manager runs."""
        require_packages(
            "controller_manager",
            "joint_state_broadcaster",
            "joint_state_topic_hardware_interface",
            "joint_trajectory_controller",
        )
        bench.node_process("sim", config=profile, commands="joint_state", autostart=True, **sim_parameters)
        super().__init__(bench, profile, "robot_joint_states")
        settings = self.settings
        interfaces = {
            joint: driver.interface if driver.kind != "action" else "position"
            for name, driver in settings.drivers.items()
            for joint in self.robot.driver_joints[name]
        }
        joints = "".join(
            f'<joint name={quoteattr(name)}><command_interface name="{interfaces[name]}"/>'
            f'<state_interface name="position"><param name="initial_value">{home}</param></state_interface>'
            '<state_interface name="velocity"><param name="initial_value">0</param></state_interface>'
            '<state_interface name="effort"/></joint>'
            for name, home in zip(self.robot.joint_names, self.robot.home, strict=True)
            if name in interfaces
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
        file = bench.folder / "manager.yaml"
        file.write_text(yaml.safe_dump({"controller_manager": {"ros__parameters": manager}}))
        node = ("ros2", "run", "controller_manager", "ros2_control_node")
        bench.process(*manager_prefix, *node, "--ros-args", "--params-file", str(file))
        assert (
            bench.finish(
                self.run("spawner", "broadcaster", f"--controller-ros-args=-r joint_states:={settings.state.topic}")
            )[0]
            == 0
        )

    def run(self, *arguments):
        return self.bench.process("ros2", "run", "controller_manager", *arguments)

    def spawn(self, name="superdex_arm", **changes):
        """With ros2_control's own spawner, from our parameters with these changed."""
        file = self.bench.folder / f"{name}.yaml"
        assert self.check("--parameters", str(file))[0] == 0
        document = yaml.safe_load(file.read_text().replace("superdex_arm", name))
        document[f"/{name}"]["ros__parameters"] |= changes
        file.write_text(yaml.safe_dump(document))
        assert self.bench.finish(self.run("spawner", name, "--param-file", str(file)))[0] == 0

    def deactivate_driver(self, name="superdex_arm"):
        from controller_manager_msgs.srv import SwitchController

        request = SwitchController.Request(deactivate_controllers=[name], strictness=2)
        assert self.bench.call("controller_manager/switch_controller", SwitchController, request).ok
