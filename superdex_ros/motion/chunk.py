"""A chunk: a policy's next actions, each for its own goal period."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.motion.action import Action
from superdex_ros.motion.base import Abilities, Goal, Input, Motion, Upcoming, on_nearest_turn
from superdex_ros.motion.following.trajectory import Rows
from superdex_ros.motion.parts import ActionTarget, Measured

MAX_ROWS = 500


@dataclass(frozen=True)
class Chunk(Input):
    """Actions, of which row i is due at `start_ns` plus i goal periods. With no rows, it ends the chunk before it.

    The start is on the clock of whoever is given the chunk, and None is at once.
    `age_ns` is how old the observation behind it is at the start.
    """

    rows: Rows
    start_ns: int | None = None
    age_ns: int = 0
    failure: str = ""  # with no rows: why the policy has stopped, for the trace

    is_urgent = True
    is_planned_on_arrival = False

    def check(self, abilities: Abilities) -> None:
        if len(self.rows) > MAX_ROWS:
            raise InputError(f"the chunk has {len(self.rows)} rows, and the limit is {MAX_ROWS}")
        for number, row in enumerate(self.rows, 1):
            try:
                Action(row).check(abilities)
            except InputError as error:
                raise InputError(f"row {number}: {error}" if len(self.rows) > 1 else str(error)) from None

    def plan(self, abilities: Abilities, present: Mapping[str, Motion], measured: Array) -> list[Motion]:
        """Nothing, since each row is planned when it is due."""
        return []


@dataclass(frozen=True)
class ChunkRow(Action):
    """The row that is due, with the rows around it and their times on the loop's clock. It is one of them."""

    times_ns: tuple[int, ...]
    neighbours: Rows
    ends_a_chunk: bool  # whether nothing is to go on after its period

    def plan(self, abilities: Abilities, present: Mapping[str, Motion], measured: Array) -> list[Motion]:
        layout, motions = abilities.actions, super().plan(abilities, present, measured)
        for motion in motions:
            if self.ends_a_chunk and motion.load and motion.load.effort is None and motion.load.keeps_moving:
                motion.load = motion.load._replace(timeout_ns=round(layout.period * 1e9), ends_on_time=True)
        on_a_path = [one for one in motions if one.can_join_a_path and one.reference.group.name in layout.path_groups]
        if on_a_path and len(self.neighbours) > 1:
            targets = [_target(abilities, row, motions, measured) for row in self.neighbours]
            for motion in on_a_path:
                motion.upcoming = Upcoming(self.times_ns, [_goal(motion, target) for target in targets])
        return motions


def _target(abilities: Abilities, row: tuple[float, ...], motions: list[Motion], measured: Array) -> ActionTarget:
    """What a row asks for. Whatever it leaves open is as in these motions' goals."""
    position = measured.copy()
    for motion in motions:
        position[motion.reference.dofs] = motion.goal.position
    poses = {motion.reference.group.name: motion.goal.pose for motion in motions if motion.goal.pose}
    target = ActionTarget(position, dict(poses))
    abilities.actions.apply(np.array(row), target, Measured(measured, poses))
    return target


def _goal(motion: Motion, target: ActionTarget) -> Goal:
    reference = motion.reference
    if motion.goal.pose:
        return motion.goal._replace(pose=target.poses[reference.group.name])
    return Goal(on_nearest_turn(reference, target.position[reference.dofs]))
