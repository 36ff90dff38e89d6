"""Streams and trajectories on a simulated arm, and what is measured of them. The tests use this too."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from superdex_ros import Rig
from superdex_ros.model.groups import GroupKinematics
from superdex_ros.model.ik import nearest_solution
from superdex_ros.model.transform import TransformRT

Path = Callable[[np.ndarray], np.ndarray]  # from times in s, to rows of the tool's offset from its start in m

WARM_UP_S = 2.0  # these streams start at full speed, which is left out of the lag


def circle(radius: float, first: int = 0, second: int = 1, frequency: float = 0.5) -> Path:
    def path(times: np.ndarray) -> np.ndarray:
        angles, offsets = 2 * math.pi * frequency * times, np.zeros((len(times), 3))
        offsets[:, first], offsets[:, second] = radius * (1 - np.cos(angles)), radius * np.sin(angles)
        return offsets

    return path


def waves(amplitudes: list[float], frequencies: list[float]) -> Path:
    """A sine along each axis, scaled so that the top speed is just under 0.35 m/s."""

    def unscaled(times: np.ndarray) -> np.ndarray:
        return np.sin(2 * math.pi * np.outer(times, frequencies)) * amplitudes

    times = np.linspace(0, 20, 20001)
    top_speed = np.linalg.norm(np.diff(unscaled(times), axis=0), axis=1).max() / times[1]
    return lambda times: unscaled(times) * (0.349 / top_speed)


PATHS = {
    "5 cm circle": circle(0.05),
    "10 cm circle": circle(0.1),
    "fast circle": circle(0.07, frequency=0.79),
    "upright circle": circle(0.1, 0, 2),
    "figure of eight": waves([1, 2, 0], [0.6, 0.3, 0]),
    "wander": waves([1, 1.5, 1], [0.41, 0.29, 0.53]),
    "wave at 1 Hz": waves([0, 1, 1], [0, 1, 1]),
}


@dataclass
class Run:
    """What a stream made of the tool. Rows are for each control step, in s and m from the start."""

    times: np.ndarray
    offsets: np.ndarray
    references: np.ndarray  # of the joints
    path: Path
    last_time: float  # on the path, of the last goal

    @property
    def lag(self) -> float:
        """The delay of the path, in s, that fits the tool best."""
        lags = np.arange(-0.02, 0.8, 0.001)
        return float(lags[np.argmin([self.error(lag) for lag in lags])])

    def error(self, lag: float = 0.0) -> float:
        """The RMS distance of the tool from the path, in m, if that is delayed by this much."""
        rows = np.flatnonzero((self.times > WARM_UP_S) & (self.times < self.last_time))
        rows = rows[:: len(rows) // 300 + 1]
        return float(np.sqrt(((self.offsets[rows] - self.path(self.times[rows] - lag)) ** 2).sum(axis=1).mean()))

    @property
    def overshoot(self) -> float:
        """How far the tool passes the last goal, in m, in the direction that the path had there."""
        before, last = self.path(np.array([self.last_time - 0.001, self.last_time]))
        after = self.offsets[self.times > self.last_time] - last
        return float(after.dot(last - before).max() / np.linalg.norm(last - before))

    @property
    def speeds(self) -> np.ndarray:
        return np.linalg.norm(np.diff(self.offsets, axis=0), axis=1) / np.diff(self.times)


def sender(arm: Rig, kind: str) -> Callable[[np.ndarray], object]:
    """A function that sends the tool's offset from where it is now: as a pose, as joints, or as an action."""
    start, group = arm.tool_pose, arm.loop.groups.arms[0]
    kinematics, joints, sent = GroupKinematics(arm.loop.robot.prefab, group), arm.plant.position, np.zeros(3)

    def send(offset: np.ndarray) -> object:
        nonlocal joints, sent
        pose, delta, sent = TransformRT(start.q, start.translation + offset), offset - sent, offset
        if kind == "pose":
            return arm.send_pose_goal(pose)
        if kind == "pose action":
            return arm.send_action(pose.translation)
        if kind in ("delta", "delta from the tool"):
            return arm.send_action(delta if kind == "delta" else pose.translation - arm.tool_pose.translation)
        joints, _ = nearest_solution(group, kinematics, joints, pose, (arm.loop.robot.lower, arm.loop.robot.upper), 20)
        return arm.send_joint_goal(joints) if kind == "joints" else arm.send_action(joints - arm.loop.robot.home)

    return send


ACTIONS = {  # for the kinds of `sender` that need a config
    "delta": {"type": "delta_pose", "rotation": False, "anchor": "goal"},
    "delta from the tool": {"type": "delta_pose", "rotation": False},
    "joint action": {"type": "joint_position"},
}


def stream(arm: Rig, path: Path, times: np.ndarray, kind: str = "pose", arrivals: np.ndarray | None = None) -> Run:
    """Send the path's points at these times, and then nothing for a while. `arrivals` are when they get there."""
    send, goals, arrivals = sender(arm, kind), path(times), times if arrivals is None else arrivals
    began, start, rows, sent = arm.time, arm.tool_pose.translation, [], 0
    while (now := arm.time - began) < arrivals[-1] + 0.7:
        while sent < len(goals) and arrivals[sent] <= now + 1e-9:
            send(goals[sent])
            sent += 1
        rows.append((now, arm.tool_pose.translation - start, arm.loop.motions.reference.position))
        arm.advance(arm.loop.robot.dt)
    return Run(*map(np.array, zip(*rows, strict=True)), path, times[-1])


def swing(arm: Rig, seconds: float = 4.0) -> tuple[np.ndarray, np.ndarray]:
    """The times and the positions of a trajectory, from rest to rest, in which each joint swings at its own pace."""
    times, home = np.linspace(0, seconds, round(50 * seconds) + 1), arm.plant.position
    sizes, turns = np.linspace(0.08, 0.25, len(home)), 1 + np.arange(len(home)) % 2
    return times, home + sizes * (1 - np.cos(2 * math.pi * np.outer(times / seconds, turns))) * (-1) ** turns


def play(arm: Rig, times: np.ndarray, positions: np.ndarray) -> tuple[float, float]:
    """The RMS error of the worst joint in rad, and how long after its last time the trajectory is reached, in s."""
    began, goal, rows = arm.time, arm.send_trajectory(times, positions), []
    arm.run_until(lambda: rows.append([arm.time - began, *arm.plant.position]) or goal.status != "active", 60)
    seen = np.array(rows)
    wanted = np.array([np.interp(seen[:, 0], times, column) for column in positions.T]).T
    error = np.sqrt(((seen[:, 1:] - wanted) ** 2).mean(axis=0)).max()
    return float(error), seen[-1, 0] - times[-1] if goal.status == "reached" else math.inf
