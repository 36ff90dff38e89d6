"""Putting the messages of one or more drivers together into the robot's state."""

import math
from collections.abc import Sequence
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array, Indices, frozen
from superdex_ros.errors import InputError
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import NEVER, State, StateSources

MAX_LAYOUTS = 64  # of joint names. A driver that shuffles its joints must not grow a cache without end
_ROWS = 3  # positions, velocities and efforts


class _Layout(NamedTuple):
    driven_from: Indices  # places in the message's values, and in the flattened state
    driven_to: Indices
    other_from: Indices
    other_to: Indices
    heard: list[int]  # the driven DOFs
    passive: list[tuple[int, int]]  # the place and the DOF of each other joint that has to be reported


class StateMerger:
    """Matches joints by name, in any order and from any number of publishers, and times each joint."""

    def __init__(self, robot: RobotModel, sources: StateSources) -> None:
        self._robot, self._sources = robot, sources
        self._dof = {name: dof for dof, name in enumerate(sources.names[: robot.size])}
        # franka_gripper names its joints without the arm's prefix.
        self._dof = {robot.joint_names[dof]: dof for dof in robot.on_action.tolist()} | self._dof
        self._mimics = [
            (dof, robot.joint_names.index(joint.mimic.joint), joint.mimic)
            for dof, joint in enumerate(robot.joints)
            if joint.mimic
        ]
        self._layouts: dict[Sequence[str], _Layout] = {}
        self._values = np.empty((_ROWS, robot.size))
        self._flat = self._values.reshape(-1)
        self._wrenches = frozen(np.zeros((len(sources.wrench_sensors), 6)))
        self._received_ns: list[int] = []  # by source
        self.clear()

    def clear(self) -> None:
        """Forget every message."""
        self._values[0], self._values[1], self._values[2] = self._robot.home, 0.0, np.nan
        wrenches, self._received_ns = np.zeros_like(self._wrenches), [NEVER] * len(self._sources.names)
        for row in self._sources.optional_rows:
            wrenches[row], self._received_ns[self._robot.size + row] = np.nan, -NEVER
        self._wrenches = frozen(wrenches)

    def update(self, now_ns: int, names: tuple[str, ...], values: Array) -> None:
        """Take a message, whose `values` are as from `state_values`."""
        layout = self._layouts.get(names) or self._learn(names)
        self._flat[layout.driven_to] = values[layout.driven_from]
        if len(layout.other_to):
            # Broadcasters give NaN for what a passive joint lacks, and that must not stop the arm.
            others = values[layout.other_from]
            self._flat[layout.other_to] = np.where(np.isfinite(others), others, self._flat[layout.other_to])
        for dof in layout.heard:
            self._received_ns[dof] = now_ns
        for place, dof in layout.passive:
            if math.isfinite(values[place]):
                self._received_ns[dof] = now_ns

    def dofs_of(self, names: Sequence[str]) -> list[int]:
        """The DOFs among the joints that a message names."""
        return [self._dof[name] for name in names if name in self._dof]

    def update_wrench(self, now_ns: int, index: int, wrench: ArrayLike) -> None:
        """Take the force in N and the torque in N m of the wrench sensor with this index."""
        wrenches = self._wrenches.copy()
        wrenches[index] = wrench
        self._wrenches = frozen(wrenches)
        self._received_ns[self._robot.size + index] = now_ns

    def state(self) -> State:
        """The latest value of everything."""
        values = self._values.copy()
        for dof, leader, mimic in self._mimics:
            values[:2, dof] = mimic.multiplier * values[:2, leader] + (mimic.offset, 0.0)
        values.setflags(write=False)
        deadlines = list(map(add, self._received_ns, self._sources.timeouts_ns))
        oldest = deadlines.index(min(deadlines))
        return State(values[:2], self._received_ns[oldest], oldest, self._wrenches, values[2])

    def _learn(self, names: tuple[str, ...]) -> _Layout:
        if len(set(names)) < len(names):
            raise InputError(f"the state names {next(name for name in names if names.count(name) > 1)!r} twice")
        known = [(place, self._dof[name]) for place, name in enumerate(names) if name in self._dof]
        places, dofs = np.array(known, dtype=np.intp).reshape(-1, 2).T
        streamed = np.setdiff1d(self._robot.driven, self._robot.on_action)
        driven = np.isin(dofs, streamed)

        def in_every_row(indices: Indices, size: int) -> Indices:
            return np.concatenate([indices + row * size for row in range(_ROWS)])

        if len(self._layouts) >= MAX_LAYOUTS:
            self._layouts.clear()
        layout = self._layouts[names] = _Layout(
            in_every_row(places[driven], len(names)),
            in_every_row(dofs[driven], self._robot.size),
            in_every_row(places[~driven], len(names)),
            in_every_row(dofs[~driven], self._robot.size),
            dofs[driven].tolist(),
            [(place, dof) for place, dof in known if dof in self._sources.required and dof not in streamed],
        )
        return layout


def state_values(
    names: Sequence[str], position: Sequence[float], velocity: Sequence[float], effort: Sequence[float] = ()
) -> Array:
    """A JointState's positions, velocities and efforts, end to end. What it leaves out is NaN."""
    if len(position) != len(names) or len(velocity) not in (0, len(names)):
        raise InputError(f"the state has {len(names)} names, {len(position)} positions and {len(velocity)} velocities")
    absent = np.full(len(names), np.nan)
    return np.concatenate([position, *(row if len(row) == len(names) else absent for row in (velocity, effort))])
