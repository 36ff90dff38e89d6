"""The whole controller node beside `empty_node.py`, each as a process, against the same 1 kHz state."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.parameter import Parameter
from report import ratio
from sensor_msgs.msg import JointState

from superdex_ros.isolation import private_domain
from superdex_ros.nodes.common.messages import RELIABLE, joint_state
from superdex_ros.nodes.common.process import make_executor, spin_until
from superdex_ros.nodes.sim.node import SimNode
from superdex_ros.settings import load_settings
from superdex_ros.trace import load_trace

ROUNDS, SECONDS, PERIOD_SECONDS = 5, 6, 60
FILL_SECONDS = 14  # until the flight recorder is full, after which each step also frees an old record
# A shared machine can stall for longer than the usual timeouts allow, which would end a round with a fault.
# The empty node has no real-time priority, so ours takes none either.
CONFIG = {"state": {"timeout": 0.25}, "limits": {"stall_time": 0.5}, "process": {"priority": 0}}
EMPTY = [sys.executable, str(Path(__file__).with_name("empty_node.py"))]


class RobotModel(SimNode):
    """The sim node without its physics. Each state carries a serial number, which its command echoes."""

    def configure(self) -> None:
        super().configure()
        self.sent_ns: list[int] = []
        self.latencies_us: list[float] = []
        self._goals = self.entities.publisher(JointState, "controller/joint_goal", RELIABLE)

    def _on_timer(self) -> None:
        serial, robot = len(self.sent_ns), self.sim.robot
        message = joint_state(robot.joint_names, serial + 1, robot.home, np.zeros(7), np.zeros(7))
        message.position[0] = serial * 1e-9
        self.sent_ns.append(time.monotonic_ns())
        self._state.publish(message)
        if serial % 300 == 0:  # too seldom for a stream, and too often for the reference to come to rest
            self._goals.publish(JointState(name=["fr3_joint3"], position=[0.04 * (-1) ** (serial // 300)]))

    def _on_command(self, driver: int, message: Any) -> None:
        now_ns, serial = time.monotonic_ns(), round(message.points[0].positions[0] * 1e9)
        self.latencies_us.append((now_ns - self.sent_ns[serial]) / 1e3)


class Timer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.executor = folder, make_executor()
        settings = load_settings("fr3", CONFIG)
        self.robot = RobotModel(settings, parameter_overrides=[Parameter("autostart", value=True)])
        self.robot.get_logger().set_level(rclpy.logging.LoggingSeverity.WARN)
        self.executor.add_node(self.robot)
        spin_until(self.executor, lambda: self.robot.phase == "active", 10)

    def ours(self, trace: str = "", **changes: Any) -> list[str]:
        (config := self.folder / "config.yaml").write_text(json.dumps({"extends": "fr3", **CONFIG, **changes}))
        parameters = {"config": str(config), "autostart": True, "trace": trace}
        arguments = [part for key, value in parameters.items() for part in ("-p", f"{key}:={json.dumps(value)}")]
        return [sys.executable, "-m", "superdex_ros.nodes.controller", "--ros-args", "--log-level", "error", *arguments]

    @contextmanager
    def running(self, command: list[str], *, commands: bool = True) -> Iterator[int]:
        """Gives its pid once it has warmed up."""
        with (self.folder / "output").open("w") as output, subprocess.Popen(command, stdout=output) as process:
            try:
                assert not commands or self._hears_a_command(60), "it never started"
                self.wait(1 if command[:2] == EMPTY else FILL_SECONDS)
                self.robot.latencies_us.clear()
                yield process.pid
                assert not commands or self._hears_a_command(1), "it stopped early"
            finally:
                process.send_signal(signal.SIGINT)
        self.wait(0.5)

    def wait(self, seconds: float) -> None:
        self.executor.spin_until_future_complete(rclpy.task.Future(), timeout_sec=seconds)

    def cpu_per_tick_us(self, command: list[str]) -> list[float]:
        with self.running(command) as pid:
            before = _cpu_seconds(pid)
            self.wait(SECONDS)
            return [(_cpu_seconds(pid) - before) / len(self.robot.latencies_us) * 1e6]

    def print_profile(self) -> None:
        """Where the CPU time of a tick goes."""
        python, _, _, *arguments = self.ours()
        (left,) = self.cpu_per_tick_us([python, str(Path(__file__).with_name("timed_node.py")), *arguments])
        for stage, us in json.loads((self.folder / "output").read_text()).items():
            print(f"  {stage:50} {us:8.1f} us")
            left -= us
        print(f"  {'the rest: mostly the executor and DDS':50} {left:8.1f} us")

    def latency_us(self, command: list[str]) -> list[float]:
        """The median and p99."""
        with self.running(command):
            self.wait(SECONDS)
            return np.percentile(self.robot.latencies_us, [50, 99]).tolist()

    def periods_p99_us(self) -> list[float]:
        """Ours, then the empty timer's."""
        with self.running(self.ours(f"{self.folder}/trace.mcap", rates={"control": 1000})):
            self.wait(PERIOD_SECONDS)
        with self.running([*EMPTY, "ticks"], commands=False):
            self.wait(PERIOD_SECONDS)
        trace = load_trace(self.folder / "trace.mcap")
        assert not trace.dropped
        times_ns = (trace.steps["time_ns"][trace.time > FILL_SECONDS], json.loads((self.folder / "output").read_text()))
        return [np.percentile(np.diff(times), 99) / 1e3 for times in times_ns]

    def _hears_a_command(self, within_s: float) -> bool:
        count = len(self.robot.latencies_us)
        return spin_until(self.executor, lambda: len(self.robot.latencies_us) > count, within_s)


def _cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def in_turns(measure: Callable[[list[str]], list[float]], ours: list[str], theirs: list[str]) -> Any:
    """For each figure, our median over the rounds and theirs. Taking turns shares out the machine's moods."""
    return np.median([[measure(ours), measure(theirs)] for _ in range(ROUNDS)], axis=0).T


def main() -> None:
    with private_domain(), tempfile.TemporaryDirectory() as folder:
        rclpy.init()
        timer = Timer(Path(folder))
        (cpu,) = in_turns(timer.cpu_per_tick_us, timer.ours(), [*EMPTY, "timer"])
        ratio("CPU per tick at 500 Hz / empty node", *cpu, "us", 0.4)
        timer.print_profile()
        triggered = timer.ours(trigger="state", rates={"control": 1000})
        median, p99 = in_turns(timer.latency_us, triggered, [*EMPTY, "state"])
        ratio("state to command, median / empty node", *median, "us", 1.2)
        ratio("state to command, p99 / empty node", *p99, "us", 1.2)
        ratio("period at 1 kHz with tracing, p99 / empty timer", *timer.periods_p99_us(), "us", 1.1)
        late = np.mean(np.diff(timer.robot.sent_ns) / 1e6 > 1.5)
        print(f"{late:.1%} of the states went out late: the run was {'disturbed' if late > 0.01 else 'quiet'}")
        timer.robot.close()


if __name__ == "__main__":
    main()
