"""Every kind of input. Each is in one module with the motion that it starts."""

from superdex_ros.motion.action import Action
from superdex_ros.motion.base import Input
from superdex_ros.motion.joint_move import JointGoal
from superdex_ros.motion.line_move import PoseGoal

INPUTS: dict[str, type[Input]] = {kind.__name__: kind for kind in (JointGoal, PoseGoal, Action)}
