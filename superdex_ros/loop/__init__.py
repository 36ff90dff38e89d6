"""The control path from state to command, with no clock, thread, file, ROS or simulator."""

from superdex_ros.goals.goal import Action, JointGoal, PoseGoal
from superdex_ros.loop.control_loop import ControlLoop, build
from superdex_ros.loop.state import State
from superdex_ros.loop.tick import Tick

__all__ = ["Action", "ControlLoop", "JointGoal", "PoseGoal", "State", "Tick", "build"]
