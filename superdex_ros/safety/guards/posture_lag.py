"""A reference waits for an arm that is held to it only by a spring on the tool."""

import numpy as np

from superdex_ros.arrays import Array, largest
from superdex_ros.motion.reference import AllowedStep, GroupReference
from superdex_ros.safety.guards.base import Guard, GuardSetup, Measurement

_SLOWS_FROM, _SLOWEST_AT = 0.07, 0.12  # rad or m between a joint and its reference
_LEAST_SHARE = 0.08  # of the joints' speed, so that an arm that is held away from its reference can still be moved
# Near a singularity the joints trail far while the spring is still too slack to overcome their friction.
_SLACK_DISTANCE, _SLACK_ANGLE = 0.015, 0.03  # m, rad


class PostureLagGuard(Guard):
    """Slows a stream, a twist or a trajectory while the joints trail far behind it.

    The other guards keep the reference's joints within their limits. That helps only while the arm's are near them.
    """

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self._arms = frozenset() if setup.is_dry_run else setup.pose_followers
        self._reference, self._measured = setup.motions.reference, setup.robot.home
        self._is_pulled: dict[str, bool] = {}
        self.watches = self._arms

    def check_state(self, measurement: Measurement) -> None:
        self._measured = measurement.motion[0]
        for arm in self._arms:
            if self._reference.groups[arm].is_following:
                distance, angle = measurement.tool_poses[arm].distance_to(self._reference.tool_pose(arm))
                self._is_pulled[arm] = distance > _SLACK_DISTANCE or angle > _SLACK_ANGLE

    def slow(self, reference: GroupReference, step: Array) -> AllowedStep:
        if not (reference.is_following and self._is_pulled.get(reference.group.name)):
            return AllowedStep(step)
        lag = largest((reference.position - self._measured[reference.dofs]) * np.sign(step))
        share = max((_SLOWEST_AT - lag) / (_SLOWEST_AT - _SLOWS_FROM), _LEAST_SHARE)
        longest = reference.limits.following_velocity.joints[reference.dofs] * (share * self.robot.dt)
        excess = largest(abs(step) / longest)
        return AllowedStep(step if excess <= 1 else reference.setpoint.step_toward(step / excess))
