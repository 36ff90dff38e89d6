"""The arm keeps up with its reference."""

from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array, within
from superdex_ros.motion.coordinator import MotionCoordinator
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import Effect, Guard, GuardSetup, Measurement

DEFAULT_TRACKING_ERROR = (0.2, 0.05)  # rad, m
# A stiff arm that is blocked builds up a large effort within a small error, and would lunge if it were freed.
# So above this share of an effort limit, only this share of the tracking limits is allowed.
_STRAINING, STRAINED_SHARE = 0.4, 0.25


class _Error(NamedTuple):
    subject: str
    size: float
    unit: str
    limit: float
    key: str  # of the limit in the config
    is_straining: bool

    @property
    def allowed(self) -> float:
        return STRAINED_SHARE * self.limit if self.is_straining else self.limit


def joint_tracking_limits(setup: GuardSetup) -> Array:
    """How far each DOF may be from its reference, in rad or m. It is infinite where nothing holds the joint to it."""
    robot = setup.robot
    usual = robot.by_kind(DEFAULT_TRACKING_ERROR)
    is_tracked = robot.mask(setup.position_followers)
    is_tracked[setup.groups.fingers] = False  # a hand that holds something is meant to fall short
    for arm in setup.pose_followers:
        is_tracked[setup.groups[arm].dofs] = False  # there the joint reference is only a posture
    return np.where(is_tracked, robot.per_joint(setup.limits.tracking_error, "limits.tracking_error", usual), np.inf)


class TrackingGuard(Guard):
    """Latches a fault for an error that is past its limit for `tracking_time`, and at once at twice the limit."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self.watches = setup.pose_followers
        self._arms = sorted(setup.pose_followers)
        self._is_only_arm = len(setup.groups.arms) == 1
        self._limits = setup.limits
        self._joint_limit = joint_tracking_limits(setup)
        self._small = STRAINED_SHARE * self._joint_limit
        self._tracks_joints = bool(np.isfinite(self._joint_limit).any())
        self._patience_ns = round(setup.limits.tracking_time * 1e9)
        self._since_ns: int | None = None  # when the error passed its limit

    def start(self, measurement: Measurement) -> None:
        self._since_ns = None

    def note_stall(self) -> None:
        self._since_ns = None

    def check_effect(self, measurement: Measurement, motions: MotionCoordinator, effect: Effect) -> None:
        if self._errors_are_small(measurement, motions, effect):
            self._since_ns = None
            return
        error = max(self._errors(measurement, motions, effect), key=lambda one: one.size / one.allowed)
        if error.size <= error.allowed:
            self._since_ns = None
            return
        if self._since_ns is None:
            self._since_ns = measurement.now_ns
        if error.size > 2 * error.allowed or measurement.now_ns - self._since_ns >= self._patience_ns:
            problem = f"{error.subject} is {error.size:.3g} {error.unit} from its reference"
            strain = " under this much effort" if error.is_straining else ""
            raise Fault("tracking", f"{problem}; limits.{error.key} allows {error.allowed:g} {error.unit}{strain}")

    def _errors_are_small(self, measurement: Measurement, motions: MotionCoordinator, effect: Effect) -> bool:
        """Whether every error is allowed even to an arm that strains, as it is in most steps."""
        if self._tracks_joints and not within(-self._small, effect.target - measurement.motion[0], self._small):
            return False
        for arm in self._arms:
            distance, angle = measurement.tool_poses[arm].distance_to(motions.reference.tool_pose(arm))
            share = 1.0 if motions.motions[arm].is_discontinuous else STRAINED_SHARE
            if max(distance / self._limits.tracking_distance, angle / self._limits.tracking_angle) > share:
                return False
        return True

    def _errors(self, measurement: Measurement, motions: MotionCoordinator, effect: Effect) -> list[_Error]:
        """The worst joint's error, and those of each tool that a controller follows."""
        robot, limits = self.robot, self._limits
        is_straining = abs(effect.effort - effect.holding_effort()) > _STRAINING * robot.effort_limit
        for motion in motions.motions.values():
            if motion.is_discontinuous:
                is_straining[motion.reference.dofs] = False
        sizes = abs(effect.target - measurement.motion[0])
        joint = int(np.argmax(sizes / np.where(is_straining, self._small, self._joint_limit)))
        name, unit = robot.joint_names[joint], robot.unit(joint)
        errors = [_Error(name, sizes[joint], unit, self._joint_limit[joint], "tracking_error", is_straining[joint])]
        for arm in self._arms:
            distance, angle = measurement.tool_poses[arm].distance_to(motions.reference.tool_pose(arm))
            tool = "the tool" if self._is_only_arm else f"the tool of {arm}"
            strains = bool(is_straining[motions.reference.groups[arm].dofs].any())
            errors.append(_Error(tool, distance, "m", limits.tracking_distance, "tracking_distance", strains))
            errors.append(_Error(tool, angle, "rad", limits.tracking_angle, "tracking_angle", strains))
        return errors
