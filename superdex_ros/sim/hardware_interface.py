"""The commands of joint_state_topic_hardware_interface, through which a real controller manager drives the plant."""

from collections.abc import Sequence

import numpy as np

from superdex_ros.arrays import finite
from superdex_ros.errors import InputError
from superdex_ros.safety.driver_message import EFFORT, POSITION, DriverMessage
from superdex_ros.sim.robot import SimulatedRobot


def deliver_hardware_command(
    sim: SimulatedRobot, names: Sequence[str], positions: Sequence[float], efforts: Sequence[float]
) -> None:
    """Give each driver and gripper its share of a command. Its values are NaN until its controller is active."""
    grippers = [gripper for gripper in sim.grippers if gripper.driver.is_ros2_control]
    on_effort = [name for driver in sim.drivers if driver.on_effort for name in driver.wire_names]
    on_position = [name for driver in sim.drivers if not driver.on_effort for name in driver.wire_names]
    by_row = {
        EFFORT: _by_name(names, efforts, on_effort),
        POSITION: _by_name(names, positions, on_position + [gripper.driver.wire_name for gripper in grippers]),
    }
    for index, driver in enumerate(sim.drivers):
        row = EFFORT if driver.on_effort else POSITION
        if not set(driver.wire_names) <= by_row[row].keys():
            raise InputError(f"it needs a {driver.settings.interface} for each of {', '.join(driver.wire_names)}")
        if finite(values := np.array([by_row[row][name] for name in driver.wire_names])):
            sim.deliver(index, DriverMessage.single(row, values))
    for gripper in grippers:
        gripper.follow(sim.now_ns, by_row[POSITION].get(gripper.driver.wire_name, np.nan))


def _by_name(names: Sequence[str], values: Sequence[float], alike: Sequence[str]) -> dict[str, float]:
    """There is a value for every name, or only for those that are `alike` in their interface."""
    if len(values) != len(names):
        names = [name for name in names if name in alike]
    return dict(zip(names, values, strict=True)) if len(names) == len(values) else {}
