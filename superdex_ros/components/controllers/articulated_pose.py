"""MOCHI_ARTICULATED_POSE: hands a pose to the plant's own servo, and returns no efforts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.components.actor import Actor
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Error, Params, empty
from superdex_ros.errors import InputError
from superdex_ros.model.prefab import BotPrefab, Link
from superdex_ros.model.spec import parent_from_link
from superdex_ros.model.transform import NO_ROTATION, TransformRT, turn
from superdex_ros.settings.parse import convert
from superdex_ros.settings.values import NotNegative


@dataclass
class ControllerMochiArticulatedPoseParams(Params):
    # {"jointTracking": [{"stiffness": N m/rad, "damping": N m s/rad}, ...]}, an entry for each link
    pose_controller_params: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class ControllerMochiArticulatedPoseObsv:
    pass


@dataclass
class ControllerMochiArticulatedPoseTarget:
    """Give `pose_dofs`, or each link's pose in its parent's frame. The base is fixed, so its pose is unused."""

    world_from_root: TransformRT = field(default_factory=TransformRT)
    pose_dofs: Array = empty()
    local_to_parent_transforms: Sequence[TransformRT] = ()


class ControllerMochiArticulatedPose(BuiltinController[ControllerMochiArticulatedPoseParams]):
    """Hands a joint pose, or link transforms, to the arm's own position servo."""

    Params = ControllerMochiArticulatedPoseParams

    def __init__(self, prefab: BotPrefab | None = None, actor: Actor | None = None) -> None:
        if actor is None:
            raise Error("MOCHI_ARTICULATED_POSE needs an actor, whose servo does the work")
        super().__init__(prefab, actor)

    def initialize(self, *_: object) -> None:
        """SuperDex needs this call; here there is nothing left to do."""

    def set_params(self, params: ControllerMochiArticulatedPoseParams | str) -> None:
        super().set_params(params)
        try:
            tracking = convert(Mapping[str, Any], self.params.pose_controller_params, "poseControllerParams")
            entries = convert(tuple[Mapping[str, Any], ...], tracking.get("jointTracking", ()), "jointTracking")
            self.actor.servo_gains = {
                link.dof: tuple(convert(NotNegative, entry.get(key, 0), key) for key in ("stiffness", "damping"))
                for link, entry in zip(self.actor.links, entries, strict=False)
                if link.dof is not None
            }
        except InputError as error:
            raise Error(str(error)) from None

    def get_current_observations_from_mochi(self) -> ControllerMochiArticulatedPoseObsv:
        return ControllerMochiArticulatedPoseObsv()

    def compute_output(
        self, obsv: ControllerMochiArticulatedPoseObsv, target: ControllerMochiArticulatedPoseTarget
    ) -> Array:
        actor, transforms = self.require_actor(), target.local_to_parent_transforms
        if bool(len(target.pose_dofs)) == bool(len(transforms)):
            raise Error("give either pose_dofs or local_to_parent_transforms")
        pose = target.pose_dofs
        if len(transforms):
            if len(transforms) != len(actor.links):
                raise Error(f"local_to_parent_transforms has {len(transforms)} poses for {len(actor.links)} links")
            moved = zip(actor.links, transforms, strict=True)
            pose = np.array(
                [_position(one.link, placed, actor.position[one.dof]) for one, placed in moved if one.dof is not None]
            )
        actor.set_articulated_target_pose(pose)
        return np.zeros(0)


def _position(link: Link, placed: TransformRT, present: float) -> float:
    """The joint position that comes nearest to putting the link there."""
    motion = parent_from_link(link).inverse() * placed
    axis = np.divide(link.joint.axis, np.linalg.norm(link.joint.axis))
    if link.joint.type == "Prismatic":
        return float(axis @ motion.p)
    angle = float(axis @ turn(NO_ROTATION, motion.q))
    nearest = angle + 2 * np.pi * round((present - angle) / (2 * np.pi))
    turns = (nearest, nearest - 2 * np.pi, nearest + 2 * np.pi)
    return min(turns, key=lambda position: abs(link.joint.clamped(position) - position))
