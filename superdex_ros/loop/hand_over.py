"""Handing the groups' motions over with no bump: from one mode to another, and from a stop plan back to the loop."""

import numpy as np

from superdex_ros.arrays import largest
from superdex_ros.errors import BadTarget, Refused
from superdex_ros.loop.mode import Mode
from superdex_ros.motion.base import Motion
from superdex_ros.motion.coordinator import MotionCoordinator
from superdex_ros.safety.driver_message import Command
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import Measurement
from superdex_ros.safety.guards.tracking import STRAINED_SHARE

_SPEED_SHARE = 0.9  # of the new velocity limits
_FLOATING_LOAD = 4.0  # N, beyond the weight that the description has


def check_switch(mode: Mode, measurement: Measurement, motions: MotionCoordinator, command: Command) -> None:
    """Raise `Refused` if the arm is already past one of this mode's limits. `command` is the last one sent."""
    robot, refusal = mode.robot, f"cannot switch to the mode {mode.name!r} now"
    try:
        for guard in mode.guards:
            guard.check_start(measurement)
            for reference in motions.reference.groups.values():
                guard.check_takeover(reference)
    except Fault as fault:
        raise Refused(f"{refusal}: {fault.reason}") from None
    if unfelt := [arm for arm in sorted(mode.arms_needing_a_wrench) if mode.wrenches[arm].wrench is None]:
        raise Refused(f"{refusal}: it needs the wrench of {unfelt[0]!r}, and the sensor's topic has not been heard")
    for arm in filter(motions.carries_an_object, sorted(mode.floating_arms & mode.wrenches.keys())):
        wrench = mode.wrenches[arm].wrench
        if wrench is not None and (weight := robot.down.dot(wrench[:3])) > _FLOATING_LOAD:
            raise Refused(f"{refusal}: the arm would sink under the {weight:.0f} N that it holds. Put that down")
    is_too_fast = abs(measurement.motion[1]) > _SPEED_SHARE * robot.velocity_limit
    if names := robot.names(joint for joint in robot.driven if is_too_fast[joint]):
        raise Refused(f"{refusal}: {names[0]} is near its velocity limit. Let the arm slow down first")
    is_too_strong = abs(command.effort) > mode.output_limits.max_effort
    if names := robot.names(joint for joint in robot.on_effort if is_too_strong[joint]):
        raise Refused(f"{refusal}: {names[0]} is using more effort than its limit there")


def hand_over(motions: MotionCoordinator, earlier: Mode, mode: Mode, command: Command) -> None:
    """Let each group's motion go on under this mode, or end it. `command` is the last one sent.

    The command has the measured position of an effort joint and the commanded one of a position joint,
    which is where each is known to be without a jump.
    """
    for name, motion in motions.motions.items():
        motions.pushes.end_on(name, "cancelled", "the mode was changed")
        reference = motion.reference
        if name in motions.grips and not motion.load:  # it is meant to be away from its reference while it holds
            continue
        distances = abs(command.position[reference.dofs] - reference.position)
        has_given_way = name in earlier.yielding_arms and mode.controllers is not earlier.controllers
        if motion.load or motion.is_discontinuous:
            motions.halt(name, "the mode was changed", command.position)
        elif reason := _why_it_cannot_go_on(motion, mode):
            motions.halt(name, f"in the mode {mode.name!r}, {reason}", command.position)
        if motion.is_discontinuous or (motion.is_finished and reference.is_at_rest):
            # A soft mode may have let the arm be moved, and a stiff one must not pull it back.
            if has_given_way or largest(distances / mode.limits.goal_error[reference.dofs]) > 1:
                motions.halt(name, "the mode was changed", command.position, at=command.position)
        elif name in mode.floating_arms:  # its reference marks the place for its walls
            motions.halt(name, "the mode was changed", command.position, at=command.position)
        elif has_given_way or _lags_too_far(motion, mode, command):
            motions.resume(name, command.position, command.velocity)


def resume(mode: Mode, motions: MotionCoordinator, present: Command, *, has_stalled: bool) -> None:
    """Take over from drivers that have begun their stop plans and give the arm `present` now. The goals are kept."""
    robot = mode.robot
    # After only a few missed steps, the controllers catch up by themselves. A servo's command must never jump.
    joints = robot.mask(robot.driven if has_stalled else robot.on_position)
    for name, group_reference in motions.reference.groups.items():
        reference = motions.reference
        # A joint whose reference was at rest keeps it, since an error there is what carries its load.
        is_taken_over = joints & (reference.velocity != 0)
        if is_taken_over[group_reference.dofs].any():
            motions.resume(
                name,
                np.where(is_taken_over, present.position, reference.position),
                np.where(is_taken_over, present.velocity, reference.velocity),
            )
    mode.output_limits.reset(present)


def _why_it_cannot_go_on(motion: Motion, mode: Mode) -> str:
    if not mode.abilities.followed.issuperset(motion.reference.group.joints):
        return "no controller reads the reference"
    try:
        for guard in mode.guards:
            guard.check_goal(motion)
    except BadTarget as error:
        return str(error)
    return ""


def _lags_too_far(motion: Motion, mode: Mode, command: Command) -> bool:
    """Whether the new mode's tracking limits could take the arm's present lag for a fault."""
    reference = motion.reference
    position = command.position[reference.dofs]
    if reference.group.name in mode.pose_followers:
        pose_at = reference.kinematics.pose_at
        return pose_at(position).distance_to(pose_at(reference.position))[0] > STRAINED_SHARE * mode.tracking_distance
    return largest(abs(position - reference.position) / mode.tracking_error[reference.dofs]) > STRAINED_SHARE
