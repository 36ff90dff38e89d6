"""Choosing the pairs of parts that are to be kept apart."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from superdex_ros.arrays import Indices
from superdex_ros.errors import InputError, unknown
from superdex_ros.model.collision.parts import Part
from superdex_ros.model.groups import Groups
from superdex_ros.model.robot import RobotModel

Flags = NDArray[np.bool_]

MAX_PAIRS = 20_000


class PartTree:
    """Where each part is on the robot. Arrays have a row for each part, and may have a column for each DOF."""

    def __init__(self, robot: RobotModel, groups: Groups, parts: Sequence[Part]) -> None:
        prefab = robot.prefab
        self._robot, self._parts = robot, parts
        chains = {link.name: prefab.chain(link.name) for link in prefab.links}
        moved_by = {name: robot.mask(prefab.dofs_of(chain)) for name, chain in chains.items()}
        self._above = [{link.name for link in chains[part.link]} if part.link else set() for part in parts]
        self.is_moved_by: Flags = np.array(
            [moved_by[part.link] if part.link else robot.mask([]) for part in parts], dtype=np.bool_
        ).reshape(len(parts), robot.size)
        self.is_fixed: Flags = self.is_moved_by.sum(axis=1) == 0
        jointed = [link for link in prefab.links if link.joint.num_dofs]
        bases = {link.parent for link in jointed}
        # A bench or a wall that the description itself has counts as an obstacle too.
        self.is_obstacle: Flags = self.is_fixed & np.array([part.link not in bases for part in parts], dtype=np.bool_)
        # Whether it is a link that a joint holds directly, and not something that was bolted on.
        held = bases | {link.name for link in jointed}
        self.is_jointed: Flags = np.array([part.name == part.link in held for part in parts], dtype=np.bool_)
        arms = groups.arms or [group for group in groups.values() if not group.is_gripper]
        # The tool is all that an arm's last joint carries, fingers included.
        self.is_tool_of = {arm.name: np.asarray(self.is_moved_by[:, arm.dofs].all(axis=1)) for arm in arms}
        self.is_tool: Flags = np.any([np.zeros(len(parts)), *self.is_tool_of.values()], axis=0)
        self._is_finger = np.array(
            [
                any(moved_by[link.name][arm.dofs].all() and dof not in arm.joints for arm in arms)
                for dof, link in enumerate(jointed)
            ]
        )

    def joints_between(self, first: Indices, second: Indices) -> Flags:
        """For each of these pairs and each DOF, whether it is on the way from one part to the other. No finger is."""
        between: Flags = (self.is_moved_by[first] ^ self.is_moved_by[second]) & ~self._is_finger
        return between

    def candidates(self, ignored: Sequence[tuple[str, str]]) -> tuple[Indices, Indices]:
        """The pairs that driven joints could bring together, as two arrays of parts. An obstacle is always second.

        Links that share a joint are left to its limits. Fingers may close on each other and on their hand.
        """
        is_ignored, is_driven = self._ignored(ignored), self._robot.mask(self._robot.driven)
        pairs = []
        for one in np.flatnonzero(~self.is_fixed).tolist():
            others = np.flatnonzero(((np.arange(len(self._parts)) < one) | self.is_fixed) & ~is_ignored[one])
            between = self.joints_between(np.array([one]), others)
            can_move = ((self.is_moved_by[one] ^ self.is_moved_by[others]) & is_driven).any(axis=1)
            for other, count in zip(others[can_move].tolist(), between.sum(axis=1)[can_move].tolist(), strict=True):
                stands_beside = self.is_fixed[other] and self._parts[other].link not in self._above[one]
                if count > 1 or stands_beside:
                    pairs.append((one, other))
            if len(pairs) > MAX_PAIRS:
                problem = f"the collision shapes make more pairs than the limit of {MAX_PAIRS}"
                raise InputError(f"{problem}. Use fewer shapes, or leave links out here", "collision.ignore")
        first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return first, second

    def _ignored(self, ignored: Sequence[tuple[str, str]]) -> Flags:
        """For each two parts, whether the config or the description leaves them out."""
        names = [part.name for part in self._parts]
        known = list(dict.fromkeys([*self._robot.prefab.link_names, *names]))
        is_ignored = np.zeros((len(names), len(names)), dtype=np.bool_)
        for index, patterns in enumerate(ignored):
            for pattern in patterns:
                if not any(fnmatchcase(name, pattern) for name in known):
                    raise InputError(unknown("link or obstacle", pattern, known), f"collision.ignore.{index}")
            one, other = ([fnmatchcase(name, pattern) for name in names] for pattern in patterns)
            is_ignored |= np.outer(one, other).astype(np.bool_)
        for links in self._robot.prefab.excluded_pairs:
            one, other = ([name == link for name in names] for link in links)
            is_ignored |= np.outer(one, other).astype(np.bool_)
        return is_ignored | is_ignored.T
