import gc
import os
import subprocess
import sys
import threading
import time

import pytest
from lifecycle_msgs.msg import Transition
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Int64MultiArray, String
from support import ROOT

from superdex_ros.loop import ControlLoop
from superdex_ros.nodes.common.messages import LATCHED
from superdex_ros.nodes.controller.node import ControllerNode
from superdex_ros.nodes.sim.node import SimNode


def test_every_transition_works_repeatedly_and_an_invalid_one_is_only_refused(bench):
    config = bench.config()
    sim, controller = (bench.node(kind, config=config, lockstep=True) for kind in (SimNode, ControllerNode))
    for _ in range(2):
        for name in ("sim", "controller"):
            assert not bench.transition(name, Transition.TRANSITION_ACTIVATE)
            assert bench.transition(name, Transition.TRANSITION_CONFIGURE)
        assert not bench.transition("controller", "activate")
        assert "superdex_arm" in controller.last_failure
        assert bench.transition("sim", "activate")
        for _ in range(2):
            bench.activate()
            for bad in (Transition.TRANSITION_ACTIVATE, Transition.TRANSITION_CLEANUP, 255, "nonsense"):
                assert not bench.transition("controller", bad)
            steps = controller.runtime.loop.control_steps
            bench.wait(lambda steps=steps: controller.runtime.loop.control_steps > steps)
            assert bench.transition("controller", "deactivate")
        for name, label in (("controller", "cleanup"), ("sim", "deactivate"), ("sim", "cleanup")):
            assert bench.transition(name, label)
    assert bench.transition("sim", "configure")
    assert bench.transition("sim", "activate")
    assert all(bench.transition(name, "shutdown") for name in ("sim", "controller"))
    assert (bench.state_of("sim"), bench.state_of("controller"), sim.phase) == ("finalized",) * 3


@pytest.mark.parametrize(
    ("changes", "parameters", "reason"),
    [
        ({"description": "gone.urdf"}, {}, "gone.urdf: No such file"),
        ({}, {"dryrun": True}, "unknown parameter 'dryrun'. Did you mean 'dry_run'"),
        ({}, {"dry_run": "no"}, "dry_run must be a bool"),
        ({}, {"gains.arm.kp": -1}, "gains.arm.kp: -1 must be at least 0"),
        ({}, {"gains.arm.kpp": 1}, "Did you mean 'gains.arm.kp'"),
        ({}, {"config": ""}, "config is not set"),
    ],
)
def test_a_failed_configure_says_why(bench, capfd, changes, parameters, reason):
    bench.node(ControllerNode, **{"config": bench.config(**changes)} | parameters)
    for _ in range(2):
        assert not bench.transition("controller", "configure")
    assert bench.state_of("controller") == "unconfigured"
    assert reason in capfd.readouterr().err
    bench.wait(lambda: reason in bench.message_of("controller: lifecycle"))


def test_gains_take_integers_and_bad_ones_leave_the_old(bench):
    controller = bench.node(ControllerNode, config=bench.config(), autoconfigure=True, **{"gains.arm.kd": [3] * 7})
    bench.wait(lambda: controller.phase == "inactive")

    def put(**values):
        parameters = [
            Parameter(name.replace("__", "."), value=value).to_parameter_msg() for name, value in values.items()
        ]
        return bench.call(
            "controller/set_parameters_atomically",
            SetParametersAtomically,
            SetParametersAtomically.Request(parameters=parameters),
        ).result

    assert put(gains__arm__kp=[60] * 7).successful
    assert "kd: -1 must be at least 0" in put(gains__arm__kp=50, gains__arm__kd=-1).reason
    assert "kp: 2 values for 7 joints" in put(gains__arm__kp=[600, 600]).reason
    assert "read at configure" in put(dry_run=True).reason
    assert controller.runtime.loop.assembly.gains() == {"arm": {"kp": [60] * 7, "kd": [3] * 7}}
    (value,) = bench.call(
        "controller/get_parameters", GetParameters, GetParameters.Request(names=["gains.arm.kp"])
    ).values
    assert list(value.integer_array_value) == [60] * 7


def test_the_description_can_come_late_from_a_topic(bench):
    config = bench.config(description=None, description_topic="robot_description")
    controller = bench.node(ControllerNode, config=config, prefix="left_", autoconfigure=True)
    bench.idle(0.5)
    assert controller.phase == "unconfigured"
    text = (
        (ROOT / "config/models/fr3.urdf")
        .read_text()
        .replace('"fr3_', '"left_fr3_')
        .replace('upper="2.7437"', 'upper="1"')
    )
    bench.entities.publisher(String, "robot_description", LATCHED).publish(String(data=text))
    bench.wait(lambda: controller.phase == "inactive")
    assert controller.runtime.loop.robot.upper[0] == 1


def test_lockstep_never_recomputes_a_state_and_fails_when_the_controller_goes(bench):
    config = bench.config()
    sim = bench.node(SimNode, config=config, lockstep=True, autostart=True, lockstep_timeout=6)
    controller = bench.node(ControllerNode, config=config, lockstep=True, autostart=True)
    states = bench.listen(JointState, "franka/joint_states", 100)
    bench.wait_until_running()
    sim.pace.set_running(False)
    bench.idle(1)
    steps = controller.runtime.loop.control_steps

    answers = bench.listen(Int64MultiArray, "lockstep/acknowledgement", 10)
    bench.wait(lambda: bench.publish("franka/joint_states", states[-1]) or bench.idle(0.2) or answers)
    assert (list(answers[0].data), controller.runtime.loop.control_steps) == (
        [0, sim.sim.cadence.time_ns(sim.sim.ticks - 1), 1],
        steps,
    )

    sim.pace.set_running(True)
    bench.goal(fr3_joint1=0.3)
    bench.wait(lambda: sim.sim.plant.position[0] > 0.1)
    assert bench.call("sim/reset").success
    bench.wait(lambda: sim.sim.episode == 1 and sim.sim.ticks > 8)
    assert (controller.runtime.loop.phase, controller.runtime.loop.motions.goals.position[0]) == ("running", 0)

    assert bench.transition("controller", "shutdown")
    bench.wait(lambda: "did not answer within 6 s" in bench.message_of("sim: physics"))
    assert sim.phase == "inactive"


@pytest.mark.slow
def test_100_cycles_leak_nothing(bench):
    config = bench.config()
    sim = bench.node(SimNode, config=config, lockstep=True, autostart=True)
    sim.paused = True
    controller = bench.node(ControllerNode, config=config, lockstep=True)

    def usage():
        bench.idle(0.5)
        gc.collect()
        entities = [
            len(list(getattr(controller, kind)))
            for kind in ("publishers", "subscriptions", "timers", "services", "clients")
        ]
        loops = sum(isinstance(thing, ControlLoop) for thing in gc.get_objects())
        files, threads = len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
        return (entities, loops, files, threading.active_count()), len(gc.get_objects()), threads

    for cycle in range(102):
        if cycle == 2:
            before = usage()
        controller.trigger_configure()
        bench.wait(lambda: not controller.why_not_ready() or sim.report() or bench.idle(0.05))
        for trigger, phase in (
            (controller.trigger_activate, "active"),
            (controller.trigger_deactivate, "inactive"),
            (controller.trigger_cleanup, "unconfigured"),
        ):
            trigger()
            assert controller.phase == phase
    after = usage()
    assert after[0] == before[0]
    assert after[1] - before[1] < 100
    assert after[2] <= before[2]


@pytest.mark.parametrize("change", ["reset", "add"])
def test_overrunning_timers_do_not_put_off_another(bench, change):
    overruns, waits_s = [], []

    def overrun():
        time.sleep(0.003)
        overruns.append(None)

    idle = bench.entities.every(100, print)
    control = bench.entities.every(0.05, lambda: waits_s.append(control.time_until_next_call() / 1e9))
    for _ in range(2):
        bench.entities.every(0.001, overrun)
    bench.wait(lambda: len(overruns) > 10)
    if change == "reset":
        idle.reset()
    else:
        bench.entities.every(100, print)
    bench.wait(lambda: len(overruns) > 200)
    assert max(waits_s) <= 0.05  # a slow machine can only shorten these


def test_priority_and_cpus_cover_the_threads_that_wake_the_loop_until_cleanup(bench):
    everywhere = os.sched_getaffinity(0)
    may = subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True).returncode == 0
    config = bench.config(process={"cpus": [min(everywhere)], "priority": 1})
    process = bench.node_process("controller", config=config)

    def threads():
        bench.state_of("controller")  # by its answer, the threads of new timers have their priority
        return [int(name) for name in os.listdir(f"/proc/{process.pid}/task")]

    def scheduling(threads):
        return {(frozenset(os.sched_getaffinity(one)), os.sched_getparam(one).sched_priority) for one in threads}

    unconfigured = threads()
    assert bench.transition("controller", "configure") == may
    if may:
        configured = threads()
        assert len(configured) > len(unconfigured)
        assert scheduling(configured) == {(frozenset([min(everywhere)]), 1)}
        assert bench.transition("controller", "cleanup")
    else:
        assert "Raise rtprio" in bench.logs[process].read_text()
    bench.wait(lambda: len(threads()) == len(unconfigured))
    assert scheduling(threads()) == {(frozenset(everywhere), 0)}


def test_real_time_priority_is_the_default_and_its_absence_is_told(bench):
    config = bench.config(process=None)
    node = (sys.executable, "-m", "superdex_ros.nodes.controller", "--ros-args", "-p", f"config:={config}")
    may = subprocess.run(["chrt", "--fifo", "40", "true"], capture_output=True).returncode == 0
    without_the_right = ("setpriv", "--bounding-set=-sys_nice") if os.geteuid() == 0 else ()
    denied = bench.process("prlimit", "--rtprio=0", *without_the_right, *node, "-r", "__ns:=/denied")
    assert bench.transition("denied/controller", "configure")
    assert "real-time priority is not permitted" in bench.logs[denied].read_text()
    if may:
        permitted = bench.process(*node)
        assert bench.transition("controller", "configure")
        assert os.sched_getparam(permitted.pid).sched_priority == 40


def test_activation_may_follow_configure_at_once(bench):
    config = bench.config()
    bench.node(SimNode, config=config, autostart=True)
    controller = bench.node(ControllerNode, config=config)
    reasons = iter(["still being measured"] * 5)
    controller._failed_checks = lambda: next(reasons, "")
    assert bench.transition("controller", "configure")
    controller._configured += 60  # for an emulated machine
    assert bench.transition("controller", "activate")


def test_a_node_keeps_blas_to_one_thread():
    """OpenBLAS starts its pool when numpy is imported."""
    code = """
import os, sys
from superdex_ros.nodes import entry
def count(event, arguments):
    if event == "import" and arguments[0] == "rclpy":
        before = len(os.listdir("/proc/self/task"))
        import numpy
        os._exit(len(os.listdir("/proc/self/task")) - before)
sys.addaudithook(count)
entry.controller()
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=ROOT, check=True)
