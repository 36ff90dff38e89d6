"""One module for each ros2_control controller that this package speaks to."""

from collections.abc import Mapping, Sequence

from superdex_ros.drivers.base import Driver
from superdex_ros.drivers.forward import ForwardDriver
from superdex_ros.drivers.trajectory import TrajectoryDriver
from superdex_ros.errors import blaming
from superdex_ros.settings.schema import Settings

_TYPES: dict[str, type[Driver]] = {
    "joint_trajectory_controller": TrajectoryDriver,
    "forward_command_controller": ForwardDriver,
}


def make_drivers(settings: Settings, joints: Mapping[str, Sequence[str]]) -> list[Driver]:
    """`joints` are each driver's, without the prefix."""
    with blaming(settings.origins):
        return [_TYPES[entry.type](name, settings, joints[name]) for name, entry in settings.drivers.items()]
