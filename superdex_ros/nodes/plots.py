"""The controller's topics for rqt_plot and the monitor."""

from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from superdex_ros.arrays import Array, finite
from superdex_ros.goals.goal import PoseGoal
from superdex_ros.host import Host
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.nodes.messages import RELIABLE, from_input, joint_state

DISPLAY_RATE_HZ = 25


class Plots:
    """The driven joints, in the config's order. A topic costs nothing while nobody listens."""

    def __init__(self, node: ManagedNode, host: Host, now_ns: Callable[[], int]) -> None:
        robot = host.loop.robot
        self._node, self._host, self._now_ns = node, host, now_ns
        self._names = [robot.settings.prefix + name for name in robot.driven_names]
        self._joints = {
            name: node.entities.publisher(JointState, f"~/{name}", RELIABLE)
            for name in ("measured", "goal", "reference", "command")
        }
        self._kinematics = Kinematics(robot.prefab, host.loop.assembly.tool)
        self._pose = node.entities.publisher(PoseStamped, "~/tool_pose", RELIABLE) if host.loop.assembly.tool else None
        node.entities.every(1 / DISPLAY_RATE_HZ, self._publish)

    def _publish(self) -> None:
        wanted = [name for name, publisher in self._joints.items() if publisher.get_subscription_count()]
        wants_pose = self._pose is not None and self._pose.get_subscription_count()
        if not (wanted or wants_pose):
            return
        loop, state, step = self._host.loop, self._host.assembler.state(), self._host.latest
        robot, when = loop.robot, self._node.get_clock().now().to_msg()
        shown: dict[str, tuple[Array | None, Array | None, Array | None]] = {}
        if loop.phase == "running" and step and step.command:
            shown["measured"] = (step.position, step.velocity, None)
            shown["goal"] = (loop.goal.position, loop.goal.velocity, loop.goal.effort)
            shown["reference"] = (step.reference_position, step.reference_velocity, None)
            shown["command"] = step.command
        elif loop.stalls.is_fresh(self._now_ns(), state) and finite(state.motion[0]):
            shown["measured"] = (state.motion[0], state.motion[1] if finite(state.motion[1]) else None, None)
        for name in shown.keys() & wanted:
            position, velocity, effort = (None if values is None else values[robot.driven] for values in shown[name])
            self._joints[name].publish(joint_state(self._names, when, position, velocity, effort))
        if self._pose and wants_pose and shown and finite(state.motion[0]):
            pose = self._kinematics.root_from_tool_at(state.motion[0])
            message = from_input(PoseGoal(pose.p, pose.q, robot.prefab.links[0].name))
            message.header.stamp = when
            self._pose.publish(message)
