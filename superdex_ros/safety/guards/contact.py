"""A stiff arm that meets something unexpected stops, and takes the force off."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array, largest
from superdex_ros.model.state import NEVER
from superdex_ros.model.wrench import LEVER, WrenchSource
from superdex_ros.motion.coordinator import MotionCoordinator
from superdex_ros.motion.reference import AllowedStep, GroupReference
from superdex_ros.motion.status import Obstruction
from superdex_ros.safety.guards.base import Effect, Guard, GuardSetup, Measurement

DEFAULT_CONTACT_FORCE = 20.0  # N
_ROW_WEIGHTS = np.repeat([1.0, 1 / LEVER], 3)
_TOUCH_SHARE = 0.25  # of the limit. The arm goes back to where the force was last under this
_UNLOADING_SHARE = 0.75  # of the limit
_GRAZING = 0.05  # a force must be more than this share against the motion
_FIRST_NS = 50_000_000  # after a start, in which the wrench settles and the arm has hardly moved
_AFTER_MOVING_NS = 150_000_000  # the arm trails its reference, so a contact can begin after that has stopped
# Errors in the model of the arm's weight change as the joints turn, and far more slowly than a contact's force.
_DRIFT = 40.0  # N/rad
_INERTIA_ERROR = 0.7  # N for each N m that the reference's acceleration takes
_INERTIA_MEMORY_S = 0.1
_HEAVIEST_OBJECT = 50.0  # N
_FORGET_AWAY, _FORGET_ASIDE = 0.02, 0.15  # m from the contact; rad from it
_FORGET_AFTER_NS = 300_000_000  # with no new goal
_ROUNDING = 1e-5  # m


@dataclass
class _Contact:
    """Where an arm was stopped, so that a stream's next goal does not take it straight back in."""

    position: Array  # of its joints
    gradient: Array  # m/rad: how its joints move it away
    obstruction: Obstruction
    goal_id: int = 0  # the newest since
    asked_ns: int = 0

    def room(self, position: Array) -> float:
        return float(self.gradient.dot(position - self.position))


class _Watch:
    """One arm's wrench, against what it was before the arm moved. Arrays are for its joints."""

    def __init__(self, source: WrenchSource, reference: GroupReference) -> None:
        self.source, self.reference = source, reference
        self.contact: _Contact | None = None
        self.seen: Array | None = None  # the last wrench that was judged
        self.usual: Array | None = None  # with no contact
        self.offset = np.zeros(len(reference.position))  # of the reference from the arm, which carries its load
        self.built_up = np.zeros(6)  # beyond that, by the arm's own moves
        self.position = self.untouched = reference.position
        self.heading = np.zeros(len(reference.position))
        self.allowance = 0.0  # N
        self.moved_ns = self.seen_ns = NEVER
        self._is_unloading = False

    def follow_unloading(self, wrench: Array, limit: float) -> None:
        """A usual load that goes, as when the tool leaves a surface that it pressed on, is no longer usual."""
        assert self.usual is not None
        if not (load := _size(self.usual)):
            return
        weighted = self.usual * _ROW_WEIGHTS
        left = min(max(weighted.dot(wrench * _ROW_WEIGHTS) / weighted.dot(weighted), 0.0), 1.0)
        # A smaller fall may be the beginning of a contact, on top of an error of the model.
        self._is_unloading = self._is_unloading or (1 - left) * load > _UNLOADING_SHARE * limit + self.allowance
        if self._is_unloading:
            self.usual, self.offset = self.usual * left, self.offset * left

    def note_rest(self, wrench: Array, position: Array, limit: float) -> None:
        """A load that comes while the arm rests is usual. What its moves have built up stays, so small ones add up."""
        assert self.usual is not None
        self._is_unloading = False
        self.built_up = min(self.built_up, wrench - self.usual, key=_size)
        self.usual = wrench - self.built_up
        if _size(self.built_up) < _TOUCH_SHARE * limit:
            self.untouched, self.offset = position, self.reference.position - position


class ContactGuard(Guard):
    """Ends a goal as `blocked` when a force of more than `limits.contact_force` has built up against the motion."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self._limit = setup.limits.contact_force or DEFAULT_CONTACT_FORCE
        self._references = setup.motions.reference.groups
        # An arm whose law is meant to touch things is watched only if the config gives a limit.
        arms = setup.wrenches.keys() - (set() if setup.limits.contact_force else setup.soft_arms)
        self._sources: Mapping[str, WrenchSource] = {arm: setup.wrenches[arm] for arm in sorted(arms)}
        self._on_effort, self._inertia = self.robot.mask(self.robot.on_effort), self.robot.greatest_inertia()
        self._watches: dict[str, _Watch] = {}
        self._started_ns = NEVER

    def start(self, measurement: Measurement) -> None:
        self._started_ns = measurement.now_ns
        self._watches = {arm: _Watch(source, self._references[arm]) for arm, source in self._sources.items()}

    def slow(self, reference: GroupReference, step: Array) -> AllowedStep:
        watch, setpoint = self._watches.get(reference.group.name), reference.setpoint
        if not (watch and (contact := watch.contact)):
            return AllowedStep(step)
        if contact.room(setpoint.position) < -_ROUNDING and contact.gradient.dot(step) <= 0:
            way = contact.position - setpoint.position
            return AllowedStep(setpoint.nearest_step(setpoint.fastest_steps(way)), contact.obstruction)
        if contact.gradient.dot(step) < 0 and contact.room(setpoint.stop_position(step)) < 0:
            return AllowedStep(setpoint.braking_step(), contact.obstruction)
        return AllowedStep(step)

    def check_effect(self, measurement: Measurement, motions: MotionCoordinator, effect: Effect) -> None:
        for watch in self._watches.values():
            if (wrench := watch.source.wrench) is not watch.seen:
                watch.seen = wrench
                if watch.contact:
                    self._forget_if_left(watch, watch.contact, measurement.now_ns, motions)
                if wrench is not None:
                    self._judge(watch, wrench, measurement, motions)

    def _judge(self, watch: _Watch, wrench: Array, measurement: Measurement, motions: MotionCoordinator) -> None:
        reference, now_ns = watch.reference, measurement.now_ns
        position = measurement.motion[0][reference.dofs]
        travel, elapsed_s = largest(abs(position - watch.position)), (now_ns - watch.seen_ns) / 1e9
        watch.position, watch.seen_ns = position, now_ns
        if not reference.is_at_rest and now_ns - self._started_ns > _FIRST_NS:
            watch.moved_ns = now_ns
            watch.heading = reference.velocity if reference.velocity.any() else watch.heading
        if watch.usual is None:
            watch.usual = wrench
        if now_ns - watch.moved_ns >= _AFTER_MOVING_NS:
            watch.note_rest(wrench, position, self._limit)
            return

        inertial = _INERTIA_ERROR * largest(abs(reference.acceleration) * self._inertia[reference.dofs])
        watch.allowance = max(watch.allowance * math.exp(-elapsed_s / _INERTIA_MEMORY_S), inertial)
        watch.follow_unloading(wrench, self._limit)
        change = wrench - watch.usual
        watch.usual = watch.usual + change * min(_DRIFT * travel / max(_size(change), 1e-9), 1.0)
        if motions.carries_an_object(reference.group.name):  # what is lifted pulls down
            change[:3] -= self.robot.down * min(max(change[:3].dot(self.robot.down), 0.0), _HEAVIEST_OBJECT)

        size, watch.built_up = _size(change), wrench - watch.usual
        if size < _TOUCH_SHARE * self._limit:
            watch.untouched = position
        if size > self._limit + watch.allowance:
            reference.kinematics.set_position(position)
            gradient = change.dot(reference.kinematics.jacobian()) / size
            opposes = gradient.dot(watch.heading) < -_GRAZING * np.linalg.norm(gradient) * np.linalg.norm(watch.heading)
            if opposes and not motions.motions[reference.group.name].may_press:
                self._stop(watch, gradient, measurement, motions)

    def _stop(self, watch: _Watch, gradient: Array, measurement: Measurement, motions: MotionCoordinator) -> None:
        reference, measured = watch.reference, measurement.motion[0]
        description = f"the arm met something, with more than the {self._limit:g} N of limits.contact_force"
        back = reference.setpoint.within_limits(watch.untouched + watch.offset)
        watch.contact = _Contact(back, gradient, Obstruction("contact", description), asked_ns=measurement.now_ns)
        # A servo's command must not jump. It can only stop at once.
        at = np.where(self._on_effort[reference.dofs], measured[reference.dofs] + watch.offset, reference.position)
        watch.heading, watch.allowance = np.zeros(len(back)), 0.0
        motions.back_off(reference.group.name, watch.contact.obstruction, measured, at, back)

    def _forget_if_left(self, watch: _Watch, contact: _Contact, now_ns: int, motions: MotionCoordinator) -> None:
        arm, position = watch.reference.group.name, watch.reference.setpoint.position
        if (goal_id := motions.newest_id(arm)) != contact.goal_id or not watch.reference.is_at_rest:
            contact.goal_id, contact.asked_ns = goal_id, now_ns
        has_left = contact.room(position) > _FORGET_AWAY or largest(abs(position - contact.position)) > _FORGET_ASIDE
        if has_left or now_ns - contact.asked_ns > _FORGET_AFTER_NS:
            watch.contact = None


def _size(wrench: Array) -> float:
    """The larger of the force and the torque at the end of a lever, in N."""
    values = (wrench * _ROW_WEIGHTS).tolist()
    return max(math.hypot(*values[:3]), math.hypot(*values[3:]))
