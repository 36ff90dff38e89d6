"""The commands of joint_state_topic_hardware_interface, through which a real controller manager drives the plant."""

from collections.abc import Sequence

import numpy as np

from superdex_ros.drivers.base import Driver
from superdex_ros.errors import InputError
from superdex_ros.safety.driver_message import EFFORT, POSITION, DriverMessage


def read_hardware_command(
    driver: Driver, drivers: Sequence[Driver], names: Sequence[str], values: Sequence[float]
) -> DriverMessage | None:
    """One driver's share of a command. It is None until a controller is active, when the values are NaN.

    `values` are efforts or positions: one for every name, or only for the names that are on that interface.
    """
    if len(values) != len(names):
        alike = [name for one in drivers if one.on_effort == driver.on_effort for name in one.wire_names]
        names = [name for name in names if name in alike]
    if len(names) != len(values) or not set(driver.wire_names) <= set(names):
        raise InputError(f"it needs a {driver.settings.interface} for each of {', '.join(driver.wire_names)}")
    chosen = np.array([values[names.index(name)] for name in driver.wire_names])
    return DriverMessage.single(EFFORT if driver.on_effort else POSITION, chosen) if np.isfinite(chosen).all() else None
