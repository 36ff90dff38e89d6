"""A stream, a twist or a trajectory waits for an arm that has given way."""

import math

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.motion.reference import AllowedStep, GroupReference
from superdex_ros.motion.status import Obstruction
from superdex_ros.safety.guards.base import Guard, GuardSetup, Measurement

_MOST_LEAD = 0.1  # m
_HELD_BACK = Obstruction("contact", "something holds the arm back")


class LeadGuard(Guard):
    """Keeps the reference from running far ahead of a tool that is held. Freed, it would have all that way to go."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self.watches = frozenset() if setup.is_dry_run else setup.yielding_arms
        self._reference = setup.motions.reference
        self._leads: dict[str, Array] = {}  # from the tool to its reference, where that is too far

    def check_state(self, measurement: Measurement) -> None:
        self._leads.clear()
        for arm in self.watches:
            if self._reference.groups[arm].is_following:
                tool, reference = measurement.tool_poses[arm].p, self._reference.tool_pose(arm).p
                if math.dist(tool, reference) > _MOST_LEAD:
                    self._leads[arm] = np.subtract(reference, tool)

    def slow(self, reference: GroupReference, step: Array) -> AllowedStep:
        if (lead := self._leads.get(reference.group.name)) is None:
            return AllowedStep(step)
        reference.kinematics.set_position(reference.setpoint.position)
        if lead.dot(reference.kinematics.jacobian()[:3].dot(step)) <= 0:
            return AllowedStep(step)
        return AllowedStep(reference.setpoint.braking_step(), _HELD_BACK)
