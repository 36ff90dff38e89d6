"""The control path from state to command, with no clock, thread, file, ROS or simulator."""

from superdex_ros.loop.control_loop import ControlLoop, build
from superdex_ros.loop.tick import Tick
from superdex_ros.model.state import State
from superdex_ros.motion.action import Action
from superdex_ros.motion.chunk import Chunk
from superdex_ros.motion.following.trajectory import Trajectory
from superdex_ros.motion.following.twist import Twist
from superdex_ros.motion.joint_move import JointGoal
from superdex_ros.motion.line_move import PoseGoal

__all__ = ["Action", "Chunk", "ControlLoop", "JointGoal", "PoseGoal", "State", "Tick", "Trajectory", "Twist", "build"]
