"""The two nodes on their own timers. They share the test's process, except where one is killed or starved."""

import math
import signal
import sys
import threading
import time
from array import array
from contextlib import closing

import numpy as np
import pytest
import rclpy
from bench import FORWARD, PATIENCE_S, POSITION_ARM
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, Float64, Float64MultiArray, String
from std_srvs.srv import SetBool
from support import FR3, save_onnx
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.monitor.link import MonitorLink
from superdex_ros.monitor.model import MonitorModel
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import LATCHED, stamp
from superdex_ros.nodes.controller.node import ControllerNode
from superdex_ros.nodes.policy.node import PolicyNode
from superdex_ros.nodes.sim.node import SimNode
from superdex_ros.settings import load_settings
from superdex_ros.settings.sim_keys import DisturbanceSettings
from superdex_ros.trace import load_trace
from superdex_ros.trace.replay import replay_trace

COMMANDS = "superdex_arm/joint_trajectory"
# Under emulation, a gain check's thread slows the simulator, which here shares the controller's thread.
PATIENT = {"limits": {"stall_time": 60}, "state": {"timeout": 60}}


def start(bench, changes=None, **parameters):
    config = bench.config(**changes or {})
    sim = bench.node(SimNode, config=config, autostart=True)
    controller = bench.node(ControllerNode, config=config, autostart=True, **parameters)
    bench.wait_until_running()
    return sim, controller


def wait_for_fault(bench, controller, cause):
    bench.wait(lambda: "fault" in bench.message_of("controller: loop") and controller.runtime.loop.fault)
    assert cause in bench.message_of("controller: loop")


def resume(bench):
    bench.wait(lambda: bench.call("controller/reset_fault").success or bench.idle(0.3))
    bench.wait_until_running()


def test_two_timers_a_live_gain_change_and_a_replay(bench, tmp_path):
    jitter = {"sim": {"faults": [{"kind": "state_jitter", "size": 0.02}]}}
    config = bench.config(**jitter | PATIENT)
    bench.node_process("sim", config=config, autostart=True)  # in one emulated thread, it would starve the controller
    controller = bench.node(ControllerNode, config=config, autostart=True, trace=str(tmp_path / "run.mcap"))
    positions = bench.positions()
    bench.wait_until_running()
    loop, pace = controller.runtime.loop, controller.pace
    periods = sorted(timer.timer_period_ns for timer in controller.timers)
    assert (periods.count(250_000_000), periods.count(62_500_000)) == (1, 1)
    bench.goal(fr3_joint1=0.4)
    bench.wait(lambda: positions["fr3_joint1"] > 0.1)

    def set_kd(value):
        request = SetParameters.Request(parameters=[Parameter("gains.arm.kd", value=value).to_parameter_msg()])
        return bench.call("controller/set_parameters", SetParameters, request).results[0]

    assert "unstable" in set_kd(500).reason
    assert set_kd([29, 29, 29, 29, 9, 9, 4]).successful
    bench.wait(lambda: abs(positions["fr3_joint1"] - 0.4) < 0.01 and loop.goal_steps > 12)
    # Each tick either fired or was counted as missed, however busy the machine was.
    for ticks in (pace.goal_ticks, pace.control_ticks):
        due = (ticks.times_ns[-1] - ticks.times_ns[0]) / ticks.period_ns
        assert 0.95 * (len(ticks.times_ns) - 3) <= due <= 1.25 * (len(ticks.times_ns) + ticks.missed)
    bench.wait(lambda: "control period p99 (ms)" in {pair.key for pair in bench.statuses["controller: timing"].values})

    assert bench.transition("controller", "shutdown")
    trace = load_trace(tmp_path / "run.mcap")
    assert len(set(np.diff(trace.steps["time_ns"]))) > 10
    assert "set_params" in [event["kind"] for event in trace.events]
    assert replay_trace(trace).is_identical


def test_bad_goals_and_messages_kill_nothing_and_the_tool_pose_echoes(bench):
    sim, controller = start(bench)
    loop = controller.runtime.loop
    bench.goal(fr3_joint1=math.nan)
    bench.publish("controller/joint_goal", JointState(name=FR3, position=[0.0]))
    bench.publish("controller/pose_goal", PoseStamped(pose=Pose(orientation=Quaternion(w=0.0))))
    bench.publish("controller/action", Float64MultiArray(data=[1.0]))
    bench.wait(lambda: loop.inputs.arrivals == 4)
    assert loop.inputs.refusals == 4
    bench.publish("controller/action", Float64MultiArray(data=array("d", bytes(8 * 10_000))))
    bench.wait(lambda: "bytes, and the limit is 65536" in loop.inputs.last_refusal)
    assert bench.transition("controller", "deactivate")
    for state in (JointState(name=FR3, position=[0.0]), JointState(name=FR3[:1] * 2, position=[0.0, 0.0])):
        dropped = controller.runtime.state_log.dropped
        bench.wait(
            lambda state=state, dropped=dropped: (
                bench.publish("franka/joint_states", state)
                or bench.idle(0.1)
                or controller.runtime.state_log.dropped > dropped
            )
        )
    for point in (
        JointTrajectoryPoint(positions=[math.nan] * 7),
        JointTrajectoryPoint(positions=[0.0] * 7, effort=[1.0]),
    ):
        dropped = sim._dropped
        bench.publish(COMMANDS, JointTrajectory(joint_names=FR3, points=[point]))
        bench.wait(lambda dropped=dropped: sim._dropped > dropped)
    bench.wait(lambda: "/probe can also publish" in controller.why_not_ready())
    bench.probe.destroy_publisher(bench._made[COMMANDS])
    bench.activate()

    poses = bench.listen(PoseStamped, "controller/tool_pose")
    bench.wait(lambda: poses)
    start_pose = sim.sim.plant.position
    bench.publish("controller/pose_goal", poses[-1])
    bench.wait(lambda: loop.motions.goals.pose_leads)
    bench.idle(1)
    assert sim.sim.plant.position == pytest.approx(start_pose, abs=2e-3)


def test_faults_latch_until_they_are_reset(bench, ros_home):
    sim, controller = start(bench)
    assert bench.call("controller/stop").success
    wait_for_fault(bench, controller, "stopped on request")
    assert bench.transition("controller", "deactivate")
    assert not bench.transition("controller", "activate")
    assert bench.transition("controller", "cleanup")
    assert bench.transition("controller", "configure")
    assert not bench.transition("controller", "activate")
    assert "a fault is latched: stopped on request" in controller.last_failure
    loop = controller.runtime.loop
    assert bench.call("controller/reset_fault").success
    bench.activate()

    assert bench.call("sim/pause", SetBool, SetBool.Request(data=True)).success
    wait_for_fault(bench, controller, "ms old")
    assert not bench.call("controller/reset_fault").success
    bench.call("sim/pause", SetBool, SetBool.Request(data=False))
    resume(bench)

    bench.goal(fr3_joint1=1)
    bench.wait(lambda: sim.sim.plant.position[0] > 0.05)
    bench.call("sim/reset")
    wait_for_fault(bench, controller, "the simulation was reset")
    resume(bench)
    assert abs(loop.motions.goals.position[0]) < 0.001
    assert sim.sim.plant.position == pytest.approx(loop.robot.home, abs=0.001)

    rival = bench.probe.create_publisher(JointTrajectory, COMMANDS, 1)
    wait_for_fault(bench, controller, "/probe can also publish")
    bench.probe.destroy_publisher(rival)
    resume(bench)

    saved = bench.call("controller/save_trace").message
    assert len(load_trace(saved).steps)
    controller.runtime.flight_recorder.wait()
    assert len(list(ros_home.glob("superdex_ros/controller_fault_*.mcap"))) == 4


def test_a_dry_run_has_no_publisher(bench):
    sim, controller = start(bench, dry_run=True)
    commands = bench.listen(JointState, "controller/command")
    bench.goal(fr3_joint1=0.3)
    bench.wait(lambda: commands and commands[-1].effort[0] > 3)
    assert (bench.probe.count_publishers(COMMANDS), controller.runtime.loop.fault) == (0, None)
    assert abs(sim.sim.plant.position[0]) < 1e-6


def test_dry_run_also_holds_for_settings_that_are_given_directly(bench):
    overrides = [Parameter("dry_run", value=True)]
    node = ControllerNode(load_settings(bench.config()), context=bench.context, parameter_overrides=overrides)
    bench.stack.callback(node.close)
    node.trigger_configure()
    assert node.phase == "inactive"
    assert not any(publisher.topic_name.endswith(COMMANDS) for publisher in node.publishers)


def test_a_gain_is_checked_while_the_loop_goes_on(bench, monkeypatch):
    _, controller = start(bench, PATIENT)
    loop, may_finish, try_params = controller.runtime.loop, threading.Event(), OfflineChecks.try_params
    monkeypatch.setattr(OfflineChecks, "try_params", lambda *given: may_finish.wait(60) and try_params(*given))
    client = bench.entities.client(SetParameters, "controller/set_parameters")
    bench.wait(bench.entities.readiness(client))
    answers = []
    for value in (29.0, 28.0, 27.0):
        parameter = Parameter("gains.arm.kd", value=[value, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0])
        answers.append(client.call_async(SetParameters.Request(parameters=[parameter.to_parameter_msg()])))
    steps = loop.control_steps
    bench.wait(lambda: loop.control_steps > steps + 16 and answers[1].done())
    assert loop.assembly.gains()["arm"]["kd"][0] == 30
    may_finish.set()
    bench.wait(answers[2].done)
    assert [answer.result().results[0].successful for answer in answers] == [True, False, True]
    assert (loop.assembly.gains()["arm"]["kd"][0], loop.fault) == (27, None)


def test_a_save_that_fails_is_not_called_a_success(bench, ros_home):
    start(bench)
    (ros_home / "superdex_ros").write_text("a file, where the folder should be")
    response = bench.call("controller/save_trace")
    assert (response.success, "could not save" in response.message) == (False, True)
    bench.wait(lambda: "could not save" in bench.message_of("controller: trace"))


def test_a_urs_program_has_to_play(bench):
    _, controller = start(bench)
    playing = bench.entities.publisher(Bool, "io_and_status_controller/robot_program_running", LATCHED)
    wait_for_fault(bench, controller, "External Control program is not playing")
    assert "not playing" in bench.call("controller/reset_fault").message
    assert "could not stop the UR's program" in bench.call("controller/recover").message
    playing.publish(Bool(data=True))
    resume(bench)
    scaling = bench.entities.publisher(Float64, "speed_scaling_state_broadcaster/speed_scaling", 1)
    bench.wait(lambda: scaling.publish(Float64(data=0.0)) or bench.idle(0.1) or controller.runtime.loop.fault)
    wait_for_fault(bench, controller, "program is paused")


def test_trigger_state_steps_on_states_and_notices_their_absence(bench):
    sim, controller = start(bench, {"trigger": "state", "state": {"rate": 16}})
    bench.wait(lambda: 62_500_000 not in [one.timer_period_ns for one in controller.timers if not one.is_canceled()])
    bench.goal(fr3_joint1=0.2)
    bench.wait(lambda: sim.sim.plant.position[0] > 0.19)
    sim.pace.set_running(False)
    wait_for_fault(bench, controller, "ms old")


def test_a_clock_that_steps_back_changes_nothing(bench):
    """ROS time stands in for the wall clock, since a test cannot set the machine's."""
    clock = bench.entities.publisher(Clock, "/clock", 1)
    # The simulator's own clock comes on top of its states, so the one emulated thread is given less of both.
    lighter = {"state": PATIENT["state"] | {"rate": 16, "measures_torque": False}}
    _, controller = start(bench, PATIENT | lighter, use_sim_time=True)
    for seconds in (2 * 10**9, 2 * 10**9 - 10):
        steps = controller.runtime.loop.control_steps
        bench.wait(
            lambda seconds=seconds, steps=steps: (
                clock.publish(Clock(clock=stamp(seconds * 10**9)))
                or bench.idle(0.1)  # a flood of these would starve the timers on a busy machine
                or controller.runtime.loop.control_steps > steps + 8
            )
        )
    assert controller.runtime.loop.fault is None


def test_either_qos_connects_and_a_slow_merged_topic_is_refused(bench):
    bench.node(SimNode, config=bench.config(), autostart=True)
    relays = {"plain": 10, "sensor": qos_profile_sensor_data, "merged": 10}
    publishers = {topic: bench.entities.publisher(JointState, topic, qos) for topic, qos in relays.items()}
    count = iter(range(10**9))

    def relay(state):
        for topic, publisher in publishers.items():
            if topic != "merged" or next(count) % 8 == 0:
                publisher.publish(state)

    bench.entities.subscribe(JointState, "franka/joint_states", relay, 10)
    controller = bench.node(ControllerNode)
    for topic, qos in relays.items():
        controller.set_parameters([Parameter("config", value=bench.config(state={"topic": topic}))])
        assert bench.transition("controller", "configure")
        if topic == "merged":
            bench.wait(lambda: "franka/joint_states on a Franka" in controller.why_not_ready())
            assert not bench.transition("controller", "activate")
            assert "Hz on merged, where 13 Hz is needed" in controller.last_failure
        else:
            heard = bench.listen(JointTrajectory, COMMANDS, qos)
            bench.activate()
            bench.wait(heard.__len__)
            assert bench.transition("controller", "deactivate")
        assert bench.transition("controller", "cleanup")


def test_a_remaining_qos_mismatch_is_named(bench):
    config = bench.config()
    impostor = rclpy.create_node("superdex_arm", context=bench.context)
    bench.executor.add_node(impostor)
    bench.stack.callback(impostor.destroy_node)
    controller = bench.node(ControllerNode, config=config, autoconfigure=True)
    Entities(impostor, print).subscribe(
        JointTrajectory, COMMANDS, print, QoSProfile(depth=1, deadline=Duration(seconds=1))
    )
    bench.wait(lambda: controller.phase == "inactive" and "QoS mismatch: /superdex_arm" in controller.why_not_ready())
    bench.wait(lambda: any("deadline" in pair.value for pair in bench.statuses["controller: checks"].values))


def test_two_arms_from_one_config_with_a_late_state(bench):
    """In lockstep, since four emulated nodes in one thread cannot keep real time. full/ has the same free-running."""
    options = {"config": bench.config(), "lockstep": True, "autostart": True}
    controllers = [bench.node(ControllerNode, side, prefix=f"{side}_", **options) for side in ("left", "right")]
    bench.wait(lambda: all(controller.phase == "inactive" for controller in controllers))
    bench.idle(1)
    assert [controller.phase for controller in controllers] == ["inactive"] * 2
    left, right = (bench.node(SimNode, side, prefix=f"{side}_", speed=0.25, **options) for side in ("left", "right"))
    for side in ("left", "right"):
        bench.wait_until_running(f"{side}/controller")
    bench.goal("left/controller", left_fr3_joint1=0.2)
    bench.wait(lambda: left.sim.plant.position[0] > 0.19)
    assert abs(right.sim.plant.position[0]) < 1e-3


def test_the_policy_node_answers_each_observation_and_is_reset_with_the_loop(bench, tmp_path):
    """In lockstep, since three emulated nodes in one thread cannot keep real time on a busy machine."""
    # Joint 1's action is the wish, and every joint's grows by 0.01 with each call.
    policy = {
        "file": save_onnx(tmp_path / "p.onnx", np.eye(1, 7), recurrent=True),
        "observations": {"wish": {"source": "topic", "topic": "wish", "size": 1, "timeout": 100}},
    }
    config = bench.config(policy=policy, actions={"parts": {"arm": {"type": "joint_position", "scale": 0.5}}})
    node = bench.node(PolicyNode, config=config)
    assert bench.transition("policy", "configure")  # before there is a controller to take the robot from
    assert bench.transition("policy", "activate")
    options = {"config": config, "lockstep": True, "autostart": True}
    sim, controller = bench.node(SimNode, speed=0.5, **options), bench.node(ControllerNode, **options)
    actions = bench.listen(Float64MultiArray, "controller/action", 100)
    bench.wait(lambda: "'wish' on wish is missing" in bench.message_of("policy: inference"))
    bench.publish("wish", Float64MultiArray(data=[0.4]))
    bench.wait(lambda: sim.sim.plant.position[0] > 0.2)
    assert bench.call("controller/stop").success
    resume(bench)

    def answers(label):
        return [action.data[0] for action in actions if action.layout.dim[0].label == label]

    bench.wait(lambda: len(answers("start 2")) > 1)
    assert answers("start 1")[:2] == answers("start 2")[:2] == pytest.approx([0.41, 0.42])
    assert node.scheduler.policy.observer._robot.prefab.as_data() == controller.runtime.loop.robot.prefab.as_data()


def turn_by_brightness(observation):
    """A policy: 36 rows that turn joint 1, if the picture is as the test sent it."""
    assert observation["eye"].tolist() == [[[9, 9, 9]] * 2]
    return np.outer(observation["q"][0] + float(observation["prompt"]) * np.arange(36) / 4, np.eye(7)[0])


def test_the_policy_node_sends_chunks_and_they_end_when_it_fails_or_is_deactivated(bench):
    eye = {"type": "SENSOR_CAMERA", "params": {"image_width": 2, "image_height": 1}}
    observations = {"q": {"source": "joint_position"}, "eye": {"source": "image", "timeout": 1000}}
    policy = {"callable": f"{__name__}:turn_by_brightness", "observations": observations, "prompt": "0.1"}
    actions = {"parts": {"arm": {"type": "joint_position"}}}
    config = bench.config(policy=policy | {"timeout": PATIENCE_S}, actions=actions, sensors={"eye": eye})
    options = {"lockstep": True, "autostart": True}
    sim = bench.node(SimNode, speed=4.0, config=bench.config(), **options)
    controller = bench.node(ControllerNode, config=config, **options)
    node = bench.node(PolicyNode, config=config, autostart=True)
    bench.wait(lambda: "'eye' on eye/image_raw has sent no image" in bench.message_of("policy: inference"))
    picture = Image(width=2, height=1, step=2, encoding="mono8", data=[9, 9])
    bench.publish("eye/image_raw", picture)
    bench.wait(lambda: sim.sim.plant.position[0] > 0.05)
    loop, ended = controller.runtime.loop, []
    loop.journal.status_observers.append(lambda status: ended.append(status.status))
    assert bench.transition("policy", "deactivate")
    bench.wait(lambda: not loop.inputs.rows)
    assert ended[-2:] == ["replaced", "reached"]  # by the empty chunk

    bench.publish("policy/prompt", String(data="fast"))
    bench.wait(lambda: node.scheduler.policy.prompt == "fast")
    assert bench.transition("policy", "activate")
    bench.wait(lambda: "has stopped, because" in bench.message_of("policy: inference"))
    assert "could not convert string to float: 'fast'" in bench.message_of("policy: inference")
    assert loop.fault is None


def test_two_nodes_stop_with_each_other(bench):
    """In lockstep, as above. full/ measures how soon they are at rest."""
    config = bench.config(stop_with=["/left/controller", "/right/controller"], limits={"stall_time": 5})
    options = {"config": config, "lockstep": True, "autostart": True}
    left = bench.node(ControllerNode, "left", **options)
    for side in ("left", "right"):
        bench.node(SimNode, side, speed=0.25, **options)
    bench.wait(lambda: left.phase == "inactive" and "nothing has come on /right/controller" in left.why_not_ready())
    right = bench.node(ControllerNode, "right", **options)
    bench.wait_until_running("left/controller")
    bench.wait_until_running("right/controller")
    assert bench.call("right/controller/stop").success
    bench.wait(lambda: left.runtime.loop.fault)
    assert left.runtime.loop.fault.reason == "/right/controller has a fault: stopped on request"
    assert bench.call("right/controller/reset_fault").success
    bench.wait(lambda: bench.call("left/controller/reset_fault").success or bench.idle(0.3))
    right.entities.destroy()  # it falls silent, as if it were killed
    bench.wait(lambda: left.runtime.loop.fault)
    assert "/right/controller has been silent" in left.runtime.loop.fault.reason


def test_the_monitor_sees_the_controller_and_its_buttons_work(bench):
    """On position, since a PD law at this control rate does not come to rest on a busy machine."""
    _, controller = start(bench, POSITION_ARM)
    model = MonitorModel()
    with closing(MonitorLink(bench.probe, model)) as link:
        bench.wait(lambda: len(model.view(time.monotonic()).joints) == 6)
        assert "16 Hz configured" in model.view(time.monotonic()).facts["Control rate"]
        bench.goal(shoulder_pan_joint=0.05)
        bench.wait(lambda: model.view(time.monotonic()).facts["Goal"] == "reached")
        for button, headline in (
            ("stop", "Active, fault latched"),
            ("deactivate", "Inactive, fault latched"),
            ("reset_fault", "Inactive"),
            ("activate", "Active"),
        ):
            bench.wait(
                lambda button=button, headline=headline: (
                    model.view(time.monotonic()).headline == headline or link.request(button) or bench.idle(0.5)
                )
            )
        link.request("stop")
        bench.wait(lambda: controller.runtime.loop.fault)
        link.request("recover")
        bench.wait(lambda: model.reply == "Recover arm: resuming from the measured pose")
        link.request("save_trace")
        bench.wait(lambda: model.reply.endswith(".mcap"))
    assert controller.phase == "active"


def test_after_sigkill_in_mid_motion_the_arm_stops_and_holds(bench):
    config = bench.config()
    sim = bench.node(SimNode, config=config, autostart=True)
    process = bench.node_process("controller", config=config, autostart=True)
    bench.wait_until_running()
    plant = sim.sim.plant
    bench.goal(fr3_joint1=2.5)
    bench.wait(lambda: plant.velocity[0] > 0.25)
    process.kill()
    process.wait()
    killed_at, since = plant.position, sim.sim.now_ns
    bench.wait(lambda: sim.sim.now_ns > since + 6e9)
    assert np.abs(plant.velocity).max() < 0.005
    assert np.abs(plant.position - killed_at).max() < 0.15
    sim.sim.disturbances.add(DisturbanceSettings("push", force=(0, 20, 0)), "")
    held, since = plant.position, sim.sim.now_ns
    bench.wait(lambda: sim.sim.now_ns > since + 1e9)
    assert 0.001 < np.abs(plant.position - held).max() < 0.15


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_ends_with_the_stop_command(bench, number):
    config = bench.config(**FORWARD)
    bench.node(SimNode, config=config, autostart=True)
    process = bench.node_process("controller", config=config, autostart=True)
    commands = bench.listen(Float64MultiArray, "superdex_arm/commands", 100)
    bench.wait(lambda: commands)
    process.send_signal(number)
    status, log = bench.finish(process)
    bench.idle(0.5)
    assert (commands[0].data[0], list(commands[-1].data)) == (0.1, [0] * 7)
    assert status == 0
    assert "Traceback" not in log


def test_a_shutdown_brakes_a_forward_position_controller(bench):
    _, controller = start(bench, POSITION_ARM | {"reference": {"velocity": 1, "tool_speed": 1}})
    commands = bench.listen(Float64MultiArray, "forward_position_controller/commands", 100)
    bench.goal(shoulder_pan_joint=5)
    bench.wait(lambda: controller.runtime.loop.motions.reference.velocity[0] > 0.9)
    last = controller.runtime.latest.command.position[0]
    controller.trigger_shutdown()
    bench.wait(lambda: commands and commands[-1].data[0] > last + 0.04)  # braking from 0.9 rad/s takes 0.054 rad


def test_the_controller_ends_with_the_process_that_started_it(bench):
    config = bench.config(**FORWARD)
    bench.node(SimNode, config=config, autostart=True)
    node = f"{sys.executable} -m superdex_ros.nodes.controller --ros-args -p config:={config} -p autostart:=true"
    parent = bench.process("sh", "-c", f"{node} & wait")
    commands = bench.listen(Float64MultiArray, "superdex_arm/commands", 100)
    bench.wait(lambda: commands)
    parent.kill()
    bench.wait(lambda: "finalized" in bench.logs[parent].read_text() and not any(commands[-1].data))


def test_check_live_against_the_sim(bench):
    bench.node(SimNode, config=bench.config(), autostart=True)
    check = (sys.executable, "-m", "superdex_ros", "check", "--live", "--timeout")
    status, output = bench.finish(bench.process(*check, "60", bench.config()))
    assert (status, "pass  superdex_arm stop plan" in output) == (0, True)
