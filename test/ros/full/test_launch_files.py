import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from bench import FORWARD
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from support import ROOT, chain_urdf

from superdex_ros import connect
from superdex_ros.transport import TRANSPORTS_VARIABLE


def launch(bench, name, stdin=None, **arguments):
    """With this Python, which has MuJoCo even where the system's does not."""
    pairs = (f"{key}:={value}" for key, value in arguments.items())
    return bench.process(
        sys.executable, shutil.which("ros2"), "launch", str(ROOT / "launch" / name), *pairs, stdin=stdin
    )


def pid_of(bench, launcher, node):
    line = next(
        line
        for line in bench.logs[launcher].read_text().splitlines()
        if f"[{node}-" in line and "started with pid" in line
    )
    return int(line.rpartition("[")[2].rstrip("]"))


def is_alive(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def handles_sigterm(pid):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return bool(int(caught, 16) >> (signal.SIGTERM - 1) & 1)


def test_the_aggregator_shows_ok_then_error_then_stale(bench):
    launcher, levels = launch(bench, "sim.launch.py", robot=bench.config()), {}
    bench.entities.subscribe(
        DiagnosticArray, "/diagnostics_agg", lambda array: levels.update((one.name, one) for one in array.status), 10
    )
    bench.wait_until_running()
    positions = bench.positions()
    bench.goal(fr3_joint1=0.3)
    bench.wait(lambda: abs(positions["fr3_joint1"] - 0.3) < 0.01)
    group = "/superdex_ros/Controller"
    bench.wait(lambda: group in levels and levels[group].level == DiagnosticStatus.OK)
    assert "No timestamp" not in bench.logs[launcher].read_text()
    bench.call("sim/pause", SetBool, SetBool.Request(data=True))
    bench.wait(
        lambda: (
            levels[group].level == DiagnosticStatus.ERROR and any("ms old" in one.message for one in levels.values())
        )
    )
    os.kill(pid_of(bench, launcher, "controller"), signal.SIGKILL)
    bench.wait(lambda: levels[group].level == DiagnosticStatus.STALE)


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("sim.launch.py", "commanding the arm"),
        ("sim.launch.py", "[controller-2]: process started"),
        ("hardware.launch.py", "waiting for /controller_manager"),
    ],
    ids=["running", "starting", "waiting for the driver"],
)
def test_ctrl_c_on_a_launch_prints_no_error(bench, name, sign):
    # With no terminal, launch sends each process a second SIGINT, which kills ROS's own nodes as they shut down.
    terminal = os.openpty()
    for end in terminal:
        bench.stack.callback(os.close, end)
    launcher = launch(bench, name, stdin=terminal[1], robot="fr3", aggregator=sign == "commanding the arm")
    bench.wait(lambda: sign in bench.logs[launcher].read_text())
    if name == "sim.launch.py":  # while Python itself starts, none of our code can keep it quiet
        bench.wait(lambda: all(handles_sigterm(pid_of(bench, launcher, node)) for node in ("sim", "controller")))
    bench.idle(0.5)
    os.killpg(launcher.pid, signal.SIGINT)
    status, log = bench.finish(launcher)
    assert (status, re.findall(r".*(?:ERROR|Traceback|fault:).*", log)) == (0, [])


def test_ctrl_c_under_launch_ends_with_the_stop_command(bench):
    launcher = launch(bench, "sim.launch.py", robot=bench.config(**FORWARD))
    commands = bench.listen(Float64MultiArray, "superdex_arm/commands", 100)
    bench.wait(lambda: commands)
    os.killpg(launcher.pid, signal.SIGINT)
    status, log = bench.finish(launcher)
    bench.idle(0.5)
    assert (status, list(commands[-1].data)) == (0, [0] * 7)
    assert "Traceback" not in log
    assert all(f"[{name}]: process has finished cleanly" in log for name in ("sim-1", "controller-2"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_the_nodes_do_not_outlive_their_launch(bench, number):
    launcher = launch(bench, "sim.launch.py", robot=bench.config(), aggregator="false")
    bench.wait_until_running()
    pids = [pid_of(bench, launcher, node) for node in ("controller", "sim")]
    launcher.send_signal(number)
    bench.wait(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize("attempt", range(20))
def test_two_arms_come_up_every_time_with_a_late_state(bench, attempt):
    for side in ("left", "right"):
        launch(
            bench,
            "sim.launch.py",
            robot=bench.config(
                sim={"faults": [{"kind": "state_loss", "size": 1, "duration": 2}]},
            ),
            namespace=side,
            prefix=f"{side}_",
            aggregator="false",
        )
    for side in ("left", "right"):
        bench.wait(lambda side=side: bench.message_of(f"{side}/controller: lifecycle") == "active")


@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("hardware.launch.py", {"robot": "fr3", "dry_run": "ture"}, "must be true or false"),
        ("hardware.launch.py", {"robot": "fr3", "dry-run": "true"}, "Did you mean 'dry_run'"),
        ("sim.launch.py", {"config": "ur5e"}, "unknown launch argument 'config'"),
    ],
)
def test_an_unclear_argument_starts_nothing(bench, name, arguments, reason):
    status, log = bench.finish(launch(bench, name, **arguments))
    assert status
    assert reason in log
    assert "process started" not in log


@pytest.mark.parametrize(("own", "reason"), [("use_fake_hardware", "gone.yaml"), ("dryrun", "Set dry_run")])
def test_a_file_that_includes_ours_keeps_its_own_arguments_but_no_misspelt_dry_run(bench, write, own, reason):
    include = {"file": str(ROOT / "launch/hardware.launch.py"), "arg": [{"name": "robot", "value": "gone.yaml"}]}
    parent = write("hardware.launch.yaml", {"launch": [{"include": include}]})
    assert reason in bench.finish(launch(bench, parent, **{own: "true"}))[1]


def test_a_config_that_fails_its_checks_loads_nothing(bench):
    status, log = bench.finish(
        launch(bench, "hardware.launch.py", robot=bench.config(drivers={"superdex_arm": {"d": 900}}))
    )
    assert status
    assert "FAIL  stability" in log
    assert "[controller-" not in log


def test_a_xacro_finds_an_installed_package(write, run_json):
    pytest.importorskip("xacro")
    parts = write("parts.xacro", chain_urdf("a"))
    xacro = f"""<robot name="mine" xmlns:xacro="http://www.ros.org/wiki/xacro">
      <xacro:include filename="{parts}"/><material name="$(find rclpy)"/></robot>"""
    assert run_json(write("mine.urdf.xacro", xacro), "--goal", "a=0.2", "--duration", 1)["fault"] is None


def test_the_nodes_keep_off_shared_memory_on_which_a_new_subscriber_would_stall_them(bench, monkeypatch):
    if os.environ[TRANSPORTS_VARIABLE] == "SHM":
        pytest.skip("Fast DDS's default transports stay on this machine only where it has no network but loopback")
    monkeypatch.delenv(TRANSPORTS_VARIABLE)
    launcher = launch(bench, "sim.launch.py", aggregator="false")
    monkeypatch.undo()
    connect(timeout=60).close()
    for node in ("controller", "sim"):
        assert "/dev/shm/fast" not in Path(f"/proc/{pid_of(bench, launcher, node)}/maps").read_text()
