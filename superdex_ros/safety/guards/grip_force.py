"""Fingers on a position servo close no further once they press with the force that was asked for."""

import numpy as np

from superdex_ros.arrays import Array, largest
from superdex_ros.motion.reference import AllowedStep, GroupReference
from superdex_ros.motion.status import Obstruction
from superdex_ros.safety.guards.base import Guard, GuardSetup, Measurement

_TOLERANCE = 0.1  # of the force
_EASING = 0.04  # strokes in a second, at which fingers that press too hard go back
_AT_FORCE = Obstruction("load", "the fingers press with the force that was asked for")


class GripForceGuard(Guard):
    """Stops a gripper's reference by the efforts that its driver reports. With none, it can do nothing."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        on_position = self.robot.mask(self.robot.on_position)
        grips = setup.motions.grips.items()
        self._grips = {name: grip for name, grip in grips if on_position[grip.reference.dofs].all()}
        self._shares: dict[str, float] = {}  # of the force that was asked for

    def check_state(self, measurement: Measurement) -> None:
        if (effort := measurement.state.effort) is None:
            return
        for name, grip in self._grips.items():
            if grip.closing is not None:
                self._shares[name] = largest(effort[grip.reference.dofs] * grip.closing / grip.effort_limit)
                grip.is_at_force = self._shares[name] >= 1 - _TOLERANCE

    def slow(self, reference: GroupReference, step: Array) -> AllowedStep:
        grip = self._grips.get(reference.group.name)
        if not (grip and grip.is_at_force and grip.closing is not None and largest(step * grip.closing) > 0):
            return AllowedStep(step)
        if self._shares[reference.group.name] > 1 + _TOLERANCE:  # the servo had further to go when it met the object
            return AllowedStep(-grip.closing * grip.stroke * (_EASING * self.robot.dt))
        # It stops at once, since braking would squeeze further. It is done when the servo has been sent all of its way.
        return AllowedStep(np.zeros(len(step)), _AT_FORCE if reference.is_at_rest else None)
