"""A UR's and a Kinova's status and recovery, over their real message types.

Their drivers cannot run without an arm, so the test plays those topics and servers beside a real controller manager.
"""

import numpy as np
import pytest
from managed_arm import ManagedArm, require_packages
from rclpy.action import ActionServer
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from superdex_ros.nodes.common.messages import LATCHED, interface


def test_a_protective_stop(bench):
    require_packages("ur_dashboard_msgs")
    from ur_dashboard_msgs.action import SetMode
    from ur_dashboard_msgs.msg import SafetyMode

    playing = bench.entities.publisher(Bool, "io_and_status_controller/robot_program_running", LATCHED)
    safety = bench.entities.publisher(SafetyMode, "io_and_status_controller/safety_mode", LATCHED)
    goals, may_unlock = [], []

    def set_mode(handle):
        goals.append((handle.request.target_robot_mode, handle.request.stop_program, handle.request.play_program))
        if not may_unlock:
            handle.abort()
            return SetMode.Result(success=False, message="Transition to target mode failed.")
        safety.publish(SafetyMode(mode=SafetyMode.NORMAL))
        playing.publish(Bool(data=handle.request.play_program))
        handle.succeed()
        return SetMode.Result(success=True)

    server = ActionServer(bench.probe, SetMode, "ur_robot_state_helper/set_mode", set_mode)
    bench.stack.callback(server.destroy)
    arm = ManagedArm(bench, "ur5e_position")
    status, log = bench.finish(arm.start_launch())
    assert (status, "program is not playing. Press Play" in log) == (1, True)
    playing.publish(Bool(data=True))
    arm.launch()

    arm.send(arm.robot.home + np.eye(6)[0])
    bench.wait(lambda: arm.position[0] > 0.2)
    safety.publish(SafetyMode(mode=SafetyMode.PROTECTIVE_STOP))
    bench.wait(lambda: "the UR is in a protective stop" in arm.fault)
    bench.idle(1)
    assert (goals, arm.position[0] < 0.5) == ([], True)
    status, output = arm.command("recover")
    assert (status, "unlock the arm: Transition to target mode failed" in output) == (1, True)
    may_unlock.append(True)
    assert arm.command("recover")[0] == 0
    assert goals[1:] == [(7, True, False), (7, False, True)]
    bench.wait_until_running()
    assert arm.furthest(0.5) < 0.001


def play_a_kinova(bench, on_reset=lambda: None):
    """Gives the fault flag, which a reset takes down."""
    require_packages("example_interfaces")
    flag = interface("example_interfaces/msg/Bool")()
    publisher = bench.entities.publisher(type(flag), "fault_controller/internal_fault", 1)
    bench.entities.every(0.01, lambda: publisher.publish(flag))

    def reset(_):
        flag.data = False
        on_reset()
        return ""

    bench.entities.serve(interface("example_interfaces/srv/Trigger"), "fault_controller/reset_fault", reset)
    return flag


def test_with_no_node_a_kinovas_fault_is_still_cleared_with_the_arms_controller_inactive(bench):
    flag, arm = play_a_kinova(bench), ManagedArm(bench, "gen3")
    arm.spawn()
    flag.data = True
    status, output = arm.command("recover")
    steps = "done: deactivate superdex_arm; done: clear the Kinova's fault; done: activate superdex_arm"
    assert (status, steps in output) == (0, True), output


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_kinova_fault(bench, is_interrupted):
    stop = bench.entities.client(Trigger, "controller/stop")
    flag = play_a_kinova(bench, lambda: is_interrupted and stop.call_async(Trigger.Request()))
    arm = ManagedArm(bench, "gen3")
    arm.launch()
    flag.data = True
    bench.wait(lambda: "the Kinova arm is in a fault" in arm.fault)
    status, output = arm.command("recover")
    if is_interrupted:
        bench.idle(1.5)
        assert (status, "stopped on request" in output, bool(arm.fault)) == (1, True, True)
    else:
        assert (status, "done: deactivate superdex_arm; done: clear the Kinova's fault" in output) == (0, True)
        bench.wait_until_running()
        arm.move(arm.robot.home + 0.1)
