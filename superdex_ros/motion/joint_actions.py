"""The motions for joint actions that are more than a place to go: velocities, live deltas, steps and ramps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from superdex_ros.arrays import Array, clamp
from superdex_ros.motion.base import Goal, Motion
from superdex_ros.motion.joint_move import JointMove
from superdex_ros.motion.reference import GroupReference
from superdex_ros.motion.sliding import SLIDING_S, slide_joints


class JointAction(NamedTuple):
    """What an action asks of a group's joints. Each follows its velocity, its live offset or else its position."""

    position: Array
    velocity: Array
    is_velocity: NDArray[np.bool_]
    live_offset: Array  # from the measured position, in every period
    is_live: NDArray[np.bool_]

    @property
    def keeps_moving(self) -> bool:
        return bool((self.is_velocity | self.is_live).any())


class _JointActionMotion(Motion):
    def __init__(self, reference: GroupReference, action: JointAction) -> None:
        super().__init__(reference, Goal(action.position, velocity=action.velocity))
        self._action, self._keeps_moving = action, action.keeps_moving

    def remaining_goal(self) -> Goal:
        action, setpoint = self._action, self.reference.setpoint
        return Goal(np.where(action.is_velocity | action.is_live, setpoint.stop_position(), action.position))

    def successor(self) -> Motion:
        return JointMove(self.reference, self.remaining_goal().position)


class VelocityMove(_JointActionMotion):
    """Follows velocities and live deltas within the limits, until it is replaced."""

    def advance(self, now_ns: int, measured: Array) -> None:
        action, setpoint = self._action, self.reference.setpoint
        target = setpoint.within_limits(np.where(action.is_live, measured + action.live_offset, action.position))
        wanted = np.where(
            action.is_velocity,
            action.velocity * self.reference.robot.dt,
            setpoint.fastest_steps(target - setpoint.position),
        )
        wanted = setpoint.within_room(clamp(wanted, -setpoint.max_step, setpoint.max_step))
        periods = SLIDING_S / self.reference.robot.dt
        way, surface = slide_joints(self.reference, wanted * periods, SLIDING_S)
        self.reference.steer(way * min(setpoint.top_share(way), 1 / periods) if surface else wanted)


class JointRamp(_JointActionMotion):
    """Sets the reference as a policy's training did: at once, or by a linear ramp. No speed limit applies."""

    is_discontinuous = True

    def __init__(self, reference: GroupReference, action: JointAction, periods: int | None) -> None:
        """`periods` is the length of the ramp. None is a step, which has no velocity."""
        super().__init__(reference, action)
        self._periods, self._elapsed = periods, 0
        self._start = reference.position
        self._on_position = reference.robot.mask(reference.robot.on_position)[reference.dofs]

    def begin(self, measured: Array) -> None:
        super().begin(measured)
        self._start = self.reference.position
        self.has_jumped = self._periods is None and not self._action.is_velocity.all()

    def advance(self, now_ns: int, measured: Array) -> None:
        action, reference, dt = self._action, self.reference, self.reference.robot.dt
        self._elapsed += 1
        share = min(self._elapsed / (self._periods or 1), 1.0)
        position = action.position if share == 1 else self._start + share * (action.position - self._start)
        if self._keeps_moving:
            position = np.where(action.is_velocity, reference.position + action.velocity * dt, position)
            position = np.where(action.is_live, measured + action.live_offset, position)
        # Policies are trained with targets past the limits, which only ask for more torque. A servo would go there.
        position = np.where(self._on_position, reference.setpoint.within_limits(position), position)
        velocity = (position - reference.position) / dt if self._periods else action.velocity
        reference.set_directly(position, velocity)
        self.is_finished = not self._keeps_moving and share == 1 and not velocity.any()

    def resume(self, position: Array, velocity: Array) -> None:
        """Do nothing: a step or a ramp does not depend on where the arm is."""
