"""Judging where a goal ends, for the collision guard."""

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import BadTarget
from superdex_ros.model.collision.model import Proximity
from superdex_ros.model.ik import nearest_solution
from superdex_ros.motion.base import Motion
from superdex_ros.safety.guards.base import GuardSetup, Waypoint
from superdex_ros.settings.shapes import TABLE

_IK_TRIES = 15
_TOUCH = 0.001  # m: a tool that ends this near to a surface, on either side, is meant to touch it
_SHALLOW = 0.02  # m: a tool that ends no deeper than this may have been meant to press


class CollisionGoals:
    """Refuses goals that end in a collision. A stream's goals are never refused, since it slides instead."""

    def __init__(self, setup: GuardSetup) -> None:
        self._model, self._clearances, self._reference = setup.collisions, setup.clearances, setup.motions.reference
        self._proximity = Proximity(self._model)
        self._has_table = any(part.name == TABLE and part.link is None for part in self._model.parts)

    def check(self, motion: Motion) -> None:
        """Raise `BadTarget` for a goal that ends in a collision, and mark one that asks the tool to press."""
        model, clearances, dofs = self._model, self._clearances, motion.reference.dofs
        if motion.is_streamed or motion.is_discontinuous or not (motion.has_final_goal and len(model)):
            return
        end, is_uncertain = self._end_of(motion)
        pairs, distances = self._proximity.nearer_than(clearances.contact + _TOUCH, end)
        levers = model.levers[pairs]
        is_judged = levers[:, dofs].any(axis=1) & ~levers[:, is_uncertain].any(axis=1)
        pairs, distances = pairs[is_judged], distances[is_judged]
        if not len(pairs):
            return
        depth = clearances.press_depth[pairs] * bool(motion.goal.pose)
        least = clearances.contact[pairs] - depth - _TOUCH * model.may_touch[pairs]
        # An arm that is in collision already may go anywhere that is no worse.
        excess = np.minimum(least, model.distances(self._reference.position, pairs) - _TOUCH) - distances
        if excess.max() > 0:
            worst = excess.argmax()
            raise BadTarget(self._describe(pairs[worst], distances[worst], is_pose_goal=bool(motion.goal.pose)))
        motion.may_press = bool(depth.any())

    def judge_waypoint(self, waypoint: Waypoint) -> str:
        """What is too near at this point of a trajectory, or nothing. What starts too near may come no nearer."""
        model, kept = self._model, self._clearances.kept
        if not len(model):
            return ""
        pairs, distances = self._proximity.nearer_than(kept, waypoint.position)
        if not len(pairs):
            return ""
        excess = np.minimum(kept[pairs], model.distances(waypoint.start, pairs) - _TOUCH) - distances
        if excess.max() <= 0:
            return ""
        pair, distance = pairs[excess.argmax()], distances[excess.argmax()]
        first, second = model.names[pair]
        place = f"{distance * 1e3:.1f} mm from" if distance > 0 else f"{-distance * 1e3:.1f} mm into"
        return f"{first} would hit {second}: it comes {place} it, and must keep {kept[pair] * 1e3:.1f} mm away"

    def _end_of(self, motion: Motion) -> tuple[Array, list[int]]:
        """Where every DOF will be at the goal, and the DOFs of other arms that are on their way elsewhere."""
        reference, end, is_uncertain = motion.reference, self._reference.position.copy(), list[int]()
        together = {partner.reference.group.name: partner for partner in motion.partners}
        for name, other in self._reference.groups.items():
            if name in together:
                end[other.dofs] = together[name].goal.position
            elif other is not reference and not other.group.is_gripper and (other.direct_pose or not other.is_at_rest):
                is_uncertain += other.group.joints
        end[reference.dofs] = motion.goal.position
        if pose := motion.goal.pose:
            limits = reference.setpoint.lower, reference.setpoint.upper
            end[reference.dofs], _ = nearest_solution(
                reference.group, reference.kinematics, motion.goal.position, pose, limits, _IK_TRIES
            )
        return end, is_uncertain

    def _describe(self, pair: int, distance: float, *, is_pose_goal: bool) -> str:
        first, second = self._model.names[pair]
        if distance > 0:
            reflex = f"the arm's firmware stops it at {self._clearances.contact[pair] * 1e3:.0f} mm"
            return f"the goal puts {first} {distance * 1e3:.0f} mm from {second}, and {reflex}"
        problem = f"the goal puts {first} {-distance * 1e3:.0f} mm into {second}"
        if is_pose_goal and self._model.may_touch[pair] and distance > -_SHALLOW:
            depth = self._clearances.press_depth[pair]
            return f"{problem}. To press that deep, raise limits.press_depth from {depth:g} m"
        if self._has_table and second == TABLE:
            remedy = "put 'obstacles: {table: null}' in the config"
            return f"{problem}. If the arm stands on a pedestal, with no table there, {remedy}"
        return problem
