"""Move a cube: `python pick_and_place.py ur5e_robotiq`, or with `--ros` on a running controller node."""

import sys

from superdex_ros import Arm, Rig, connect


def pick_and_place(arm: Arm, start: tuple[float, float], end: tuple[float, float]) -> None:
    """Take a cube of 4 cm from one place on the table to another. Places are x and y, in m."""
    arm.send_gripper_goal(1).wait()
    for (x, y), opening in ((start, 0), (end, 1)):
        arm.send_pose_goal([x, y, 0.12]).wait()
        arm.send_pose_goal([x, y, 0.022]).wait()
        arm.send_gripper_goal(opening, force=20).wait()
        assert arm.holding == (opening == 0), "there is no cube between the fingers"
        arm.send_pose_goal([x, y, 0.12]).wait()


if __name__ == "__main__":
    robot = sys.argv[1] if len(sys.argv) > 1 else "fr3_hand"
    with connect() if robot == "--ros" else Rig(robot, {"sim": {"scene": "table_cube"}}) as arm:
        pick_and_place(arm, (0.45, 0.0), (0.4, 0.25))
        print("the cube has been moved")
