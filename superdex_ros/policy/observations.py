"""A policy's input. Each term is value - offset, clipped, then scaled, then stacked with its history."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array, clamp, finite
from superdex_ros.errors import InputError
from superdex_ros.model.groups import Groups
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import wxyz
from superdex_ros.motion.parts import ActionLayout, JointPositionPart
from superdex_ros.settings.action_keys import ObservationSettings
from superdex_ros.settings.per_joint import expand


@dataclass(frozen=True)
class Inputs:
    position: Array
    velocity: Array
    last_action: Array  # as the network gave it, before scale and offset
    topics: Mapping[str, Array]  # by term


class Term:
    """One named part of the observation."""

    def __init__(
        self, name: str, settings: ObservationSettings, robot: RobotModel, groups: Groups, layout: ActionLayout
    ) -> None:
        key, source = f"policy.observations.{name}", settings.source
        self.name, self.settings = name, settings
        if source.startswith("tool"):
            self._kinematics = Kinematics(robot.prefab, groups.arm(settings.group, "this observation", key).tool)
        self._joints = robot.indices(settings.joints or robot.driven_names, f"{key}.joints")
        if settings.group and not settings.joints:
            self._joints = robot.driven_among(groups.named(settings.group, f"{key}.group").joints)
        sizes = {"last_action": layout.width, "tool_position": 3, "tool_pose": 7, "topic": settings.size or 0}
        axes = [str(index) for index in range(sizes[source])] if source in sizes else robot.names(self._joints)
        usual_offset = robot.home[self._joints] if source == "joint_position" else 0.0
        self._offset = expand(settings.offset, axes, f"{key}.offset", usual_offset)
        self._range = (
            expand(settings.min, axes, f"{key}.min", -np.inf),
            expand(settings.max, axes, f"{key}.max", np.inf),
        )
        self._scale = expand(settings.scale, axes, f"{key}.scale")
        # The action subtracts the encoder bias on the way out, so the observation adds it on the way in.
        self._bias = np.zeros(robot.size)
        for part in layout.parts.values():
            if isinstance(part, JointPositionPart):
                self._bias[part.joints] = part.encoder_bias
        self._history: deque[Array] = deque(maxlen=settings.history)
        self.width = len(axes) * settings.history

    def reset(self) -> None:
        self._history.clear()

    def observe(self, inputs: Inputs) -> Array:
        """The term with its history, oldest first. After a reset the first sample fills the history."""
        value = self._read(inputs)
        if not finite(value):
            raise InputError(f"the observation {self.name!r} is not finite")
        sample = clamp(value - self._offset, *self._range) * self._scale
        self._history.extend([sample] * (1 if self._history else self.settings.history))
        return np.concatenate(self._history)

    def _read(self, inputs: Inputs) -> Array:
        source = self.settings.source
        if source == "joint_position":
            return (inputs.position + self._bias)[self._joints]
        if source == "joint_velocity":
            return inputs.velocity[self._joints]
        if source == "last_action":
            return inputs.last_action
        if source == "topic":
            return inputs.topics[self.name]
        pose = self._kinematics.root_from_tool_at(inputs.position + self._bias)
        if source == "tool_position":
            return np.array(pose.p)
        rotation = np.array(wxyz(pose.q) if self.settings.quaternion == "wxyz" else pose.q)
        return np.concatenate([pose.p, rotation if pose.q[3] >= 0 else -rotation])
