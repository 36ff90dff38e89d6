"""Whether the gains are stable at this rate and delay.

The controllers are linearised by trying them near a pose, so users' own are covered. They are reset
before each try, so an integrator or a filter counts only by its immediate response. Dry friction is
left out: it can hide a small oscillation, and does not stop a large one.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, Finding
from superdex_ros.drivers.trajectory import TrajectoryDriver
from superdex_ros.loop.assembly import Assembly
from superdex_ros.model.robot import Robot

POSES = 5
# 1/s. Modes that nothing holds, such as a free elbow, come out at zero plus the linearisation's error.
MAX_GROWTH = 0.5
_NUDGE = (0.02, 0.002)  # rad or m, and per second: past the usual deadbands, short of the usual clamps


@dataclass(frozen=True)
class _Linear:
    """The effort joints near one pose."""

    mass: Array
    stiffness: Array  # of the controllers
    damping: Array


class Stability:
    def __init__(self, robot: Robot, drivers: Sequence[Driver], assembly: Assembly) -> None:
        """`assembly` is tried out and reset, so it must not be the one that is running."""
        self._robot, self._assembly, self._joints = robot, assembly, robot.on_effort
        self._period = 1 / robot.settings.rates.control
        self._substeps = math.ceil(self._period / robot.settings.sim.timestep - 1e-9)  # the driver's cycles
        hold = np.zeros((2, robot.size))
        for driver in drivers:
            if isinstance(driver, TrajectoryDriver) and driver.on_effort:
                hold[:, robot.indices(driver.joints)] = driver.p, driver.d
        self._hold = np.hstack([np.diag(gains[self._joints]) for gains in hold])
        self._viscous = np.diag([robot.joints[joint].damping for joint in self._joints])

    def judge(self, poses: Sequence[Array], *, advise: bool = True) -> Finding:
        """`advise` searches for what would pass, which takes some thirty times as long."""
        settings = self._robot.settings
        conditions = f"at {settings.rates.control:g} Hz with {settings.delay * 1e3:g} ms of delay"
        if not len(self._joints):
            return Finding("stability", True, "the arm's own servo closes every loop")
        models = [self._linearise(pose) for pose in poses]
        if joint := self._unstable_joint(models, None, 0.0):
            return Finding("stability", False, f"the driver's own p and d are unstable on {joint}. Lower its d")
        if not (joint := self._unstable_joint(models, settings.delay, 1.0)):
            return Finding("stability", True, f"stable {conditions}, at {len(poses)} poses")
        remedies = self._remedies(models) if advise else []
        remedy = f"It would pass with {', or with '.join(remedies)}" if remedies else "Lower its kp, or check its kd"
        return Finding("stability", False, f"{joint} is unstable {conditions}. {remedy}")

    def _remedies(self, models: list[_Linear]) -> list[str]:
        delay = self._robot.settings.delay
        remedies = []
        if scale := _largest(lambda share: not self._unstable_joint(models, delay, share)):
            remedies.append(f"the controllers' gains scaled by {scale:.2f}")
        if delay and (share := _largest(lambda share: not self._unstable_joint(models, share * delay, 1.0))):
            remedies.append(f"a delay of at most {math.floor(share * delay * 1e4) / 10:g} ms")
        return remedies

    def _linearise(self, pose: Array) -> _Linear:
        assembly, joints, size = self._assembly, self._joints, self._robot.size
        nudges = np.diag(self._robot.by_kind(_NUDGE))[joints]

        def net_effort(position: Array, velocity: Array) -> Array:
            effort = assembly.try_at(position, velocity)
            return (effort - assembly.tick.gravity_effort if self._robot.settings.gravity == "loop" else effort)[joints]

        assembly.hold_at(pose)
        mass, rest = assembly.tick.mass_matrix[np.ix_(joints, joints)], np.zeros(size)
        stiffness = [(net_effort(pose - one, rest) - net_effort(pose + one, rest)) / (2 * one.max()) for one in nudges]
        damping = [(net_effort(pose, -one) - net_effort(pose, one)) / (2 * one.max()) for one in nudges]
        return _Linear(mass, np.transpose(stiffness), np.transpose(damping))

    def _unstable_joint(self, models: list[_Linear], delay: float | None, scale: float) -> str:
        """The joint with most of the energy of a growing mode. A delay of None is the driver holding alone."""
        for model in models:
            matrix = self._period_map(model, delay, scale)
            if np.abs(np.linalg.eigvals(matrix)).max() > math.exp(MAX_GROWTH * self._period):
                values, vectors = np.linalg.eig(matrix)
                count = len(self._joints)
                energy = np.abs(vectors[count : 2 * count, np.abs(values).argmax()]) ** 2 * model.mass.diagonal()
                return self._robot.joint_names[int(self._joints[energy.argmax()])]
        return ""

    def _period_map(self, model: _Linear, delay: float | None, scale: float) -> Array:
        """Takes [x_k, x_k-1, ...] over one control period, where x is position and velocity."""
        count, cycle = len(self._joints), self._period / self._substeps
        eye = np.eye(2 * count)
        # One driver cycle, by semi-implicit Euler: the change of velocity, then of position.
        push = (
            np.vstack([cycle * eye[:count, :count], eye[:count, :count]])
            @ np.linalg.inv(model.mass + cycle * self._viscous)
            * cycle
        )
        free = eye + cycle * np.eye(2 * count, k=count)
        free -= push @ (self._hold + np.hstack([np.zeros((count, count)), self._viscous]))
        if delay is None:
            return np.linalg.matrix_power(free, self._substeps)
        # What a sample contributes: the driver's PD is centred on it, and the controllers react to it.
        sampled = push @ (self._hold - scale * np.hstack([model.stiffness, model.damping]))
        whole, part = divmod(round(delay / cycle, 9), self._substeps)
        now, newer, older = eye, np.zeros_like(eye), np.zeros_like(eye)
        for index in range(self._substeps):
            late = min(max(part - index, 0.0), 1.0)  # the share of this cycle that still has the older sample
            now, newer, older = free @ now, free @ newer + (1 - late) * sampled, free @ older + late * sampled
        size, first = 2 * count * (int(whole) + 2), 2 * count * int(whole)
        matrix = np.eye(size, k=-2 * count)
        matrix[: 2 * count, : 2 * count] += now
        matrix[: 2 * count, first:] += np.hstack([newer, older])
        return matrix


def _largest(passes: Callable[[float], bool]) -> float:
    """The largest share below 1, to a hundredth, that passes; or 0."""
    return bisect_left(range(1, 100), True, key=lambda percent: not passes(percent / 100)) / 100
