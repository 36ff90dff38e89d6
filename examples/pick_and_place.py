"""Move a cube in simulation, as in `python pick_and_place.py ur5e_robotiq`, or with `--ros` on a running arm."""

import math
import sys

from superdex_ros import Arm, Rig, connect
from superdex_ros.components import TransformRT


def pick_and_place(arm: Arm, start: tuple[float, float, float], end: tuple[float, float, float]) -> None:
    """Take a cube of 4 cm from one place on the table to another. A place is x and y in m, and a turn in rad."""
    pointing_down = arm.tool_pose
    arm.send_gripper_goal(1).wait()
    for (x, y, turn), opening in ((start, 0), (end, 1)):
        half = math.remainder(turn, math.pi / 2) / 2  # a cube looks the same after a quarter turn
        rotation = (TransformRT([0, 0, math.sin(half), math.cos(half)]) * pointing_down).rotation
        for height in (0.12, 0.022):
            arm.send_pose_goal([x, y, height], rotation).wait()
        arm.send_gripper_goal(opening, force=20).wait()
        assert arm.holding == (opening == 0), "there is no cube between the fingers"
        arm.send_pose_goal([x, y, 0.12]).wait()


if __name__ == "__main__":
    robot = sys.argv[1] if len(sys.argv) > 1 else "fr3_hand"
    with connect() if robot == "--ros" else Rig(robot, {"sim": {"scene": "table_cube"}}) as arm:
        pick_and_place(arm, start=(0.45, 0.0, 0.0), end=(0.4, 0.25, 0.0))
        print("the cube has been moved")
