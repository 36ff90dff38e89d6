"""The MuJoCo plant, mocks of ros2_control's controllers, and the in-process runner."""

from superdex_ros.sim.session import Session
from superdex_ros.sim.superdex_scene import Scene

__all__ = ["Scene", "Session"]
