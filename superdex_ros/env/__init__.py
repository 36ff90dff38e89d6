"""A Gymnasium environment over an `Arm`. It needs the `[gym]` extra."""

from superdex_ros.errors import import_extra

import_extra("gymnasium", "gymnasium")  # for a message that names the remedy

from superdex_ros.env.arm_env import ArmEnv  # noqa: E402

__all__ = ["ArmEnv"]
