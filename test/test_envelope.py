"""The FR3's position-dependent speed limits, in the reference, the guard and the simulator."""

import numpy as np
import pytest
from support import FR3, NO_COLLISIONS, Stepper
from swings import send, start_at

from superdex_ros.testing import Rig

# libfranka's, before robot system 5.9: the top speed, the deceleration, the offset and the range.
FIRMWARE = np.array(
    [
        (2.62, 6.0, 0.30, -2.7501, 2.7501),
        (2.62, 2.585, 0.20, -1.7918, 1.7918),
        (2.62, 3.5, 0.20, -2.9065, 2.9065),
        (2.62, 4.0, 0.30, -3.0481, -0.1458),
        (5.26, 17.0, 0.35, -2.8101, 2.8101),
        (4.18, 5.5, 0.35, 0.54092, 4.5205),
        (5.26, 17.0, 0.35, -3.0196, 3.0196),
    ]
)


def excess(position, velocity):
    """Over the firmware's envelope, in rad/s."""
    top, deceleration, offset, lower, upper = FIRMWARE.T
    distance = np.where(velocity > 0, upper - position, position - lower).clip(0)
    return abs(velocity) - (np.sqrt(2 * deceleration * distance) - offset).clip(0, top)


@pytest.mark.parametrize("reference", [{}, {"velocity": 2, "acceleration": 8, "tool_speed": 1}], ids=["usual", "fast"])
def test_no_goal_at_a_joints_limit_leaves_the_envelope(reference):
    with Rig("fr3", {"reference": reference, **NO_COLLISIONS}) as arm:
        robot = arm.loop.robot
        for joint in range(7):
            for limit, inward in ((robot.lower[joint], 1), (robot.upper[joint], -1)):
                start, goal = robot.home.copy(), robot.home.copy()
                start[joint], goal[joint] = limit + inward * 0.8, limit
                start_at(arm, start)
                send(arm, goal)
                while not arm.at_goal(0.015):
                    arm.advance(0.004)
                    assert excess(arm.plant.position, arm.plant.velocity).max() < 0.001
                    assert arm.time < 6


def test_a_speed_outside_the_envelope_is_a_fault():
    stepper = Stepper()
    stepper.position[1] = -1.557
    stepper.velocity[1] = -0.8
    assert stepper.step().command
    stepper.velocity[1] = -0.999
    assert stepper.step().command is None
    assert "the arm's speed envelope allows 0.9" in stepper.loop.fault.reason


def test_the_simulated_arm_has_a_reflex_until_the_fault_is_reset(superdex_rig):
    arm = superdex_rig("fr3")
    arm.inject("push", force=[400, 400, 0], duration=0.15)
    arm.advance(0.6, allow_fault=True)
    assert "left its speed envelope" in arm.session.sim.reflex.reason
    assert arm.at_rest()
    arm.recover()
    arm.send_joint_goal(dict(zip(FR3, arm.loop.robot.home, strict=True)))
    arm.run_until(arm.at_goal)
    assert not arm.session.sim.reflex.reason


def test_an_arm_that_was_guided_past_a_limit_can_start_and_come_back():
    stepper = Stepper()
    stepper.position[0] = 2.88  # within the range of robot system 5.9
    assert stepper.step().command
    stepper.position[0] = 2.92
    assert stepper.step().command is None
