"""The topics on which a controller takes goals and actions.

A sender knows its input in `~/status` by a tag: the stamp of its message in ns, or an action's label.
"""

from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from superdex_ros.motion.action import Action
from superdex_ros.motion.base import Input
from superdex_ros.motion.joint_move import JointGoal
from superdex_ros.motion.line_move import PoseGoal
from superdex_ros.nodes.common.messages import pose_stamped, stamp, stamp_ns

MAX_INPUT_BYTES = 64 * 1024  # serialised. Converting a longer one would delay a control step


class InputTopic(NamedTuple):
    message_type: Any
    kind: type[Input]
    read: Callable[[Any, str], Input]  # from a message, and the arm that its topic is for
    is_for_an_arm: bool = False
    arm: str = ""


def _read_joint_goal(message: Any, _: str) -> Input:
    return JointGoal(tuple(message.name), tuple(message.position))


def _read_pose_goal(message: Any, arm: str) -> Input:
    p, q = message.pose.position, message.pose.orientation
    return PoseGoal((p.x, p.y, p.z), (q.x, q.y, q.z, q.w), message.header.frame_id, arm)


def _read_position_goal(message: Any, arm: str) -> Input:
    return PoseGoal((message.point.x, message.point.y, message.point.z), None, message.header.frame_id, arm)


def _read_action(message: Any, _: str) -> Input:
    return Action(tuple(message.data[message.layout.data_offset :]))


_TOPICS = {
    "joint_goal": InputTopic(JointState, JointGoal, _read_joint_goal),
    "pose_goal": InputTopic(PoseStamped, PoseGoal, _read_pose_goal, is_for_an_arm=True),
    "position_goal": InputTopic(PointStamped, PoseGoal, _read_position_goal, is_for_an_arm=True),
    "action": InputTopic(Float64MultiArray, Action, _read_action),
}


def input_topics(arms: Sequence[str]) -> dict[str, InputTopic]:
    """The topics of a robot with these arms, by their names under the controller node."""
    topics = dict(_TOPICS)
    for arm in arms:
        topics |= {f"{arm}/{name}": topic._replace(arm=arm) for name, topic in _TOPICS.items() if topic.is_for_an_arm}
    return topics


def tag_of(message: Any) -> str:
    if hasattr(message, "header"):
        return str(stamp_ns(message))
    return str(message.layout.dim[0].label) if message.layout.dim else ""


def action_message(values: Sequence[float], label: str) -> Any:
    message = Float64MultiArray(data=array("d", values))
    message.layout.dim = [MultiArrayDimension(label=label, size=len(values), stride=len(values))]
    return message


def input_message(sent: Input, time_ns: int) -> tuple[str, Any]:
    """The name of an input's topic, and its message. Its tag is `time_ns` as text."""
    if isinstance(sent, Action):
        return "action", action_message(sent.values, str(time_ns))
    if isinstance(sent, JointGoal):
        name, message = "joint_goal", JointState(name=list(sent.names), position=array("d", sent.positions))
        message.header.stamp = stamp(time_ns)
        return name, message
    assert isinstance(sent, PoseGoal)
    arm = f"{sent.group}/" if sent.group else ""
    message = pose_stamped(time_ns, sent.frame, sent.translation, sent.rotation or (0, 0, 0, 1))
    if sent.rotation is None:
        return f"{arm}position_goal", PointStamped(header=message.header, point=message.pose.position)
    return f"{arm}pose_goal", message
