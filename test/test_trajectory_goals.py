"""The goals of the FollowJointTrajectory action, and the checking of trajectories between control steps. No ROS."""

import numpy as np
import pytest
from support import FR3, at_rest, make_loop

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.loop import JointGoal, Trajectory
from superdex_ros.runtime import intake
from superdex_ros.runtime.free_running import FreeRunning
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.trajectory_goal import JointTolerance, TrajectoryGoal

HOME = (0, -0.7854, 0, -2.3562, 0, 1.5708, 0.7854)


def turn(to=0.3, seconds=1.0, **changes):
    return Trajectory(**{"names": tuple(FR3), "times": (seconds,), "positions": ((to, *HOME[1:]),)} | changes)


def start(arm, trajectory, *tolerances):
    goal = TrajectoryGoal(arm.session.pace, trajectory, *tolerances)
    arm.loop.journal.status_observers.append(goal.note_status)
    goal.start(lambda _: None)
    return goal


def finish(arm, goal):
    arm.run_until(lambda: goal.update() or goal.outcome, allow_fault=True)
    return goal.outcome


@pytest.fixture
def arm():
    with Rig("fr3") as arm:
        yield arm


@pytest.mark.parametrize("profile", ["fr3", "fr3_osc"])
def test_a_good_goal_succeeds_within_the_time_that_moveit_allows(profile):
    with Rig(profile) as arm:
        goal = start(arm, turn())
        arm.run_until(lambda: goal.update() or arm.time >= 0.502)
        assert (goal.feedback.time, *goal.feedback.desired[:, 0]) == pytest.approx((0.5, 0.15, 0.45), abs=0.003)
        assert goal.feedback.actual[0] == pytest.approx(arm.plant.position, abs=0.002)
        assert finish(arm, goal) == ("succeeded", 0, "")
        assert 1 <= arm.time <= 1.1 + 0.5


def test_what_the_trajectory_controller_rejects_is_rejected(arm):
    for trajectory, tolerances, cause in (
        (turn(names=("other", *FR3[1:])), [], "unknown joint"),
        (turn(names=(FR3[0],), positions=((0.1,),)), [], "leaves out fr3_joint2"),
        (turn(start=-5.0), [], "ended 4 s ago"),
        (turn(velocities=((0.1,) * 7,)), [], "end at rest"),
        (turn(), [JointTolerance("other", 0.1)], "a tolerance is for an unknown joint"),
        (turn(), [JointTolerance(FR3[0], -2)], "-1 for none"),
    ):
        with pytest.raises(InputError, match=cause):
            start(arm, trajectory, tolerances)
    arm.stop()
    with pytest.raises(InputError, match="stopped on request"):
        start(arm, turn())


def test_a_goal_is_cancelled_or_pre_empted_but_not_by_one_that_is_refused(arm):
    first = start(arm, turn(1, 4))
    arm.run_until(lambda: first.update() or arm.time > 1)
    refused = start(arm, turn(2.5, 1))
    assert (*refused.outcome[:2], "velocity of fr3_joint1" in refused.outcome.message) == ("aborted", -1, True)
    arm.run_until(lambda: first.update() or arm.time > 1.1)
    assert first.outcome is None
    second = start(arm, turn(-1, 4))
    assert finish(arm, first) == ("aborted", -1, "a newer goal took its place")
    arm.run_until(lambda: second.update() or arm.time > 2)
    second.cancel()
    arm.advance(0.5)
    assert (second.outcome, arm.at_rest()) == (("canceled", 0, ""), True)


def test_a_path_tolerance_aborts_the_goal_and_stops_the_arm(arm):
    goal = start(arm, turn(1, 4), [JointTolerance(FR3[0], 0.01), JointTolerance(FR3[1], -1)])
    arm.inject("push", link="fr3_link7", force=[0, 50, 0], start=1, duration=0.3)
    state, code, message = finish(arm, goal)
    assert (state, code, message.startswith("at 1."), "position of fr3_joint1" in message) == (
        "aborted",
        -4,
        True,
        True,
    )
    arm.advance(1.5)
    assert (arm.at_rest(), arm.position[FR3[0]] < 0.3) == (True, True)


@pytest.mark.parametrize(("goal_time", "end"), [(0.3, 1.3), (0, 3)])
def test_a_goal_tolerance_that_is_not_met_in_time_aborts_the_goal(arm, goal_time, end):
    arm.inject("payload", size=2)
    goal = start(arm, turn(), [], [JointTolerance(FR3[3], 0.002)], goal_time)
    assert finish(arm, goal)[:2] == ("aborted", -5)
    assert arm.time == pytest.approx(end, abs=0.02)


def test_a_fault_aborts_the_goal(arm):
    goal = start(arm, turn())
    arm.advance(0.3)
    arm.stop()
    assert finish(arm, goal) == ("aborted", -4, "stopped on request")


class RealTime:
    """A free-running pace on a clock that the test turns. Each step does as little of a check as it can."""

    def __init__(self, monkeypatch):
        monkeypatch.setattr(intake, "_WORK_SHARE", 0)
        self.now, self.records, self.runtime = 10**9, [], Runtime(make_loop())
        self.pace, self.loop = FreeRunning(self.runtime, lambda _: None, lambda: self.now), self.runtime.loop
        self.loop.activate(self.now)
        self.step(2)

    def offer(self, sent):
        self.pace.offer(sent, "", "", self.records.append)

    def step(self, count):
        for _ in range(count):
            self.now += 2_000_000
            self.runtime.receive_state(self.now, self.now, tuple(FR3), at_rest(self.loop.motions.reference.position))
            self.pace.on_goal_timer()
            self.pace.on_control_timer()


def test_in_real_time_a_trajectory_is_checked_between_control_steps_and_keeps_its_stamp(monkeypatch):
    running = RealTime(monkeypatch)
    running.offer(turn(start=1.0))
    running.step(10)
    assert (running.records, running.loop.control_steps) == ([], 12)
    running.step(90)
    (record,) = running.records
    assert record.sent.start == pytest.approx(1 - (record.now_ns - 1_004_000_000) / 1e9)
    running.step(1000)
    assert running.loop.motions.reference.position[0] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        (lambda running: running.offer(JointGoal((FR3[0],), (0.0,))), "a newer goal came"),
        (lambda running: running.pace.cancel(None), "it was cancelled"),
        (lambda running: running.loop.stop(running.now) or running.loop.activate(running.now), "the loop stopped"),
    ],
)
def test_a_trajectory_does_not_start_after_what_came_while_it_was_being_checked(monkeypatch, meanwhile, cause):
    running = RealTime(monkeypatch)
    running.offer(turn())
    running.step(3)
    meanwhile(running)
    running.step(200)
    assert cause in running.records[-1].refusal
    assert running.loop.motions.reference.position == pytest.approx(np.array(HOME))


def test_trajectories_are_checked_in_order_and_only_a_few_may_wait(monkeypatch):
    running = RealTime(monkeypatch)
    for number in range(9):
        running.offer(turn(0.01 * number, 0.5))
    running.step(500)
    assert [record.cause for record in running.records] == ["flood", *[""] * 8]
    assert running.loop.motions.reference.position[0] == pytest.approx(0.07)
