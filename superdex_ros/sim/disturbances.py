"""Things that go wrong between a controller and its arm, seeded and in simulated time."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from superdex_ros.arrays import Array, Indices
from superdex_ros.errors import InputError
from superdex_ros.model.robot import RobotModel
from superdex_ros.settings.sim_keys import DisturbanceSettings
from superdex_ros.settings.values import Vector

T = TypeVar("T")


class Report(NamedTuple):
    """One message of the joint state broadcaster, with the wrenches read at the same time."""

    measured_ns: int  # in simulated time
    names: tuple[str, ...]
    position: Array
    velocity: Array
    effort: Array
    wrenches: Array

    @property
    def values(self) -> Array:
        """The arrays end to end, as `StateMerger.update` takes them."""
        return np.concatenate([self.position, self.velocity, self.effort])

    def only(self, is_kept: NDArray[np.bool_]) -> "Report":
        """The report of just these of its joints."""
        names = tuple(compress(self.names, is_kept))
        return self._replace(
            names=names, position=self.position[is_kept], velocity=self.velocity[is_kept], effort=self.effort[is_kept]
        )


class Wire(Generic[T]):
    """Messages on their way. As in DDS, a late one holds up those behind it."""

    def __init__(self) -> None:
        self._queue: deque[tuple[int, T]] = deque()

    def send(self, due_ns: int, message: T) -> None:
        self._queue.append((due_ns, message))

    def receive(self, now_ns: int) -> T | None:
        """The newest that has arrived, as a subscription of depth one keeps."""
        newest = None
        while self._queue and self._queue[0][0] <= now_ns:
            newest = self._queue.popleft()[1]
        return newest


def _in_order(names: tuple[str, ...], order: Indices) -> tuple[tuple[str, ...], Indices]:
    return tuple(names[index] for index in order), order


@lru_cache(maxsize=8)
def _sorted(names: tuple[str, ...]) -> tuple[tuple[str, ...], Indices]:
    return _in_order(names, np.argsort(names))


class Disturbances:
    """The config's `sim.faults`, and those that a test has injected in this episode."""

    def __init__(self, robot: RobotModel, configured: Sequence[DisturbanceSettings], tool_link: str | None) -> None:
        """`tool_link` is where a push or a payload acts unless it names a link."""
        self._robot, self._configured, self._tool_link = robot, configured, tool_link
        self._random, self._command_delay = np.random.default_rng(0), 0.0
        self._last: Report | None = None
        self._all: list[DisturbanceSettings] = []

    def add(self, disturbance: DisturbanceSettings, key: str) -> None:
        self._robot.indices(disturbance.joints or (), f"{key}.joints")
        if disturbance.kind in ("push", "payload"):
            self._robot.prefab.link(self._link(disturbance, key), f"{key}.link")
        self._all.append(disturbance)

    def reset(self, random: np.random.Generator, command_delay: float) -> None:
        """Begin an episode, in which every command takes `command_delay` s to arrive."""
        self._random, self._command_delay = random, command_delay
        self._last, self._all = None, []
        for index, disturbance in enumerate(self._configured):
            self.add(disturbance, f"sim.faults.{index}")

    def active(self, kind: str, now_ns: int) -> list[DisturbanceSettings]:
        if not self._all:
            return []
        return [
            one for one in self._all if one.kind == kind and 0 <= now_ns - round(one.start * 1e9) < one.duration * 1e9
        ]

    def due_ns(self, direction: str, now_ns: int) -> int | None:
        """When a "state" or "command" message sent now arrives. None if it is lost."""
        delay = self._command_delay if direction == "command" else 0.0
        if self._all:
            if any(self._random.random() < (one.size or 0) for one in self.active(f"{direction}_loss", now_ns)):
                return None
            delay += sum(one.size or 0 for one in self.active(f"{direction}_delay", now_ns))
            delay += sum(self._random.uniform(0, one.size or 0) for one in self.active(f"{direction}_jitter", now_ns))
        return now_ns + round(delay * 1e9)

    def encoder_error(self, now_ns: int) -> Array:
        error = np.zeros(self._robot.size)
        for disturbance in self.active("encoder_bias", now_ns):
            error += self._chosen(disturbance) * (disturbance.size or 0)
        for disturbance in self.active("encoder_noise", now_ns):
            error += self._chosen(disturbance) * self._random.normal(0, disturbance.size or 0, len(error))
        return error

    def corrupt(self, now_ns: int, report: Report) -> Report:
        """The report as the broadcaster sends it: disturbed, and in its own order of joints."""
        if self._last is not None and self.active("frozen_state", now_ns):
            report = self._last._replace(measured_ns=now_ns)
        self._last = report
        fields = {"position": report.position, "velocity": report.velocity, "effort": report.effort}
        for name in fields:
            for disturbance in self.active(f"nan_{name}", now_ns):
                fields[name] = np.where(self._chosen(disturbance), np.nan, fields[name])
        names, order = _sorted(report.names)
        if self.active("shuffled_joints", now_ns):
            names, order = _in_order(report.names, self._random.permutation(len(names)))
        position, velocity, effort = (values[order] for values in fields.values())
        return Report(report.measured_ns, names, position, velocity, effort, report.wrenches)

    def loads(self, now_ns: int) -> tuple[dict[str, Vector], dict[str, float]]:
        """Pushes and payloads, by link."""
        pushes: dict[str, Vector] = {}
        payloads: dict[str, float] = {}
        for disturbance in self.active("push", now_ns):
            link = self._link(disturbance)
            x, y, z = np.add(pushes.get(link, 0.0), disturbance.force or 0.0).tolist()
            pushes[link] = (x, y, z)
        for disturbance in self.active("payload", now_ns):
            payloads[self._link(disturbance)] = payloads.get(self._link(disturbance), 0.0) + (disturbance.size or 0)
        return pushes, payloads

    def _chosen(self, disturbance: DisturbanceSettings) -> Array:
        return np.isin(self._robot.joint_names, disturbance.joints or self._robot.joint_names).astype(np.float64)

    def _link(self, disturbance: DisturbanceSettings, key: str = "") -> str:
        if not (link := disturbance.link or self._tool_link):
            raise InputError("name the link, since the config does not have exactly one tool", f"{key}.link")
        return link
