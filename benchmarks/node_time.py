"""The whole controller node beside `empty_node.py`, each as a process, against the same 1 kHz state."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.parameter import Parameter
from report import ratio
from sensor_msgs.msg import JointState

from superdex_ros.isolation import private_domain
from superdex_ros.nodes.messages import RELIABLE, joint_state, stamp
from superdex_ros.nodes.process import make_executor, spin_until
from superdex_ros.nodes.sim import SimNode
from superdex_ros.trace import load_trace

SECONDS, PERIOD_SECONDS = 20, 60
EMPTY = [sys.executable, str(Path(__file__).with_name("empty_node.py"))]


class Robot(SimNode):
    """The sim node without its physics. Each state carries a serial number, which its command echoes."""

    def configure(self) -> None:
        super().configure()
        self.sent_ns: list[int] = []
        self.latencies_us: list[float] = []
        self._goals = self.entities.publisher(JointState, "controller/joint_goal", RELIABLE)

    def _on_timer(self) -> None:
        serial, robot = len(self.sent_ns), self.sim.robot
        message = joint_state(robot.joint_names, stamp(serial + 1), robot.home, np.zeros(7), np.zeros(7))
        message.position[0] = serial * 1e-9
        self.sent_ns.append(time.monotonic_ns())
        self._state.publish(message)
        if serial % 200 == 0:  # the reference never comes to rest
            self._goals.publish(JointState(name=["fr3_joint3"], position=[0.04 * (-1) ** (serial // 200)]))

    def _on_command(self, driver: int, message: Any) -> None:
        self.latencies_us.append(
            (time.monotonic_ns() - self.sent_ns[round(message.points[0].positions[0] * 1e9)]) / 1e3
        )


class Timer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.executor = folder, make_executor()
        self.robot = Robot(parameter_overrides=[Parameter("config", value="fr3"), Parameter("autostart", value=True)])
        self.robot.get_logger().set_level(rclpy.logging.LoggingSeverity.WARN)
        self.executor.add_node(self.robot)
        spin_until(self.executor, lambda: self.robot.phase == "active", 10)

    def ours(self, trace: str = "''", **changes: Any) -> list[str]:
        (config := self.folder / "config.yaml").write_text(json.dumps({"extends": "fr3", **changes}))
        parameters = [
            "-p",
            f"config:={config}",
            "-p",
            "autostart:=true",
            "-p",
            f"trace:={trace}",
            "--log-level",
            "warn",
        ]
        return [sys.executable, "-m", "superdex_ros.nodes.controller", "--ros-args", *parameters]

    @contextmanager
    def running(self, command: list[str], *, commands: bool = True) -> Iterator[subprocess.Popen[str]]:
        with (
            (self.folder / "output").open("w") as output,
            subprocess.Popen(command, stdout=output, text=True) as process,
        ):
            try:
                self.robot.latencies_us.clear()
                assert not commands or spin_until(self.executor, lambda: self.robot.latencies_us, 60), (
                    "it never started"
                )
                self.wait(2)
                self.robot.latencies_us.clear()
                yield process
            finally:
                process.send_signal(signal.SIGINT)
        self.wait(1)

    def wait(self, seconds: float) -> None:
        self.executor.spin_until_future_complete(rclpy.task.Future(), timeout_sec=seconds)

    def cpu_per_tick_us(self, command: list[str]) -> float:
        def used_s(process: subprocess.Popen[str]) -> float:
            return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf(
                "SC_CLK_TCK"
            )

        with self.running(command) as process:
            before = used_s(process)
            self.wait(SECONDS)
            assert len(self.robot.latencies_us) > 450 * SECONDS, "it stopped early"
            return (used_s(process) - before) / len(self.robot.latencies_us) * 1e6

    def latency_us(self, command: list[str]) -> Any:
        with self.running(command):
            self.wait(SECONDS)
            assert len(self.robot.latencies_us) > 900 * SECONDS, "it stopped early"
            return np.percentile(self.robot.latencies_us, [50, 99])


def main() -> None:
    with private_domain(), tempfile.TemporaryDirectory() as folder:
        rclpy.init()
        timer = Timer(Path(folder))
        ratio(
            "CPU per tick at 500 Hz / empty node",
            timer.cpu_per_tick_us(timer.ours()),
            timer.cpu_per_tick_us([*EMPTY, "timer"]),
            "us",
            0.4,
        )
        ours, theirs = (
            timer.latency_us(timer.ours(trigger="state", rates={"control": 1000})),
            timer.latency_us([*EMPTY, "state"]),
        )
        ratio("state to command, median / empty node", ours[0], theirs[0], "us", 1)
        ratio("state to command, p99 / empty node", ours[1], theirs[1], "us", 1)
        with timer.running(timer.ours(f"{folder}/trace.mcap", rates={"control": 1000})):
            timer.wait(PERIOD_SECONDS)
        with timer.running([*EMPTY, "ticks"], commands=False):
            timer.wait(PERIOD_SECONDS)
        trace = load_trace(f"{folder}/trace.mcap")
        assert not trace.dropped
        assert trace.time[-1] > PERIOD_SECONDS, "it stopped early"
        times = (trace.steps["time_ns"], json.loads(Path(folder, "output").read_text()))
        ratio(
            "period at 1 kHz with tracing, p99 / empty timer",
            *(np.percentile(np.diff(one), 99) / 1e3 for one in times),
            "us",
            1.1,
        )
        timer.robot.close()


if __name__ == "__main__":
    main()
