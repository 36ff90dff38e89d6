"""The efforts that the reference's own motion takes, by the model, so that a feedback law has less to correct."""

from collections.abc import Sequence

from superdex_ros.arrays import Array, clamp
from superdex_ros.errors import InputError
from superdex_ros.loop.controller_slot import ControllerSlot
from superdex_ros.loop.tick import REFERENCE_FIELDS
from superdex_ros.model.robot import RobotModel
from superdex_ros.motion.reference import Reference
from superdex_ros.safety.dynamics import Dynamics

_SLIDING = (0.02, 0.005)  # rad/s, m/s: the speed from which a joint's friction is all fed forward


class Feedforward:
    """Inertia, damping and friction, for the joints of the controllers that have `feedforward`.

    It depends on the reference alone, so it cannot make a law unstable. Held and ramped actions get none.
    """

    def __init__(self, robot: RobotModel, slots: Sequence[ControllerSlot], dynamics: Dynamics) -> None:
        chosen = [slot for slot in slots if slot.spec.has_feedforward]
        for slot in chosen:
            if slot.spec.drives_servo or not slot.reads.intersection(REFERENCE_FIELDS):
                problem = "this is only for a controller that follows the reference with efforts"
                raise InputError(problem, f"{slot.spec.key}.feedforward")
        self.is_fed = robot.mask([joint for slot in chosen for joint in slot.spec.joints])
        self._is_on, self._dynamics = bool(chosen), dynamics
        self._damping, self._friction = robot.damping, robot.friction
        self._sliding = robot.by_kind(_SLIDING)

    def effort(self, reference: Reference) -> Array | None:
        """The efforts for every DOF, or None if there are none."""
        if not self._is_on or (motion := reference.smooth_motion()) is None:
            return None
        velocity, acceleration = motion
        # A ramp and not numpy's tanh, which gives wrong values under qemu 7.2, where the nodes are tested on Arm.
        losses = self._damping * velocity + self._friction * clamp(velocity / self._sliding, -1.0, 1.0)
        effort: Array = (self._dynamics.mass.dot(acceleration) + losses) * self.is_fed
        return effort
