"""The motions for pose actions that are held or ramped, as in a policy's training."""

import numpy as np

from superdex_ros.arrays import Array, largest
from superdex_ros.model.ik import joint_change, row_weights
from superdex_ros.model.transform import TransformRT, between
from superdex_ros.motion.base import Goal, Motion
from superdex_ros.motion.reference import GroupReference
from superdex_ros.motion.setpoint import braking_share
from superdex_ros.motion.sliding import PoseSlide
from superdex_ros.motion.status import Obstruction

_DAMPING = 0.02**2  # m^2
_ARRIVED = 1e-5  # rad or m


class PoseRamp(Motion):
    """Gives the pose to a controller that follows poses: at once, or by a linear ramp. No speed limit applies."""

    is_discontinuous = True

    def __init__(self, reference: GroupReference, goal: Goal, periods: int | None) -> None:
        """`periods` is the length of the ramp, or None for a step. The goal's joint positions are the posture."""
        super().__init__(reference, goal)
        self._periods, self._elapsed = periods, 0
        self._start = TransformRT()

    def begin(self, measured: Array) -> None:
        reference = self.reference
        self._start = reference.direct_pose or reference.kinematics.pose_at(reference.position)
        reference.set_directly(self.goal.position)
        reference.direct_pose, reference.direct_twist = self._start, np.zeros(6)
        self.has_jumped = self._periods is None

    def advance(self, now_ns: int, measured: Array) -> None:
        reference, before = self.reference, self.reference.direct_pose
        assert self.goal.pose
        assert before
        self._elapsed += 1
        reference.direct_pose = between(self._start, self.goal.pose, min(self._elapsed / (self._periods or 1), 1.0))
        if self._periods:
            reference.direct_twist = before.error_to(reference.direct_pose) / reference.robot.dt
        self.is_finished = self._elapsed > (self._periods or 0)

    def resume(self, position: Array, velocity: Array) -> None:
        """Do nothing: a step or a ramp does not depend on where the arm is."""


class PoseChase(Motion):
    """Follows a linear ramp of the pose through inverse kinematics, as closely as the joints' limits allow."""

    def __init__(self, reference: GroupReference, start: TransformRT, pose: TransformRT, periods: int) -> None:
        super().__init__(reference, Goal(reference.setpoint.stop_position(), pose))
        self.ramped = self._start = start  # how far the ramp has got
        self._end = reference.keep_clear(pose)
        self._surface: Obstruction | None = None  # that it slides along
        self._periods, self._elapsed = periods, 0
        self._weights = row_weights(reference.group)

    def begin(self, measured: Array) -> None:
        super().begin(measured)
        self._end, self._surface = PoseSlide(self.reference).shifted(self._end)

    def remaining_goal(self) -> Goal:
        is_sliding = self._surface and not self.obstruction
        return self.goal._replace(pose=self._end) if is_sliding else super().remaining_goal()

    def advance(self, now_ns: int, measured: Array) -> None:
        reference, setpoint = self.reference, self.reference.setpoint
        self._elapsed += 1
        before, self.ramped = self.ramped, between(self._start, self._end, min(self._elapsed / self._periods, 1.0))
        advance = before.error_to(self.ramped) * self._weights
        error = reference.kinematics.pose_at(setpoint.position).error_to(before) * self._weights
        # Damping that grows with the error keeps a stretched arm from shaking at a goal out of reach.
        damping = _DAMPING + float(error.dot(error))
        jacobian = reference.kinematics.jacobian() * self._weights[:, None]
        if (room := setpoint.room(joint_change(jacobian, error + advance, damping))) is None:
            mobility = np.ones(len(setpoint.position))
        else:
            mobility = np.minimum(room / setpoint.max_step, 1.0)
        carried = mobility * joint_change(jacobian * mobility, advance, damping)
        # The setpoint aims ahead by the time that limiting its jerk costs.
        way = mobility * joint_change(jacobian * mobility, error, damping) + carried * reference.lag_periods
        wanted = carried + way * min(braking_share(setpoint.share_change(way)), 0.1)
        was_at_rest = setpoint.is_at_rest
        if self._elapsed > self._periods and largest(abs(way)) < _ARRIVED:
            reference.brake()
            obstruction = None if error.dot(error) < _ARRIVED else Obstruction("reach", "the pose is out of reach")
        else:
            obstruction = reference.steer(wanted * min(setpoint.top_share(wanted), 1.0))
        if was_at_rest and setpoint.is_at_rest and self._elapsed > self._periods:
            self.is_finished, self.obstruction = True, obstruction or self._surface
