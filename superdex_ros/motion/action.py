"""A policy's action, and the choice of the motion that it starts in each group."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.model.groups import Group
from superdex_ros.model.ik import nearest_solution
from superdex_ros.model.transform import TransformRT, transform
from superdex_ros.motion.base import Abilities, Goal, Input, Motion, check_numbers, joint_goal_after, on_nearest_turn
from superdex_ros.motion.joint_actions import JointAction, JointRamp, VelocityMove
from superdex_ros.motion.joint_move import JointMove
from superdex_ros.motion.line_move import LineMove
from superdex_ros.motion.parts import ActionTarget, Measured
from superdex_ros.motion.pose_actions import PoseChase, PoseRamp
from superdex_ros.motion.reference import GroupReference

_LEAST_LEAD = (0.15, 0.5)  # m, rad: how far a sum of deltas may always run ahead of the tool
_IK_TRIES = 8


@dataclass(frozen=True)
class Action(Input):
    """A policy's flat output, which the config's `actions` cut into parts."""

    values: tuple[float, ...]

    is_planned_on_arrival = False  # a delta counts from the state at its goal step

    def check(self, abilities: Abilities) -> None:
        width = abilities.actions.width
        if not width:
            raise InputError("this config takes no actions. Describe them under 'actions', or send a goal")
        if abilities.action_refusal:
            raise InputError(abilities.action_refusal)
        if len(self.values) != width:
            raise InputError(f"the action has {len(self.values)} values, where {width} are needed")
        check_numbers(self.values, "the action")

    def plan(self, abilities: Abilities, present: Mapping[str, Motion], measured: Array) -> list[Motion]:
        layout = abilities.actions
        target, measured_poses = ActionTarget(measured.copy(), {}), {}
        for group in layout.groups:
            earlier, reference = present[group.name], present[group.name].reference
            position, pose = _goal_in_force(abilities, earlier, measured[reference.dofs])
            target.position[reference.dofs] = position
            if group.name in layout.pose_parts:
                target.poses[group.name] = pose or reference.kinematics.pose_at(position)
                measured_poses[group.name] = reference.kinematics.pose_at(measured[reference.dofs])
        earlier_poses = dict(target.poses)
        layout.apply(np.array(self.values), target, Measured(measured, measured_poses))
        motions = []
        for group in layout.groups:
            earlier, reference = present[group.name], present[group.name].reference
            if part := layout.pose_parts.get(group.name):
                poses = earlier_poses[group.name], target.poses[group.name]
                if part.settings.anchor == "goal" and _winds_up(reference, *poses, measured[reference.dofs]):
                    target.poses[group.name] = earlier_poses[group.name]
                motion = _pose_motion(abilities, earlier, target)
            else:
                motion = _joint_motion(abilities, reference, target)
            motion.load, motion.is_streamed = layout.load_on(group, target), True
            motions.append(motion)
        return motions


def _sets_reference_directly(abilities: Abilities, group: Group) -> bool:
    """Whether an action's goal for this group becomes its reference as a step or a ramp."""
    goes_through_ik = group.name in abilities.actions.pose_parts and group.name not in abilities.pose_followers
    return abilities.actions.interpolation != "limited" and not goes_through_ik


def _goal_in_force(abilities: Abilities, earlier: Motion, measured: Array) -> tuple[Array, TransformRT | None]:
    """The joint positions, and the pose if there is one, that an action starts from."""
    reference = earlier.reference
    if _sets_reference_directly(abilities, reference.group) and not earlier.is_discontinuous:
        return reference.position, None  # what is left of the way to the earlier goal must not become a step too
    if reference.group.name not in abilities.actions.pose_parts:
        return joint_goal_after(earlier, measured), None
    position, pose, _ = earlier.remaining_goal()
    if earlier.is_position_only and earlier.goal.pose and not pose:
        pose = transform(earlier.goal.pose.q, reference.kinematics.pose_at(position).p)
    return position, pose


def _winds_up(reference: GroupReference, before: TransformRT, after: TransformRT, measured: Array) -> bool:
    """Whether a delta would take a goal that the tool cannot follow still further from it."""
    kinematics, limits, setpoint = reference.kinematics, reference.limits, reference.setpoint
    tool = kinematics.pose_at(measured)
    # Twice the distance that the tool needs to brake from full speed.
    leads = (
        limits.velocity.linear**2 / limits.acceleration.linear,
        limits.velocity.angular**2 / limits.acceleration.angular,
    )
    for old, new, lead in zip(
        tool.distance_to(before), tool.distance_to(after), np.maximum(leads, _LEAST_LEAD), strict=True
    ):
        if new > old > lead:
            return True

    def out_of_reach(pose: TransformRT) -> float:
        bounds = (setpoint.lower, setpoint.upper)
        return nearest_solution(reference.group, kinematics, measured, pose, bounds, _IK_TRIES)[1]

    beyond = out_of_reach(after)
    return bool(beyond) and 0 < out_of_reach(before) < beyond


def _pose_motion(abilities: Abilities, earlier: Motion, target: ActionTarget) -> Motion:
    layout, reference, arm = abilities.actions, earlier.reference, earlier.reference.group.name
    pose, is_position_only = target.poses[arm], not layout.pose_parts[arm].has_rotation
    periods = layout.ramp_periods if layout.interpolation == "linear" else None
    if _sets_reference_directly(abilities, reference.group):
        return PoseRamp(reference, Goal(target.position[reference.dofs], pose), periods)
    if periods:
        start = earlier.ramped if isinstance(earlier, PoseChase) else reference.kinematics.pose_at(reference.position)
        return PoseChase(reference, start, pose, periods)
    return LineMove(reference, pose, is_position_only=is_position_only, is_hurried=layout.interpolation == "hold")


def _joint_motion(abilities: Abilities, reference: GroupReference, target: ActionTarget) -> Motion:
    layout, dofs = abilities.actions, reference.dofs
    position = on_nearest_turn(reference, target.position[dofs])
    action = JointAction(
        position, target.velocity[dofs], layout.is_velocity[dofs], target.live_offset[dofs], layout.is_live[dofs]
    )
    if layout.interpolation != "limited":
        return JointRamp(reference, action, layout.ramp_periods if layout.interpolation == "linear" else None)
    return VelocityMove(reference, action) if action.keeps_moving else JointMove(reference, position)
