"""A real controller manager and its real controllers, with MuJoCo behind them. Run with -s to see the figures."""

import os
import signal
import time

import numpy as np
import pytest
from managed_arm import ManagedArm
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from swings import swings


@pytest.mark.parametrize("profile", ["fr3", "ur5e", "ur5e_position", "gen3"])
def test_check_activation_and_a_move(bench, profile):
    arm = ManagedArm(bench, profile)
    arm.launch(description_topic="robot_description")
    name = arm.robot.joint_names[2]  # the Gen3's crosses pi
    bench.goal(**{name: arm.robot.home[2] + 0.4})
    bench.wait(lambda: abs(np.angle(np.exp(1j * (arm.positions[name] - arm.robot.home[2] - 0.4)))) < 0.01)
    assert bench.transition("controller", "deactivate")
    status, output = arm.check("--live")
    print(output)
    assert status == 0


@pytest.mark.parametrize("where", ["argument", "config"])
def test_a_dry_run_leaves_the_driver_inactive_and_the_arm_still(bench, where):
    arm = ManagedArm(bench)
    arm.launch(
        **{"dry_run": "true"} if where == "argument" else {"robot": bench.config({"extends": "fr3"}, dry_run=True)}
    )
    commands = bench.listen(JointState, "controller/command")
    bench.goal(fr3_joint1=0.5)
    assert arm.furthest(1) < 1e-4
    assert commands[-1].effort[0] > 10
    assert "FAIL  superdex_arm state: inactive" in arm.check("--live")[1]


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({"cmd_timeout": 0.1, "interpolation_method": "none"}, "FAIL  superdex_arm stop plan"),
        ({"joints": [f"fr3_joint{number}" for number in range(1, 7)]}, "FAIL  superdex_arm joints"),
    ],
)
def test_a_controller_that_differs_is_refused_while_active_and_replaced_once_inactive(bench, changes, failure):
    arm = ManagedArm(bench)
    arm.spawn(**changes)
    status, output = arm.check("--live")
    assert (status, failure in output) == (1, True)
    node = bench.node_process("controller", config="fr3", autoconfigure=True)
    bench.wait(lambda: failure[6:] in bench.message_of("controller: checks"))
    assert not bench.transition("controller", "activate")
    node.terminate()
    status, log = bench.finish(arm.start_launch())
    assert (status, "superdex_arm is active, and is not as in the config" in log) == (1, True)
    arm.deactivate_driver()
    arm.launch()


def test_a_relaunch_is_clean(bench):
    arm = ManagedArm(bench)
    for dry_run in ("false", "false", "true"):
        arm.launch(dry_run=dry_run)
        log = arm.end_launch()
        assert "ERROR" not in log
    assert "superdex_arm was active already" in log


def test_a_controller_that_cannot_be_activated_ends_the_launch(bench):
    arm = ManagedArm(bench, "gen3")  # it has none of an FR3's joints
    status, log = bench.finish(arm.start_launch(robot="fr3"))
    assert (status, "could not activate superdex_arm" in log, "[controller-" in log) == (1, True, False)


def test_another_controller_on_our_joints_is_named(bench):
    arm = ManagedArm(bench)
    arm.spawn("theirs")
    status, log = bench.finish(arm.start_launch())
    assert (status, "switch_controllers --deactivate theirs" in log) == (1, True)


def test_a_manager_that_sees_none_of_our_files(bench, ros_home):
    """As in a container: our home, where launch keeps its files, is hidden from it."""
    ros_home.mkdir(exist_ok=True)
    hide = ("unshare", "--mount", "--map-root-user", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(ros_home))
    arm = ManagedArm(bench, manager_prefix=hide)
    arm.launch()
    arm.move(arm.robot.home + 0.1)


def test_twenty_kills_at_full_speed(bench):
    moves, arm, travels = swings("fr3", 20), ManagedArm(bench), []
    for swing in moves:
        pid = arm.launch()
        arm.start_swing(swing)
        os.kill(pid, signal.SIGKILL)
        travels.append(1e3 * arm.furthest(0.5))
        assert arm.furthest(0.3) < 0.001
        arm.end_launch()
    print(f"\nflange travel after SIGKILL: median {np.median(travels):.1f} mm, of {np.round(travels, 1).tolist()}")
    assert min(travels) > 5
    assert max(travels) < 20


@pytest.mark.parametrize("profile", ["fr3", "ur5e", "gen3", "ur5e_position"])
def test_a_stop_a_stall_and_a_shutdown_at_full_speed(bench, profile):
    moves, arm, travels = swings(profile, 4), ManagedArm(bench, profile), {}
    pid = arm.launch()
    arm.start_swing(moves[0])
    os.kill(pid, signal.SIGSTOP)
    bench.idle(0.12)
    os.kill(pid, signal.SIGCONT)
    bench.wait(lambda: abs(arm.way_from(moves[0].goal)).max() < 0.02 or arm.fault)
    assert not arm.fault

    arm.start_swing(moves[1])
    os.kill(pid, signal.SIGSTOP)
    travels["SIGSTOP"] = arm.furthest(1)
    os.kill(pid, signal.SIGCONT)
    assert arm.furthest(1) < 0.001
    assert "between two control steps" in arm.fault
    assert bench.call("controller/reset_fault").success
    bench.wait_until_running()
    assert arm.furthest(1) < 0.001

    stop = bench.entities.client(Trigger, "controller/stop")
    arm.start_swing(moves[2])
    stop.call_async(Trigger.Request())
    travels["~/stop"] = arm.furthest(1)
    assert bench.call("controller/reset_fault").success
    bench.wait_until_running()

    arm.start_swing(moves[3])
    os.kill(pid, signal.SIGTERM)
    travels["SIGTERM"] = arm.furthest(1)
    print(f"\n{profile}:", ", ".join(f"{travel * 1e3:.1f} mm after {cause}" for cause, travel in travels.items()))
    assert max(travels.values()) < {"fr3": 0.02, "ur5e": 0.025}.get(profile, 0.05)


def test_where_the_loop_owns_gravity_the_arm_does_not_sag_after_a_kill(bench):
    gravity = {"gravity": {"type": "GRAVITY_COMPENSATION", "add": True}}
    arm = ManagedArm(bench, bench.config({"extends": "fr3"}, gravity="loop", controllers=gravity))
    pid = arm.launch()
    arm.move(arm.robot.home + 0.2, 0.03)
    bench.idle(1)
    os.kill(pid, signal.SIGKILL)
    sag = arm.furthest(2)
    print(f"\nsag after SIGKILL: {sag * 1e3:.2f} mm")
    assert sag < 0.002


def test_a_gain_slider_at_100_hz(bench):
    arm = ManagedArm(bench)
    arm.launch()
    client = bench.entities.client(SetParameters, "controller/set_parameters")
    bench.wait(bench.entities.readiness(client))
    for step in range(500):
        parameter = Parameter("gains.arm.kp", value=[500.0 + step / 5] * 4 + [250.0, 150.0, 50.0])
        answer = client.call_async(SetParameters.Request(parameters=[parameter.to_parameter_msg()]))
        time.sleep(0.01)
    bench.wait(answer.done)
    print("\n", {pair.key: pair.value for pair in bench.statuses["controller: timing"].values})
    assert answer.result().results[0].successful
    assert not arm.fault


def test_a_driver_that_is_deactivated_under_us_is_a_fault_and_can_be_recovered(bench):
    arm = ManagedArm(bench)
    arm.launch()
    arm.deactivate_driver()
    bench.wait(lambda: "superdex_arm state: inactive" in arm.fault)
    assert arm.command("recover") == (0, "done: activate superdex_arm; resuming from the measured pose\n")
    bench.wait_until_running()
    arm.move(arm.robot.home + 0.1)
