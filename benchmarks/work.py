"""Picking, pressing, giving way and stopping at a contact, on the simulated arms with their default settings."""

import math
import sys
from pathlib import Path

import numpy as np
from streams import PATHS, stream
from touching import TABLE_CUBE, contact_force, forces_while

from superdex_ros import GoalFailed, Rig

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from pick_and_place import pick_and_place

PLACEMENTS = 50
PLACES = ((0.35, -0.25), (0.6, 0.25))  # the corners of the area, in m
WIPES = (((0.45, -0.35), (0, 0.2)), ((0.35, -0.3), (0.2, 0)), ((0.6, 0.3), (-0.2, 0)), ((0.3, -0.3), (0.14, -0.14)))


def pick(profile: str) -> str:
    """The cube lies anywhere in the area and is turned by any angle."""
    arm, random, errors = Rig(profile, TABLE_CUBE), np.random.default_rng(0), []
    for _ in range(PLACEMENTS):
        (start, end), angle = random.uniform(*PLACES, (2, 2)), random.uniform(-math.pi, math.pi)
        arm.reset()
        arm.place("cube", [*start, 0.02], [0, 0, math.sin(angle / 2), math.cos(angle / 2)])
        try:
            pick_and_place(arm, (*start, angle), (*end, 0.0))
        except (GoalFailed, AssertionError) as failure:
            print(f"  from {start.round(3)}, turned by {math.degrees(angle):.0f} degrees: {failure}")
        errors.append(math.dist(arm.objects["cube"].p, (*end, 0.02)))
    placed = [error for error in errors if error < 0.01]
    return (
        f"{len(placed)} of {PLACEMENTS} are placed within 10 mm, and the worst of them within {max(placed) * 1e3:.1f}"
    )


def wipe(profile: str) -> str:
    forces = []
    for start, way in WIPES:
        arm = Rig(profile, TABLE_CUBE)
        arm.place("cube", [0.9, 0, 0.02])
        arm.send_pose_goal([*start, 0.05]).wait()
        arm.set_mode("impedance")
        arm.send_pose_goal([*start, 0.015]).wait()
        arm.send_wrench([0, 0, -10], duration=10)
        arm.advance(3)
        goal = arm.send_pose_goal([*np.add(start, way), 0.015])
        forces += forces_while(arm, lambda goal=goal: goal.status == "active").tolist()
        goal.wait()
    return f"{min(forces):.1f} to {max(forces):.1f} N"


def push(profile: str) -> str:
    ways, errors = [], []
    for force in 40 * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, -1]]):
        arm = Rig(profile)
        arm.set_mode("impedance")
        arm.set_gains("arm", stiffness=200)
        start = arm.tool_pose.p
        arm.inject("push", force=force, duration=5)
        for distances in (ways, errors):
            arm.advance(5)
            distances.append(math.dist(arm.tool_pose.p, start) * 1e3)
    return f"{min(ways):.0f} to {max(ways):.0f} mm away, and then back within {max(errors):.1f} mm"


def lag(profile: str) -> str:
    arm, runs = Rig(profile), []
    for path in PATHS.values():
        arm.reset()
        arm.set_mode("impedance")
        runs.append(stream(arm, path, np.arange(0, 4.3, 1 / 30)))
    lag_ms, overshoot_mm = np.max([(run.lag, run.overshoot) for run in runs], axis=0) * 1e3
    return f"{lag_ms:.0f} ms, passing the last goal by {overshoot_mm:.1f} mm"


def switch(profile: str) -> str:
    arm, worst = Rig(profile), 0.0
    arm.send_pose_goal([0.4, 0.1, 0.4]).wait()
    for mode in ("impedance", "default", "guide", "default", "impedance", "guide", "impedance"):
        if mode in arm.modes:
            start = arm.tool_pose.p
            arm.set_mode(mode)
            for _ in range(75):
                arm.advance(0.02)
                worst = max(worst, math.dist(arm.tool_pose.p, start))
        if arm.mode == "guide":
            arm.inject("push", force=[3, 8, 3], duration=0.6)
            arm.advance(2.5)
    return f"{worst * 1e3:.2f} mm"


def hit(profile: str) -> str:
    """A goal 20 mm into a table that the config does not know of, from 10 cm above it."""
    results = []
    for limit in (None, math.inf):
        arm = Rig(profile, {"obstacles": {"table": None}, "limits": {"contact_force": limit}, **TABLE_CUBE})
        for height in (0.2, 0.1):
            arm.send_pose_goal([0.45, 0.25, height]).wait()
        goal, forces = arm.send_pose_goal([0.45, 0.25, -0.02]), [0.0]
        while goal.status == "active":
            arm.advance(arm.loop.robot.dt, allow_fault=True)
            forces.append(contact_force(arm))
        over = sum(force > 40 for force in forces) * arm.loop.robot.dt
        results.append(
            f"{goal.status}, peak {max(forces):.0f} N, over 40 N for {over * 1e3:.0f} ms, then {forces[-1]:.0f} N"
        )
    return "; with no limit ".join(results)


if __name__ == "__main__":
    for profile in sys.argv[1:] or ("fr3", "fr3_hand", "ur5e", "ur5e_position", "ur5e_robotiq", "iiwa14"):
        has_gripper = "gripper" in Rig(profile).groups
        for measure in (*([pick] if has_gripper else []), wipe, push, lag, switch, hit):
            print(f"{profile} {measure.__name__}: {measure(profile)}", flush=True)
