"""A mode: a named set of controllers, with its own limits and guards."""

import numpy as np

from superdex_ros.errors import InputError
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.feedforward import Feedforward
from superdex_ros.loop.tick import POSE_FIELD, POSITION_FIELDS, REFERENCE_FIELDS
from superdex_ros.loop.validate import check_actions_are_served, joints_reading
from superdex_ros.model.collision.model import CollisionModel
from superdex_ros.model.groups import Groups
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import StateSources
from superdex_ros.motion.base import Abilities
from superdex_ros.motion.limits import Hold, MotionLimits
from superdex_ros.motion.parts import ActionLayout
from superdex_ros.safety.clearances import Clearances
from superdex_ros.safety.dynamics import Dynamics
from superdex_ros.safety.guards import GUARDS
from superdex_ros.safety.guards.base import GuardSetup
from superdex_ros.safety.guards.tracking import joint_tracking_limits
from superdex_ros.safety.output_limits import OutputLimits
from superdex_ros.settings.schema import Settings


class Mode:
    """All that the loop needs in one mode. It is built and checked with the loop, so a switch builds nothing."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        robot: RobotModel,
        assembly: Assembly,
        actions: ActionLayout,
        sources: StateSources,
        dynamics: Dynamics,
        collisions: CollisionModel,
    ) -> None:
        """`settings` and `robot` are this mode's own. The rest is shared by all modes."""
        self.name, self.robot = name, robot
        self.controllers = slots = assembly.controllers[name]
        groups = assembly.groups
        arms = [assembly.arm_of(slot.spec) for slot in slots if POSE_FIELD in slot.reads]
        self.pose_followers = frozenset(arm.name for arm in arms if arm)
        self.feedforward = Feedforward(robot, slots, dynamics)
        self.limits = MotionLimits.of(robot, settings.reference, settings.limits, self._weakest_hold(groups))
        self.action_error: InputError | None = None
        try:
            check_actions_are_served(robot, slots, actions)
        except InputError as error:
            self.action_error = error
        self.abilities = Abilities(
            robot,
            groups,
            settings.prefix,
            robot.fixed_frames(),
            frozenset(np.union1d(joints_reading(slots, *REFERENCE_FIELDS), robot.on_position).tolist()),
            self.pose_followers,
            actions,
            f"the mode {name!r} takes no actions: {self.action_error}" if self.action_error else "",
        )
        position_followers = np.union1d(joints_reading(slots, *POSITION_FIELDS), robot.on_position)
        self.clearances = Clearances(collisions, settings.limits, self.pose_followers)
        setup = GuardSetup(
            robot,
            groups,
            sources,
            settings.limits,
            settings.reference,
            actions,
            position_followers,
            self.pose_followers,
            self.feedforward.is_fed | robot.mask(robot.on_position),
            assembly.motions,
            dynamics,
            collisions,
            self.clearances,
            settings.dry_run,
        )
        self.guards = [kind(setup) for kind in GUARDS]
        self.watched_arms = sorted({arm for guard in self.guards for arm in guard.watches})
        self.tracking_error = joint_tracking_limits(setup)  # for every DOF
        self.tracking_distance = settings.limits.tracking_distance
        servoed = [joint for slot in slots if slot.spec.drives_servo for joint in slot.spec.joints.tolist()]
        self.output_limits = OutputLimits(
            robot, self.limits, dynamics, groups.fingers, np.array(servoed, dtype=np.intp)
        )

    def _weakest_hold(self, groups: Groups) -> Hold:
        if self.pose_followers:
            return "spring"
        joints = np.setdiff1d(self.robot.on_effort, groups.fingers)
        return "feedforward" if self.feedforward.is_fed[joints].all() else "feedback"
