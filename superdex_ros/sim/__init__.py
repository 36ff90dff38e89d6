"""The MuJoCo plant, the stand-ins for ros2_control, and the in-process runner."""

from superdex_ros.sim.scene import Scene
from superdex_ros.sim.session import Session

__all__ = ["Scene", "Session"]
