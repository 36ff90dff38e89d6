"""Every kind of input. Each is in one module with the motion that it starts."""

from superdex_ros.motion.action import Action
from superdex_ros.motion.base import Input
from superdex_ros.motion.chunk import Chunk
from superdex_ros.motion.following.trajectory import Trajectory
from superdex_ros.motion.following.twist import Twist
from superdex_ros.motion.gripper_goal import GripperGoal
from superdex_ros.motion.joint_move import JointGoal
from superdex_ros.motion.line_move import PoseGoal
from superdex_ros.motion.wrench_goal import WrenchGoal

INPUTS: dict[str, type[Input]] = {
    kind.__name__: kind for kind in (JointGoal, PoseGoal, Action, Chunk, Twist, Trajectory, GripperGoal, WrenchGoal)
}
