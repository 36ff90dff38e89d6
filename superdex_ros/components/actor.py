"""SuperDex's actors as a view of the robot description and of its latest state."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array
from superdex_ros.components.params import Error, sized
from superdex_ros.errors import unknown
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.prefab import BotPrefab, Link
from superdex_ros.model.transform import TransformRT, from_pose


class StillScene:
    """A scene with no physics. `superdex_ros.sim.Scene` adds it."""

    def add(self, actor: "Actor") -> None:
        """Take note of a new bot's actor."""

    def remove(self, actor: "Actor") -> None:
        """Forget a destroyed bot's actor."""

    def get_actor(self, handle: Any) -> Any:
        """An actor is its own handle."""
        return handle


@dataclass(frozen=True)
class DofInfo:
    """Where a joint's DOFs are in the articulation's arrays."""

    offset: int
    size: int

    def get_size(self) -> int:
        return self.size


@dataclass(frozen=True)
class ShapeInfo:
    dof_info: list[DofInfo]  # by link


class Actor:
    """A whole articulation. Whoever runs the robot keeps `position` and `velocity` up to date."""

    def __init__(self, prefab: BotPrefab, scene: StillScene) -> None:
        self.prefab = prefab
        size = len(prefab.dof_joints)
        self.position: Array = np.array([joint.default_position for joint in prefab.dof_joints])
        self.velocity: Array = np.zeros(size)
        self.external_forces: Array = np.zeros(size)
        self.servo_target: Array | None = None
        self.servo_gains: dict[int, tuple[float, float]] = {}  # stiffness and damping by DOF, for a scene's servo
        self.links = [LinkActor(self, link) for link in prefab.links]
        self._scene = scene

    def get_name(self) -> str:
        return self.prefab.name

    def get_handle(self) -> "Actor":
        return self

    def get_scene(self) -> StillScene:
        return self._scene

    def get_articulated_actor(self) -> "Actor":
        return self

    def get_num_dofs(self) -> int:
        return len(self.position)

    def get_nested_link_actors(self) -> list["LinkActor"]:
        return list(self.links)

    def get_articulated_shape_info(self) -> ShapeInfo:
        sizes = [joint.num_dofs for joint in self.prefab.joints]
        return ShapeInfo([DofInfo(sum(sizes[:index]), size) for index, size in enumerate(sizes)])

    def get_root_transform(self) -> TransformRT:
        return from_pose(self.prefab.world_from_root)

    def get_articulated_pose(self, out: Array | None = None) -> Array:
        return _into(out, self.position)

    def get_articulated_joint_velocities(self, out: Array | None = None) -> Array:
        return _into(out, self.velocity)

    def get_articulated_link_transforms(self, out: MutableSequence[TransformRT] | None = None) -> Sequence[TransformRT]:
        """Each link's pose in the world frame."""
        out = [] if out is None else out
        out[:] = [self.kinematics().world_from_link(name) for name in self.prefab.link_names]
        return out

    def set_external_forces_on_dofs(self, dof_indices: Sequence[int], force_values: ArrayLike) -> None:
        """Apply efforts in a scene's next step. The control loop takes a controller's return value instead."""
        self.external_forces[list(dof_indices)] = force_values

    def set_articulated_target_pose(self, pose: ArrayLike) -> None:
        """Hand one position for each DOF to the arm's own servo."""
        self.servo_target = sized(pose, len(self.position), "the target pose").copy()

    def link(self, name: str) -> "LinkActor":
        names = self.prefab.link_names
        if name not in names:
            raise Error(unknown("link", name, names))
        return self.links[names.index(name)]

    def kinematics(self) -> Kinematics:
        self._kinematics.set_state(self.position, self.velocity)
        return self._kinematics

    @cached_property
    def _kinematics(self) -> Kinematics:
        return Kinematics(self.prefab)


class LinkActor:
    """A view of one link of an articulation."""

    def __init__(self, articulation: Actor, link: Link) -> None:
        self.link = link
        self._articulation = articulation

    @cached_property
    def dof(self) -> int | None:
        """The DOF of this link's joint."""
        dofs = self._articulation.prefab.dofs_of([self.link])
        return dofs[0] if len(dofs) == 1 else None

    def get_name(self) -> str:
        return f"{self._articulation.get_name()}/{self.link.name}"

    def get_handle(self) -> "LinkActor":
        return self

    def get_scene(self) -> StillScene:
        return self._articulation.get_scene()

    def get_articulated_actor(self) -> Actor:
        return self._articulation

    def get_root_transform(self) -> TransformRT:
        """The link's pose in the world frame."""
        return self._articulation.kinematics().world_from_link(self.link.name)

    def get_articulated_jacobian(self) -> Array:
        """Flat and row-major, 6 x n, in world axes, at the link's centre of mass."""
        return self._articulation.kinematics().link_jacobian(self.link.name).ravel()


def _into(out: Array | None, values: Array) -> Array:
    if out is None:
        return values.copy()
    out[:] = values
    return out
