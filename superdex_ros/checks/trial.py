"""Trying one mode's controllers outside the running loop."""

import numpy as np

from superdex_ros.arrays import Array, frozen
from superdex_ros.loop.control_loop import ControlLoop


class ControllerTrial:
    """Runs one mode's controllers at chosen states. It resets them, so its loop must be one that is never run."""

    def __init__(self, loop: ControlLoop, mode: str) -> None:
        self.loop, self.mode = loop, loop.modes[mode]
        self._no_wrenches = np.zeros((len(loop.sources.wrench_sensors), 6))

    def hold_at(self, position: Array) -> None:
        """Put the reference and the state at rest at this position of every DOF."""
        self.loop.motions.hold(position)
        self.loop.assembly.set_commanded(frozen(position))
        self.loop.assembly.set_motion(frozen(position), np.zeros(len(position)))

    def efforts_at(self, position: Array, velocity: Array) -> Array:
        """The efforts that freshly reset components give at this state. Raises `ComponentError` if one fails."""
        assembly, position, velocity = self.loop.assembly, frozen(position), frozen(velocity)
        assembly.reset(self.mode.name)
        assembly.set_state(position, velocity, self._no_wrenches)
        assembly.set_motion(position, velocity)  # an estimator that was just reset knows no velocity
        return assembly.compute(self.mode.name, 0.0, self.loop.robot.dt).total
