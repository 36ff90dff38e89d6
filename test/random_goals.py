"""Seeded runs that mix joint and pose goals at random moments, judged from the plant alone."""

import re
from dataclasses import dataclass, field

import numpy as np
from swings import random_pose

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.transform import TransformRT, from_rotation_vector, multiply

# Around the tool at home, in m. Parts of the box are out of reach, and many straight lines meet a limit.
BELOW, ABOVE = np.array([0.35, 0.45, 0.35]), np.array([0.45, 0.45, 0.35])


@dataclass
class Sent:
    handle: object
    joints: np.ndarray | None  # of a joint goal
    pose: TransformRT | None  # of a pose goal
    line_start: np.ndarray | None  # of a pose goal from rest


@dataclass
class Findings:
    """The worst that was seen. Lengths are in m."""

    top_speed: float = 0.0
    least_clearance: float = np.inf
    top_line_speed: float = 0.0
    off_line: float = 0.0
    lines: int = 0
    statuses: list = field(default_factory=list)


def workspace_of(profile):
    with Rig(profile) as arm:
        home = arm.tool_pose.translation
    return {"min": (home - BELOW).tolist(), "max": (home + ABOVE).tolist()}


class RandomGoals:
    def __init__(self, arm, seed):
        self.arm, self.random, self.findings = arm, np.random.default_rng(seed), Findings()
        self.kinematics = Kinematics(arm.loop.robot.prefab, arm.loop.groups.arms[0].tool)
        box = arm.loop.settings.limits.workspace
        self.low, self.high = np.array(box.min), np.array(box.max)
        self.home = arm.tool_pose

    def run(self, count):
        is_at_rest, earlier = True, None
        for number in range(count):
            sent = self.send(is_at_rest)
            is_at_rest = number == count - 1 or self.random.random() < 0.4
            if earlier:
                self.await_replacement(earlier)
            self.watch(sent, 30.0 if is_at_rest else self.random.uniform(0.04, 1.5))
            earlier = sent if sent.handle.status == "active" else None
            if is_at_rest or not earlier:
                self.judge(sent)
        return self.findings

    def send(self, is_at_rest):
        while True:
            try:
                return self.send_joint_goal() if self.random.random() < 0.45 else self.send_pose_goal(is_at_rest)
            except InputError as error:
                assert re.search(r"outside the workspace|the arm reaches|mm (into|from)", str(error))  # noqa: PT017

    def await_replacement(self, earlier):
        """It may still end by itself, before the next goal step."""
        self.watch(earlier, 0.04)
        if earlier.handle.status == "replaced":
            self.findings.statuses.append("replaced")
        else:
            self.judge(earlier)

    def send_joint_goal(self):
        joints = random_pose(self.arm.loop.robot, self.random, self.random.choice([0.5, 1.5]))
        return Sent(self.arm.send_joint_goal(joints), joints, None, None)

    def send_pose_goal(self, is_at_rest):
        position = self.random.uniform(self.low - 0.03, self.high + 0.03)
        if self.random.random() < 0.2:
            position = position.clip(self.low + 1e-9, self.high - 1e-9)
        turn = from_rotation_vector(tuple(self.random.normal(size=3) * self.random.choice([0.0, 0.3, 0.7])))
        pose = TransformRT(multiply(turn, self.home.q), position)
        start = self.arm.tool_pose.translation if is_at_rest else None
        self.findings.lines += is_at_rest
        return Sent(self.arm.send_pose_goal(pose), None, pose, start)

    def watch(self, sent, seconds):
        arm, found, until = self.arm, self.findings, self.arm.time + seconds
        while arm.time < until and sent.handle.status == "active":
            arm.advance(0.004)
            self.kinematics.set_state(arm.plant.position)
            point = self.kinematics.root_from_tool().translation
            self.speed = np.linalg.norm(self.kinematics.tool_jacobian()[:3] @ arm.plant.velocity)
            found.top_speed = max(found.top_speed, self.speed)
            found.least_clearance = min(found.least_clearance, *(point - self.low), *(self.high - point))
            if sent.line_start is not None:
                found.top_line_speed = max(found.top_line_speed, self.speed)
                way = sent.pose.translation - sent.line_start
                share = np.clip((point - sent.line_start) @ way / (way @ way), 0, 1)
                found.off_line = max(found.off_line, np.linalg.norm(point - sent.line_start - share * way))

    def judge(self, sent):
        """Its status must be what the plant shows."""
        arm, handle = self.arm, sent.handle
        if sent.pose:
            distance, angle = arm.tool_pose.distance_to(sent.pose)
            is_there = distance <= 0.005 and angle <= 0.02
        else:
            errors = (arm.plant.position - sent.joints + np.pi) % (2 * np.pi) - np.pi
            is_there = abs(errors).max() <= 0.01
        assert handle.status == ("reached" if is_there else "blocked"), handle
        assert is_there or (self.speed < 0.005 and handle.cause and handle.reason), handle
        self.findings.statuses.append(f"{'pose' if sent.pose else 'joint'} {handle.status} {handle.cause}".strip())
