"""Our action server beside the real trajectory controller's, and a stream through a real controller manager.

Run with -s to see the figures.
"""

import time

import numpy as np
import pytest
from managed_arm import ManagedArm
from streams import Run, circle, stream
from test_launch_files import launch
from trajectory_msgs.msg import JointTrajectoryPoint

from superdex_ros import Rig, connect
from superdex_ros.errors import InputError
from superdex_ros.nodes.common.messages import duration, stamp

SUCCEEDED, CANCELED, ABORTED = 4, 5, 6
OURS, THEIRS = "controller/follow_joint_trajectory", "superdex_arm/follow_joint_trajectory"


class Client:
    def __init__(self, bench, name, robot):
        from control_msgs.action import FollowJointTrajectory
        from rclpy.action import ActionClient

        self.bench, self.robot, self.action, self.feedback = bench, robot, FollowJointTrajectory, []
        self.client = ActionClient(bench.probe, FollowJointTrajectory, name)
        bench.stack.callback(self.client.destroy)  # or it would keep the probe alive into later tests
        bench.wait(self.client.server_is_ready)

    def goal(self, turn, seconds):
        """The first joint turns to there. The joints are in the opposite order to the robot's."""
        goal, positions = self.action.Goal(), [turn, *self.robot.home[1:]]
        goal.trajectory.joint_names = self.robot.joint_names[::-1]
        point = JointTrajectoryPoint(positions=positions[::-1], velocities=[0.0] * len(positions))
        point.time_from_start = duration(seconds)
        goal.trajectory.points = [point]
        return goal

    def send(self, goal):
        return self.answer(self.client.send_goal_async(goal, lambda message: self.feedback.append(message.feedback)))

    def outcome(self, handle):
        if not handle.accepted:
            return "rejected"
        self.last = self.answer(handle.get_result_async())
        return self.last.status, self.last.result.error_code

    def answer(self, future):
        self.bench.wait(future.done)
        return future.result()


def outcomes(client):
    from control_msgs.msg import JointTolerance

    first, found = client.robot.joint_names[0], {}
    began = time.monotonic()
    found["good"] = client.outcome(client.send(client.goal(0.4, 1.5)))
    assert 1.5 <= time.monotonic() - began <= 1.1 * 1.5 + 0.5  # what MoveIt allows
    halfway = client.feedback[len(client.feedback) // 2]
    column = list(halfway.joint_names).index(first)
    assert 0.1 < halfway.desired.positions[column] < 0.3
    assert halfway.desired.positions[column] - halfway.actual.positions[column] == pytest.approx(
        halfway.error.positions[column], abs=1e-6
    )

    late, future = client.goal(0.0, 1), client.goal(0.3, 1)
    late.trajectory.header.stamp, future.trajectory.header.stamp = (
        stamp(time.time_ns() + ns) for ns in (-5 * 10**9, 10**9)
    )
    began = time.monotonic()
    found["late"], found["future"] = (client.outcome(client.send(goal)) for goal in (late, future))
    assert time.monotonic() - began > 1.9

    handle = client.send(client.goal(-1.0, 5))
    client.bench.idle(1)
    assert len(client.answer(handle.cancel_goal_async()).goals_canceling) == 1
    found["cancelled"] = client.outcome(handle)

    handle = client.send(client.goal(-1.0, 5))
    client.bench.idle(1)
    newer = client.send(client.goal(0.0, 2))
    found["pre-empted"], found["pre-empting"] = client.outcome(handle), client.outcome(newer)

    wrong, partial, moving = (client.goal(0.0, 1) for _ in range(3))
    wrong.trajectory.joint_names = ["other", *wrong.trajectory.joint_names[1:]]
    partial.trajectory.joint_names, partial.trajectory.points = [first], [JointTrajectoryPoint(positions=[0.0])]
    moving.trajectory.points[0].velocities[0] = 0.1
    for name, goal in {"wrong joints": wrong, "some joints": partial, "ends moving": moving}.items():
        found[name] = client.outcome(client.send(goal))

    strict, exact = client.goal(0.5, 2), client.goal(0.2, 2)
    strict.path_tolerance = [JointTolerance(name=first, position=1e-5)]
    exact.goal_tolerance, exact.goal_time_tolerance = [JointTolerance(name=first, position=1e-12)], duration(0.1)
    found["path tolerance"], found["goal tolerance"] = (client.outcome(client.send(goal)) for goal in (strict, exact))
    return found


def test_one_client_gets_the_same_outcomes_from_us_and_from_the_trajectory_controller(bench):
    arm = ManagedArm(bench, "gen3")
    arm.launch()
    ours = outcomes(Client(bench, OURS, arm.robot))
    arm.move(arm.robot.home)
    assert bench.transition("controller", "deactivate")
    theirs = outcomes(Client(bench, THEIRS, arm.robot))
    print(f"\nours:   {ours}\ntheirs: {theirs}")
    assert ours == theirs
    assert [ours[name] for name in ("good", "cancelled", "pre-empted", "path tolerance", "late")] == [
        (SUCCEEDED, 0),
        (CANCELED, 0),
        (ABORTED, -1),
        (ABORTED, -4),
        "rejected",
    ]


def test_the_server_says_why_a_goal_must_not_start_and_answers_through_a_new_configure(bench):
    launch(bench, "sim.launch.py", robot="fr3_osc", aggregator="false")
    bench.wait_until_running()
    with Rig("fr3") as rig:
        client = Client(bench, OURS, rig.loop.robot)
    for _ in range(2):
        assert client.outcome(client.send(client.goal(2.0, 0.5))) == (ABORTED, -1)
        assert "fr3_joint1" in client.last.result.error_string
        assert client.outcome(client.send(client.goal(0.2, 1))) == (SUCCEEDED, 0)
        handle = client.send(client.goal(-0.5, 5))
        result = handle.get_result_async()
        bench.idle(0.5)
        assert bench.transition("controller", "deactivate")
        assert client.answer(result).status == ABORTED
        assert client.outcome(client.send(client.goal(0.0, 1))) == "rejected"
        for transition in ("cleanup", "configure"):
            assert bench.transition("controller", transition)
        bench.activate()


def test_a_stream_through_a_controller_manager_lags_at_most_20_ms_more_than_in_process(bench):
    path, times = circle(0.1), np.arange(8 * 30) / 30
    with Rig("fr3") as rig:
        in_process = stream(rig, path, times).lag
    ManagedArm(bench).launch()
    with connect(timeout=60) as arm:
        start, seen, began = arm.tool_pose, [], time.time()  # the manager stamps its states with this clock
        for seconds, offset in zip(times, path(times), strict=True):
            time.sleep(max(began + seconds - time.time(), 0))
            arm.send_pose_goal(start.translation + offset, start.rotation)
            seen.append(arm.observe())
        arm.run_until(lambda: seen.append(arm.observe()) or time.time() > began + times[-1] + 0.7)
    rows = [[one.time - began, *(one.tool_pose.translation - start.translation)] for one in seen]
    run = Run(np.array(rows)[:, 0], np.array(rows)[:, 1:], np.zeros(0), path, times[-1])
    print(
        f"\nlag {run.lag * 1e3:.0f} ms, and {in_process * 1e3:.0f} in process; overshoot {run.overshoot * 1e3:.1f} mm"
    )
    assert run.lag <= in_process + 0.02


def test_a_second_script_is_refused_while_the_first_streams(bench):
    launch(bench, "sim.launch.py", robot="ur5e_position", aggregator="false")
    with connect(timeout=60) as arm, connect(timeout=60) as other:
        for step in range(10):
            arm.send_joint_goal(elbow_joint=1.5708 + 0.002 * step)
            arm.advance(0.03)
        with pytest.raises(InputError, match=r"'pytest-\w{4}' is streaming to the group 'arm'"):
            other.home()
        arm.advance(0.3)
        other.home().wait()
