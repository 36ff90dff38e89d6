"""The robot's state, and how messages from one or more drivers are put together into it."""

import math
from collections.abc import Sequence
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array, Indices, frozen
from superdex_ros.errors import InputError
from superdex_ros.model.robot import Robot

NEVER = -(2**61)  # ns: the arrival time of something that has not arrived
_MAX_LAYOUTS = 64
_NO_WRENCHES = frozen(np.zeros((0, 6)))


class State(NamedTuple):
    motion: Array  # read-only, 2 x n: positions as the driver reports them, then velocities
    received_ns: int  # when the source that will go stale first was last measured, or else when it was last heard
    oldest: int = 0  # that source: a DOF, or n + the index of a wrench
    wrenches: Array = _NO_WRENCHES  # a row for each sensor that has a topic

    @classmethod
    def of(cls, position: ArrayLike, velocity: ArrayLike, received_ns: int) -> "State":
        return cls(frozen(np.array([position, velocity])), received_ns)


def wrench_sensors(robot: Robot) -> list[str]:
    return [name for name, sensor in robot.settings.sensors.items() if sensor.topic]


def source_names(robot: Robot) -> list[str]:
    """The sources of the state: every joint, as it is named on the topic, and then every wrench sensor."""
    return [robot.settings.prefix + name for name in robot.joint_names] + wrench_sensors(robot)


def source_timeouts_ns(robot: Robot) -> list[int]:
    """How old each source may be. A joint that is neither driven nor moves the tool need not be reported at all."""
    seconds = robot.per_joint(robot.settings.state.timeout, "state.timeout", 0.05)
    joints = [round(seconds[dof] * 1e9) if dof in robot.reported else -2 * NEVER for dof in range(robot.size)]
    return joints + [min(joints)] * len(wrench_sensors(robot))


class _Layout(NamedTuple):
    driven_from: Indices  # places in the message's values, and in the flattened state
    driven_to: Indices
    other_from: Indices
    other_to: Indices
    heard: list[int]  # the driven DOFs
    passive: list[tuple[int, int]]  # the place and the DOF of each other joint that has to be reported


class StateAssembler:
    """Matches joints by name, in any order and from any number of publishers, and times each joint."""

    def __init__(self, robot: Robot, *, wrenches: bool = True) -> None:
        """Without `wrenches`, only the joints count toward the state's age."""
        self._robot = robot
        self._dof = {robot.settings.prefix + name: dof for dof, name in enumerate(robot.joint_names)}
        self._timeouts = source_timeouts_ns(robot)[: None if wrenches else robot.size]
        self._mimics = [
            (dof, robot.joint_names.index(joint.mimic.joint), joint.mimic)
            for dof, joint in enumerate(robot.joints)
            if joint.mimic
        ]
        self._layouts: dict[Sequence[str], _Layout] = {}
        self.clear()

    def clear(self) -> None:
        self._motion = np.array([self._robot.home, np.zeros(self._robot.size)])
        self._flat = self._motion.reshape(-1)
        self._wrenches = frozen(np.zeros((len(wrench_sensors(self._robot)), 6)))
        self._received_ns = [NEVER] * len(self._timeouts)  # by source

    def update(self, now_ns: int, names: tuple[str, ...], values: Array) -> list[int]:
        """`values` is a position for each name, then a velocity for each. Returns the driven DOFs heard."""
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
        return layout.heard

    def update_wrench(self, now_ns: int, index: int, wrench: ArrayLike) -> None:
        wrenches = self._wrenches.copy()
        wrenches[index] = wrench
        self._wrenches = frozen(wrenches)
        self._received_ns[self._robot.size + index] = now_ns

    def state(self) -> State:
        motion = self._motion.copy()
        for dof, leader, mimic in self._mimics:
            motion[:, dof] = mimic.multiplier * motion[:, leader] + (mimic.offset, 0.0)
        motion.setflags(write=False)
        deadlines = list(map(add, self._received_ns, self._timeouts))
        oldest = deadlines.index(min(deadlines))
        return State(motion, self._received_ns[oldest], oldest, self._wrenches)

    def _learn(self, names: tuple[str, ...]) -> _Layout:
        if len(set(names)) < len(names):
            raise InputError(f"the state names {next(name for name in names if names.count(name) > 1)!r} twice")
        known = [(place, self._dof[name]) for place, name in enumerate(names) if name in self._dof]
        places, dofs = np.array(known, dtype=np.intp).reshape(-1, 2).T
        driven = np.isin(dofs, self._robot.driven)

        def both(indices: Indices, size: int) -> Indices:
            return np.concatenate([indices, indices + size])

        if len(self._layouts) >= _MAX_LAYOUTS:
            self._layouts.clear()
        layout = self._layouts[names] = _Layout(
            both(places[driven], len(names)),
            both(dofs[driven], self._robot.size),
            both(places[~driven], len(names)),
            both(dofs[~driven], self._robot.size),
            dofs[driven].tolist(),
            [(place, dof) for place, dof in known if dof in self._robot.reported and dof not in self._robot.driven],
        )
        return layout


def state_values(names: Sequence[str], position: Sequence[float], velocity: Sequence[float]) -> Array:
    """A JointState's arrays in the form that `StateAssembler.update` takes. No velocities become NaN."""
    if len(position) != len(names) or len(velocity) not in (0, len(names)):
        raise InputError(f"the state has {len(names)} names, {len(position)} positions and {len(velocity)} velocities")
    return np.concatenate([position, velocity if len(velocity) else np.full(len(names), np.nan)])


def unwrapped(reported: Array, previous: Array, continuous: Indices) -> Array:
    """Each continuous joint on the turn that is nearest to its previous position."""
    if not len(continuous):
        return reported
    position = reported.copy()
    with np.errstate(invalid="ignore"):  # what is not finite stays so, for the guard to name
        position[continuous] += 2 * np.pi * np.round((previous - reported)[continuous] / (2 * np.pi))
    return frozen(position)
