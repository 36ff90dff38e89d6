"""What every `Arm` must do. A subclass gives the fixture `arm`: an FR3 with `CONFIG`, at home and running.

Nothing here depends on how fast the caller is: a move that has to be under way takes many seconds.
"""

import math
import re

import numpy as np
import pytest
from support import FR3, ROOT

from superdex_ros import GoalFailed
from superdex_ros.errors import InputError

CONFIG = {
    "extends": "fr3_joint_actions",
    "limits": {"workspace": {"min": [-1, -1, 0.1], "max": [1, 1, 1.2]}},
    "modes": {
        "slow": {"reference": {"velocity": 0.05}},
        "soft": {"controllers": {"arm": {"params": {"kp": {"fr3_joint[1-4]": 300}}}}},
    },
}
HOME = [0, -0.7854, 0, -2.3562, 0, 1.5708, 0.7854]


def readme_script():
    """The README's script. It makes a rig of the profile that it is given, and otherwise connects."""
    script = re.search(r'```python title="move.py"\n(.*?)```', (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert len(script.splitlines()) <= 10
    return script


def bring_home(arm):
    """Undo what a test has done, so that the next can have the same robot."""
    arm.recover()
    arm.set_mode("default")
    arm.home().wait()


def start_a_long_move(arm):
    arm.set_mode("slow")
    goal = arm.send_joint_goal(fr3_joint1=2.5)
    arm.run_until(lambda: arm.velocity["fr3_joint1"] > 0.04, timeout=60)
    return goal


def is_at_rest(arm):
    return max(map(abs, arm.velocity.values())) < 0.01


class ArmSuite:
    def test_it_describes_itself_and_reads_one_instant(self, arm):
        assert (arm.joint_names, arm.groups, arm.modes) == (
            FR3,
            ["arm"],
            ["default", "impedance", "guide", "slow", "soft"],
        )
        seen = arm.observe()
        assert (seen.mode, seen.fault, list(seen.effort)) == ("default", None, FR3)
        assert all(map(math.isfinite, seen.effort.values()))
        assert list(seen.position.values()) == pytest.approx(HOME, abs=0.01)
        assert seen.tool_pose.translation == pytest.approx([0.307, 0, 0.59], abs=0.01)
        arm.advance(0.2)
        arm.run_until(lambda: arm.time > seen.time + 0.1, timeout=60)

    def test_a_joint_goal_is_reached(self, arm):
        goal = arm["arm"].send_joint_goal({"fr3_joint1": 0.1}, fr3_joint4=-2.3)
        goal.wait()
        assert (goal.status, goal.reason) == ("reached", "")
        assert [arm.position[name] for name in ("fr3_joint1", "fr3_joint4")] == pytest.approx([0.1, -2.3], abs=0.01)

    def test_a_position_keeps_the_orientation_and_a_pose_sets_it(self, arm):
        start = arm.tool_pose
        arm.send_pose_goal([0.33, 0.02, 0.57], frame="base").wait()
        assert arm.tool_pose.translation == pytest.approx([0.33, 0.02, 0.57], abs=0.005)
        assert arm.tool_pose.distance_to(start)[1] < 0.03
        arm.send_pose_goal(start.translation, [0.95, -0.3122, 0, 0]).wait()
        assert arm.tool_pose.distance_to(start) == pytest.approx((0, 0.15), abs=0.03)

    def test_a_twist_and_a_trajectory_are_goals(self, arm):
        start = arm.tool_pose
        arm.send_twist([0, 0, 0.05], frame="tool", duration=0.4).wait()
        assert -0.025 < start.error_to(arm.tool_pose)[2] < -0.005
        arm.send_trajectory([0.3, 0.6], [0.03, 0.06], ["fr3_joint1"]).wait()
        assert arm.position["fr3_joint1"] == pytest.approx(0.06, abs=0.01)

    def test_an_action_is_a_goal(self, arm):
        arm.send_action(np.eye(7)[0] * 0.2).wait()
        assert arm.position["fr3_joint1"] == pytest.approx(0.1, abs=0.01)

    def test_a_refused_input_raises_and_changes_nothing(self, arm):
        goal = start_a_long_move(arm)
        for send, cause in (
            (lambda: arm.send_joint_goal(fr3_joint9=0), "Did you mean"),
            (lambda: arm.send_joint_goal(fr3_joint4=0), "outside the limits"),
            (lambda: arm.send_joint_goal([0, 1]), "2 values, where 7"),
            (lambda: arm.send_pose_goal([0.4, 0, 0.05]), "outside the workspace"),
            (lambda: arm.send_pose_goal([0.4, 0, math.nan]), "finite"),
            (lambda: arm.send_pose_goal([0.4, 0, 0.4], frame="moon"), "fixed to the base"),
            (lambda: arm.send_action([1]), "1 values, where 7"),
            (lambda: arm.send_twist([0, 0, 0], frame="moon"), "fixed to the base"),
            (lambda: arm.send_trajectory([1], [2.0], ["fr3_joint7"]), r"at 0\.\d\d s .* velocity of fr3_joint7"),
            (lambda: arm.set_mode("sloww"), "Did you mean 'slow'"),
            (lambda: arm.set_gains("arm", kp=-1), "at least 0"),
            (lambda: arm.set_gains("arm", kpp=1), "Did you mean"),
            (lambda: arm.set_gains("arm", kpp={"fr3_joint1": 1}), "no param 'kpp'"),
            (lambda: arm.advance(None), "number of seconds"),
            (lambda: arm["left"], "unknown group"),
        ):
            with pytest.raises(InputError, match=cause):
                send()
        assert goal.status == "active"

    def test_a_goal_is_replaced_or_cancelled(self, arm):
        first = start_a_long_move(arm)
        with pytest.raises(TimeoutError):
            first.wait(timeout=0.05)
        second = arm.send_joint_goal(fr3_joint1=2.4)
        with pytest.raises(GoalFailed, match="replaced"):
            first.wait()
        second.cancel()
        assert (first.status, second.status) == ("replaced", "cancelled")
        arm.run_until(lambda: is_at_rest(arm), timeout=60)
        assert arm.position["fr3_joint1"] < 2

    def test_a_goal_that_is_cancelled_at_once_still_ends_the_one_before(self, arm):
        first = start_a_long_move(arm)
        arm.send_joint_goal(fr3_joint1=2.4).cancel()
        arm.run_until(lambda: is_at_rest(arm), timeout=60)
        assert (first.status, arm.position["fr3_joint1"] < 2) == ("replaced", True)

    def test_a_goal_at_the_end_of_a_joints_range_is_blocked_with_its_reason(self, arm):
        """The FR3's speed envelope allows no motion in the last 30 mrad."""
        goal = arm.send_joint_goal(fr3_joint4=-0.1518)
        with pytest.raises(GoalFailed, match=r"fr3_joint4 stopped 0\.0\d+ rad from its goal"):
            goal.wait()
        assert (goal.status, goal.cause, arm.fault) == ("blocked", "limit", None)

    def test_a_stop_latches_until_recovery_and_nothing_resumes(self, arm):
        goal = start_a_long_move(arm)
        arm.stop()
        assert (arm.fault, goal.status) == ("stopped on request", "faulted")
        with pytest.raises(InputError, match="stopped on request"):
            arm.home()
        arm.run_until(lambda: is_at_rest(arm), timeout=60)
        arm.recover()
        stopped_at = arm.position["fr3_joint1"]
        arm.advance(0.5)
        assert (arm.fault, arm.position["fr3_joint1"]) == (None, pytest.approx(stopped_at, abs=0.005))

    def test_a_move_goes_on_in_another_mode_whose_gains_are_its_own(self, arm):
        arm.set_mode("slow")
        goal = arm.send_joint_goal(fr3_joint1=0.3)
        arm.set_mode("soft")
        assert arm.mode == "soft"
        arm.set_gains("arm", kd=[25, 25, 25, 25, 10, 10, 5])
        arm.set_gains("soft.arm", kd={"fr3_joint7": 4})
        assert list(arm._link.gain("soft.arm", "kd")) == [25, 25, 25, 25, 10, 10, 4]
        goal.wait()
        with pytest.raises(InputError, match=r"gains\.soft\.arm\.kd"):
            arm.set_gains("arm", kd=[1, 2])

    def test_a_chunk_is_played_on_the_arms_clock(self, arm):
        arm.advance(0.1)
        start = arm.time - 0.05
        goal = arm.send_actions(np.outer(np.arange(120) / 300, np.eye(7)[0]), start)  # 0.05 rad/s, for 4 s
        arm.run_until(lambda: arm.position["fr3_joint1"] > 0.06, timeout=60)
        seen = arm.observe()
        assert seen.position["fr3_joint1"] == pytest.approx(min(0.05 * (seen.time - start), 0.198), abs=0.005)
        goal.wait()
        with pytest.raises(InputError, match="all rows of the chunk are past"):
            arm.send_actions(np.zeros((3, 7)), start)

    def test_an_environment_steps_is_truncated_by_a_stop_and_goes_home(self, arm):
        pytest.importorskip("gymnasium")
        from superdex_ros.env import ArmEnv

        env = ArmEnv(arm, cameras=[])
        env.reset()
        start = arm.time
        for _ in range(20):
            observation, *_, truncated, info = env.step(0.1 * np.eye(7)[0])
        assert (truncated, info, arm.time - start > 0.6) == (False, {}, True)
        assert observation["joint_position"] == pytest.approx(0.05 * np.eye(7)[0], abs=0.01)
        arm.stop()
        assert env.step(np.zeros(7))[3:] == (True, {"fault": "stopped on request"})
        observation, _ = env.reset(options={"recover": True})
        assert observation["joint_position"] == pytest.approx(np.zeros(7), abs=0.01)
