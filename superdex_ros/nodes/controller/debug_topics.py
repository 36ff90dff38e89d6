"""The controller's topics for rqt_plot and the monitor."""

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from superdex_ros.arrays import Array, finite
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.urdf_export import frame_name
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import RELIABLE, group_topic, joint_state, pose_stamped
from superdex_ros.runtime.pace import Pace
from superdex_ros.runtime.runtime import JointSample

DISPLAY_RATE_HZ = 25

Columns = tuple[Array | None, Array | None, Array | None]  # position, velocity and effort, for every DOF


class DebugTopics:
    """The driven joints in the config's order, and each tool's pose. A topic costs nothing while nobody listens."""

    def __init__(self, entities: Entities, pace: Pace) -> None:
        loop = pace.runtime.loop
        robot, prefix, arms = loop.robot, loop.settings.prefix, loop.groups.arms
        self._pace, self._runtime = pace, pace.runtime
        self._names = [prefix + name for name in robot.driven_names]
        self._root = frame_name(prefix, robot.prefab.links[0].name)
        self._joints = {
            name: entities.publisher(JointState, f"~/{name}", RELIABLE)
            for name in ("measured", "goal", "reference", "command")
        }
        topics = {f"~/{group_topic('tool_pose', arm.name, len(arms))}": arm for arm in arms}
        self._tools = [
            (entities.publisher(PoseStamped, topic, RELIABLE), Kinematics(robot.prefab, arm.tool))
            for topic, arm in topics.items()
        ]
        entities.every(1 / DISPLAY_RATE_HZ, self._publish)

    def _publish(self) -> None:
        wanted = [name for name, publisher in self._joints.items() if publisher.get_subscription_count()]
        tools = [(publisher, kinematics) for publisher, kinematics in self._tools if publisher.get_subscription_count()]
        if not (wanted or tools) or (sample := self._runtime.sample(self._pace.now_ns)) is None:
            return
        shown, driven = self._columns(sample), self._runtime.loop.robot.driven
        for name in shown.keys() & wanted:
            position, velocity, effort = (None if values is None else values[driven] for values in shown[name])
            self._joints[name].publish(joint_state(self._names, sample.stamp_ns, position, velocity, effort))
        for publisher, kinematics in tools:
            pose = kinematics.root_from_tool_at(sample.position)
            publisher.publish(pose_stamped(sample.stamp_ns, self._root, pose.p, pose.q))

    def _columns(self, sample: JointSample) -> dict[str, Columns]:
        loop, step = self._runtime.loop, self._runtime.latest
        velocity, effort = (values if finite(values[loop.robot.driven]) else None for values in sample[2:])
        shown: dict[str, Columns] = {"measured": (sample.position, velocity, effort)}
        if loop.phase == "running" and step and step.command:
            goals = loop.motions.goals
            shown["goal"] = (goals.position, goals.velocity, goals.effort)
            shown["reference"] = (step.reference_position, step.reference_velocity, None)
            shown["command"] = step.command
        return shown
