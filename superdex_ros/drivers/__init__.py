"""One module for each ros2_control controller that this package speaks to."""

from collections.abc import Mapping, Sequence

from superdex_ros.drivers.base import Driver
from superdex_ros.drivers.forward import ForwardDriver
from superdex_ros.drivers.trajectory import TrajectoryDriver
from superdex_ros.errors import InputError, unknown
from superdex_ros.settings.schema import Settings

_TYPES: dict[str, type[Driver]] = {
    "joint_trajectory_controller": TrajectoryDriver,
    "forward_command_controller": ForwardDriver,
}


def make_drivers(settings: Settings, joints: Mapping[str, Sequence[str]]) -> list[Driver]:
    """The config's drivers, in its order. `joints` are each driver's, without the prefix."""
    drivers = []
    for name, entry in settings.drivers.items():
        if entry.type not in _TYPES:
            raise InputError(unknown("driver type", entry.type, _TYPES), f"drivers.{name}.type")
        drivers.append(_TYPES[entry.type](name, settings, joints[name]))
    return drivers
