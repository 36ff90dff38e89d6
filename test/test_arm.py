"""`Arm` in this process. test/ros has the same suite over ROS."""

import subprocess
import sys

import pytest
from arm_suite import CONFIG, ArmSuite, readme_script
from support import ROOT

from superdex_ros import Faulted, GoalFailed, Rig
from superdex_ros.errors import Refused


class TestRig(ArmSuite):
    @pytest.fixture
    def arm(self, write):
        with Rig(write("robot.yaml", CONFIG)) as rig:
            yield rig


def test_the_readmes_script_runs_on_a_rig():
    done = subprocess.run([sys.executable, "-c", readme_script(), "fr3"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_fault_ends_a_wait_and_any_later_advance(superdex_rig):
    arm = superdex_rig("fr3")
    arm.inject("nan_position", start=0.2)
    with pytest.raises(GoalFailed, match=r"faulted: .* is nan"):
        arm.send_joint_goal(fr3_joint1=1).wait()
    with pytest.raises(Faulted, match="is nan"):
        arm.advance(0.1)


def test_ctrl_c_in_a_wait_cancels_the_goal(superdex_rig):
    def interrupt():
        if arm.time > 0.5:
            raise KeyboardInterrupt

    arm = superdex_rig("fr3")
    goal, arm.session.after_step = arm.send_joint_goal(fr3_joint1=2), interrupt
    with pytest.raises(KeyboardInterrupt):
        goal.wait()
    assert goal.status == "cancelled"


def test_a_closed_rig_cancels_its_goals_and_takes_no_more(superdex_rig):
    arm = superdex_rig("fr3")
    goal = arm.send_joint_goal(fr3_joint1=1)
    arm.close()
    assert goal.status == "cancelled"
    for use in (arm.home, lambda: arm.advance(1)):
        with pytest.raises(Refused, match="closed"):
            use()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, superdex_ros; assert not {'numpy', 'mujoco', 'rclpy', 'yaml'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
