"""Seeded random moves in which the tool reaches its full default speed, for the tests that kill the controller."""

from typing import NamedTuple

import numpy as np

from superdex_ros.model.kinematics import Kinematics
from superdex_ros.testing import Rig

FULL_SPEED = 0.39  # m/s, where reference.tool_speed is 0.4. A tool on a spring is given 80% of that


class Swing(NamedTuple):
    start: np.ndarray
    goal: np.ndarray
    fastest_at: np.ndarray  # where the tool first has its full speed
    seconds: float  # from the goal until then


def start_at(arm, position, seed=0):
    """A new episode, at rest at this position."""
    arm.reset(seed)
    arm.session.sim.move_by_hand(position)


def send(arm, goal):
    arm.send_joint_goal(dict(zip(arm.joint_names, goal, strict=True)))


def tool_speed(arm, kinematics):
    kinematics.set_state(arm.plant.position)
    return np.linalg.norm(kinematics.tool_jacobian()[:3] @ arm.plant.velocity)


def random_pose(robot, random, reach):
    low, high = np.maximum(robot.lower + 0.1, robot.home - reach), np.minimum(robot.upper - 0.1, robot.home + reach)
    return random.uniform(low, high)


def is_roomy(loop, start, goal):
    """Whether the straight way between these positions keeps 3 cm more than every clearance."""
    model, kept = loop.collisions, loop.mode.clearances.kept
    return all((model.distances(pose, np.arange(len(model))) > kept + 0.03).all() for pose in np.linspace(start, goal))


def swings(profile, count, seed=0, reach=1.5):
    """Between poses within `reach` rad of home. Moves that stay slower, or come near a collision, are left out."""
    random, found = np.random.default_rng(seed), []
    with Rig(profile) as arm:
        robot = arm.loop.robot
        kinematics = Kinematics(robot.prefab, arm.loop.groups.arms[0].tool)
        full_speed = FULL_SPEED * (0.8 if arm.loop.mode.pose_followers else 1)
        while len(found) < count:
            start, goal = (random_pose(robot, random, reach) for _ in range(2))
            if not is_roomy(arm.loop, start, goal):
                continue
            start_at(arm, start)
            send(arm, goal)
            while arm.time < 1.5 and tool_speed(arm, kinematics) < full_speed:
                arm.advance(0.01)
            if arm.time < 1.5:
                found.append(Swing(start, goal, arm.plant.position, arm.time))
    return found


def furthest(arm, seconds):
    """How far the tool gets from where it is now, in m."""
    start, distances = arm.tool_pose, []
    for _ in range(round(seconds / 0.01)):
        arm.advance(0.01, allow_fault=True)
        distances.append(arm.tool_pose.distance_to(start)[0])
    return max(distances)
