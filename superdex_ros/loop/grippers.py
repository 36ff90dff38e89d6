"""All the grippers of one loop."""

from collections.abc import Sequence

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.drivers.grippers import FingerCommand, GripperDriver
from superdex_ros.loop.gripper_commander import GripperCommander
from superdex_ros.loop.squeeze import Squeeze
from superdex_ros.model.robot import RobotModel
from superdex_ros.motion.coordinator import MotionCoordinator
from superdex_ros.safety.dynamics import Dynamics


class Grippers:
    """Turns each gripper's motion into efforts, or into goals for its driver. Arrays have a value for every DOF."""

    def __init__(
        self, robot: RobotModel, drivers: Sequence[GripperDriver], motions: MotionCoordinator, dynamics: Dynamics
    ) -> None:
        self.drivers, self._motions = drivers, motions
        self._outbox: list[tuple[int, FingerCommand]] = []
        grips = motions.grips.values()
        by_joint = {robot.joint_names[dof]: grip for grip in grips for dof in grip.reference.group.joints}
        self._commanders = [GripperCommander(driver, by_joint[driver.joints[0]]) for driver in drivers]
        self._dofs = [robot.indices(driver.joints) for driver in drivers]
        on_effort = robot.mask(robot.on_effort)
        self._squeezes = [Squeeze(grip, dynamics) for grip in grips if on_effort[grip.reference.dofs].all()]

    @property
    def holding(self) -> tuple[str, ...]:
        """The names of the grippers that hold something."""
        return tuple(name for name, grip in self._motions.grips.items() if grip.is_holding)

    def reset(self) -> None:
        """Forget what they have held, since a simulation was reset."""
        self._outbox.clear()
        for grip in self._motions.grips.values():
            grip.reset()

    def start(self, position: Array, effort: Array | None) -> None:
        """Start the motions from this measured state: at rest, with each gripper still pressing on what it holds."""
        effort = np.full(len(position), np.nan) if effort is None else effort
        start = position.copy()
        for grip in self._motions.grips.values():
            dofs = grip.reference.dofs
            start[dofs] = grip.restart(position[dofs], effort[dofs])
        self._motions.hold(start)
        for commander in self._commanders:
            commander.start()
        for squeeze in self._squeezes:
            squeeze.start()

    def step(self, now_ns: int, position: Array, velocity: Array, effort: Array) -> Array:
        """Queue the goals that are due, and return the efforts with those of the fingers held to their force."""
        for index, commander in enumerate(self._commanders):
            if command := commander.next_command(now_ns, position[self._dofs[index]]):
                self._outbox.append((index, command))
        for squeeze in self._squeezes:
            effort = squeeze.apply(effort, velocity)
        return effort

    def take_commands(self) -> list[tuple[int, FingerCommand]]:
        """The goals that have been queued, each with the index of its driver."""
        taken, self._outbox = self._outbox, []
        return taken

    def note_result(self, driver: int, serial: int, failure: str) -> None:
        self._commanders[driver].note_result(serial, failure)
