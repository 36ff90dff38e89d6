"""A hiccup is not a fault, and a long or a frequent one is."""

import numpy as np
import pytest
from support import FR3, MS, Stepper, at_rest, make_loop

from superdex_ros.loop import JointGoal, State
from superdex_ros.runtime.runtime import Runtime, lateness_ns

STALLS = {"ours": {"kind": "stalled_controller"}, "the state's": {"kind": "state_loss", "size": 1}}


@pytest.mark.parametrize("seconds", [0.02, 0.06, 0.12, 0.2])
@pytest.mark.parametrize("stall", STALLS)
@pytest.mark.parametrize("profile", ["fr3", "fr3_osc", "ur5e", "ur5e_position", "gen3"])
def test_a_stall_is_ridden_through_with_the_goal_kept(superdex_rig, profile, stall, seconds):
    arm = superdex_rig(profile)
    goal = arm.plant.position + 0.5
    arm.send_joint_goal(dict(zip(arm.joint_names, goal, strict=True)))
    arm.inject(**STALLS[stall], start=0.5, duration=seconds)
    arm.run_until(arm.at_goal)
    assert arm.plant.position == pytest.approx(goal, abs=0.006)
    assert arm.loop.stalls.count == (seconds > 0.05)
    assert np.nanmax(abs(arm.trace.velocity)) < 1.15  # it does not rush to catch up with a reference that went on


@pytest.mark.parametrize("seconds", [0.03, 0.15])
def test_the_loop_takes_over_from_a_stop_plan_without_a_jump(superdex_rig, seconds):
    arm = superdex_rig("gen3")
    arm.send_joint_goal(joint_1=2)
    arm.inject("stalled_controller", start=0.6, duration=seconds)
    targets = []
    for _ in range(500):
        arm.advance(0.002)
        targets.append(arm.plant.data.ctrl[0])
    speeds = np.diff(targets) / 0.002
    assert speeds[295] > 0.5
    assert speeds.min() > -1e-9
    assert abs(np.diff(speeds)).max() < 0.1  # rad/s from one period to the next


@pytest.mark.parametrize("seconds", [0.04, 0.15])
@pytest.mark.parametrize("stall", STALLS)
def test_an_estimated_velocity_does_not_spike_after_a_stall(superdex_rig, stall, seconds):
    arm = superdex_rig("fr3", sensors={"speed": {"type": "VELOCITY_ESTIMATOR"}}, state={"velocity_from": "speed"})
    arm.send_joint_goal(fr3_joint1=1.5)
    arm.inject(**STALLS[stall], start=0.7, duration=seconds)
    arm.run_until(arm.at_goal)
    assert np.nanmax(abs(arm.trace.velocity)) < 2  # the arm moves at 1 rad/s


@pytest.mark.parametrize(("stall", "kind"), [("ours", "gap"), ("the state's", "stale")])
@pytest.mark.parametrize(("seconds", "count"), [(0.22, 1), (0.1, 6)])
def test_a_long_stall_or_frequent_ones_latch(superdex_rig, stall, kind, seconds, count):
    arm = superdex_rig("fr3")
    arm.send_joint_goal(fr3_joint1=2.5)
    for index in range(count):
        arm.inject(**STALLS[stall], start=0.3 + 0.4 * index, duration=seconds)
    arm.run_until_fault()
    assert (arm.loop.fault.kind, arm.loop.stalls.count) == (kind, count - 1)
    arm.advance(1, allow_fault=True)
    assert arm.at_rest()


def test_a_state_that_is_late_by_its_stamp_is_stale_however_often_it_comes():
    runtime, wall_ns = Runtime(make_loop()), 2 * 10**18
    runtime.loop.activate(0)
    values = at_rest(runtime.loop.robot.home)
    for now_ns in range(0, 2000 * MS, 2 * MS):
        stamp_ns = wall_ns + now_ns - now_ns // 10  # the delay creeps up
        runtime.receive_state(now_ns, stamp_ns, tuple(FR3), values, lateness_ns(stamp_ns, wall_ns + now_ns))
        runtime.control_step(now_ns)
    assert (runtime.latest.now_ns, runtime.loop.fault.kind) == (500 * MS, "stale")


@pytest.mark.parametrize("profile", ["gen3", "iiwa14"])
def test_a_stall_within_one_period_goes_on_from_the_last_command(profile):
    stepper = Stepper(profile)
    loop = stepper.loop
    stepper.send(JointGoal((loop.robot.joint_names[0],), (1.0,)))
    last = stepper.follow(loop.robot.periods_in(0.5))[-1]
    # That step was late, so the next is early. Between them, a goal step finds the state stale.
    loop.update_goal(last.now_ns + stepper.period // 4, stepper.state._replace(received_ns=last.now_ns - 100 * MS))
    stepper.now = last.now_ns + stepper.period // 2
    command = stepper.step().command
    assert loop.stalls.count == 1
    speed = last.command.velocity[0]
    assert speed > 0.3
    assert command.position[0] - last.command.position[0] == pytest.approx(speed * loop.robot.dt, rel=0.05)


@pytest.mark.parametrize(("repeated_ms", "fault"), [(10, None), (40, None), (60, "state")])
def test_a_state_is_frozen_only_for_as_long_as_messages_repeat_it(repeated_ms, fault):
    loop = make_loop()
    loop.activate(0)
    for now_ms in range(0, 150, 2):
        state = State.of(loop.robot.home, np.full(7, 0.1), min(now_ms, repeated_ms) * MS)
        loop.step(now_ms * MS, state)
    assert (loop.fault and loop.fault.kind) == fault


def test_a_stall_inside_the_step_withholds_its_command():
    runtime = Runtime(make_loop())
    runtime.loop.activate(0)
    runtime.receive_state(0, 1, tuple(FR3), at_rest(runtime.loop.robot.home))
    assert runtime.confirm(1 * MS, runtime.control_step(0))[0] is not None
    assert runtime.confirm(1000 * MS, runtime.control_step(2 * MS)) == [None]
    runtime.control_step(1001 * MS)
    assert runtime.loop.fault.kind == "gap"


def test_a_restart_waits_until_the_arm_has_come_to_rest():
    stepper = Stepper()
    stepper.velocity[0] = 1.0
    stepper.step()
    stepper.loop.stop(stepper.now)
    stepper.loop.activate(stepper.now)
    assert 200 * MS < next(record for record in iter(stepper.step, None) if record.command).now_ns < 300 * MS
