"""Random goals and streams with default settings, judged on the vendor's collision meshes.

    collision_trial.py PROFILE VENDOR_URDF [--goals N] [--roomy N] [--streams N] [--seed N]

The packages that the URDF names, with their collision meshes, must be in the URDF's folder.
"""

import argparse
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np
from mesh_judge import MeshJudge
from tqdm import trange

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.model.transform import TransformRT, from_rotation_vector, multiply

ROOMY = 0.1  # m
STREAM_S, STREAM_HZ = 5, 30
TOOL_BOX = ([-0.3, -0.5, -0.1], [0.7, 0.5, 0.45])  # m: it has the table and the arm's own column in it
STREAMS = {
    "pose goals": None,
    "joint goals": None,
    "pose deltas": {"type": "delta_pose", "anchor": "goal"},
    "joint velocities": {"type": "joint_velocity"},
}


class Trial:
    def __init__(self, profile: str, urdf: Path, seed: int) -> None:
        self.profile, self.random, self.counts = profile, np.random.default_rng(seed), Counter()
        self.arm = self.rig(None)
        robot = self.arm.loop.robot
        links = [link.name for link in robot.prefab.links if link.collision_shapes]
        self.judge = MeshJudge(urdf, robot.joint_names, links)
        self.low = np.maximum(robot.reachable_lower, robot.home - np.pi)
        self.high = np.minimum(robot.reachable_upper, robot.home + np.pi)
        self.down = self.arm.tool_pose.q
        poses, pairs = self.random.uniform(self.low, self.high, (100, robot.size)), np.arange(len(self.judge.names))
        widest = np.max([self.judge.distances(pose, pairs) for pose in poses], axis=0)
        self.can_part = widest > ROOMY
        # A UR's upper arm is never more than 102 mm over the table, so 10 cm for every pair would leave no goals.
        self.roomy = np.where(self.can_part, np.minimum(widest / 2, ROOMY), -np.inf)
        self.least = np.full(len(self.judge.names), ROOMY)

    def rig(self, part: dict | None) -> Rig:
        arm = Rig(self.profile, {"actions": {"parts": {"arm": part}}} if part else None)
        # The simulated table must not hold back a tool that the guard has let through.
        arm.plant.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        return arm

    def watch(self, seconds: float, handle=None) -> None:
        """Advance for this long, or until the goal has ended, and note the least distances."""
        arm, path, until = self.arm, [self.arm.plant.position], self.arm.time + seconds
        while arm.time < until - 1e-9 and not arm.fault and (handle is None or handle.status == "active"):
            arm.advance(0.01, allow_fault=True)
            path.append(arm.plant.position)
        self.least = self.judge.least(np.array(path), self.least)

    def finish(self, kind: str, handle) -> None:
        self.watch(60, handle)
        self.counts[f"{kind} {handle.status} {handle.cause}".strip()] += 1
        if self.arm.fault or handle.status == "active":
            self.counts[f"FAULT {self.arm.fault or 'a goal never ended'}"] += 1
            self.arm.reset()

    def random_pose(self) -> TransformRT:
        turn = self.random.normal(size=3) * self.random.choice([0.0, 0.3, 0.8])
        return TransformRT(multiply(from_rotation_vector(tuple(turn)), self.down), self.random.uniform(*TOOL_BOX))

    def random_goal(self) -> None:
        """One that is accepted. After most joint goals that are blocked, the arm goes back."""
        start = self.arm.loop.motions.reference.position
        kind = "pose goal" if self.random.random() < 0.2 else "joint goal"
        while True:
            try:
                if kind == "pose goal":
                    handle = self.arm.send_pose_goal(self.random_pose())
                else:
                    handle = self.arm.send_joint_goal(self.random.uniform(self.low, self.high))
                break
            except InputError:
                self.counts[f"{kind} refused"] += 1
        self.finish(kind, handle)
        if kind == "joint goal" and handle.status == "blocked" and self.random.random() < 0.7:
            self.finish("way back", self.arm.send_joint_goal(start))

    def is_roomy(self, path: np.ndarray) -> bool:
        return all((self.judge.least(part, self.roomy) >= self.roomy).all() for part in (path[-1:], path[::10], path))

    def roomy_goal(self) -> None:
        """A joint goal whose whole path keeps 10 cm between parts that can move apart."""
        start, goal = self.arm.loop.motions.reference.position, self.random.uniform(self.low, self.high)
        while not self.is_roomy(np.linspace(start, goal, 100)):
            goal = self.random.uniform(self.low, self.high)
        try:
            self.finish("roomy goal", self.arm.send_joint_goal(goal))
        except InputError:
            self.counts["roomy goal refused"] += 1
        if not self.is_roomy(self.arm.loop.motions.reference.position[None]):
            self.arm.reset()

    def stream(self, kind: str) -> None:
        """From low over the table, toward a random place, with a wobble."""
        arm, random = self.arm, self.random
        arm.reset()
        arm.send_pose_goal([random.uniform(0.35, 0.55), random.uniform(-0.1, 0.3), random.uniform(0.03, 0.2)]).wait()
        start, joints = arm.tool_pose, arm.plant.position
        if kind.startswith("pose"):
            way, wobble = start.error_to(self.random_pose()), np.repeat([0.08, 0.2], 3)
            way[2] = random.uniform(-0.35, 0.1)
        else:
            way, wobble = random.normal(size=len(joints)) * 0.8, np.full(len(joints), 0.3)
            way[1] = abs(way[1])  # the shoulder leans toward the table
        times = np.arange(STREAM_S * STREAM_HZ + 1)[:, None] / STREAM_HZ
        offsets = way * np.minimum(times / 2, 1) + wobble * np.sin(times * random.uniform(-4, 4, len(way)))
        for offset, change in zip(offsets[1:], np.diff(offsets, axis=0), strict=True):
            if arm.fault:
                break
            try:
                if kind == "pose goals":
                    rotation = multiply(from_rotation_vector(tuple(offset[3:])), start.q)
                    handle = arm.send_pose_goal(TransformRT(rotation, start.translation + offset[:3]))
                elif kind == "joint goals":
                    handle = arm.send_joint_goal(np.clip(joints + offset, self.low, self.high))
                else:
                    handle = arm.send_action(change * (STREAM_HZ if kind == "joint velocities" else 1))
            except InputError:  # it is out of reach, or the stream began inside the table
                self.counts["streamed goal refused"] += 1
            self.watch(1 / STREAM_HZ - 0.004)
        self.finish(f"stream of {kind}", handle)

    def report(self) -> None:
        for name, count in sorted(self.counts.items()):
            print(f"{count:5} {name}")
        for pair in np.argsort(self.least):
            if self.least[pair] < ROOMY:
                remark = "" if self.can_part[pair] else " (they are always near)"
                print(f"{self.least[pair] * 1e3:7.1f} mm between {' and '.join(self.judge.names[pair])}{remark}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("profile")
    parser.add_argument("urdf", type=Path)
    for name, default in (("goals", 500), ("roomy", 200), ("streams", 100), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    trial = Trial(options.profile, options.urdf, options.seed)
    for _ in trange(options.goals, desc="goals", disable=None):
        trial.random_goal()
    trial.arm.reset()
    for _ in trange(options.roomy, desc="roomy goals", disable=None):
        trial.roomy_goal()
    for kind, part in STREAMS.items():
        trial.arm = trial.rig(part)
        for _ in trange(options.streams // len(STREAMS), desc=kind, disable=None):
            trial.stream(kind)
    trial.report()
    is_safe = trial.least.min() > 0 and not any(name.startswith("FAULT") for name in trial.counts)
    raise SystemExit(not is_safe or trial.counts["roomy goal reached"] < 0.98 * options.roomy)


if __name__ == "__main__":
    main()
