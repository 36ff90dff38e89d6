"""Fingers on a position servo close no further once they press with the force that was asked for."""

import numpy as np

from superdex_ros.arrays import Array, largest
from superdex_ros.motion.reference import AllowedStep, GroupReference
from superdex_ros.motion.status import Obstruction
from superdex_ros.safety.guards.base import Guard, GuardSetup, Measurement

_AT_FORCE = Obstruction("load", "the fingers press with the force that was asked for")


class GripForceGuard(Guard):
    """Stops a gripper's reference by the efforts that its driver reports. With none, it can do nothing."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        on_position = self.robot.mask(self.robot.on_position)
        grips = setup.motions.grips.items()
        self._grips = {name: grip for name, grip in grips if on_position[grip.reference.dofs].all()}

    def check_state(self, measurement: Measurement) -> None:
        if (effort := measurement.state.effort) is None:
            return
        for grip in self._grips.values():
            if grip.closing is not None:
                grip.is_at_force = bool((effort[grip.reference.dofs] * grip.closing >= grip.effort_limit).any())

    def slow(self, reference: GroupReference, step: Array) -> AllowedStep:
        grip = self._grips.get(reference.group.name)
        if grip and grip.is_at_force and grip.closing is not None and largest(step * grip.closing) > 0:
            return AllowedStep(np.zeros(len(step)), _AT_FORCE)  # at once, since braking would squeeze further
        return AllowedStep(step)
