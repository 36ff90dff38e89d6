"""Run a Python control law or a learned policy on a robot arm, in MuJoCo or through ros2_control."""

__version__ = "0.1.0"
