"""States, timers and inputs in any order and at any spacing, as on a busy machine. A simulator's are always in step."""

import numpy as np
import pytest
from support import MS, make_loop

from superdex_ros.loop import JointGoal, PoseGoal, Twist
from superdex_ros.runtime.free_running import FreeRunning
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.state_merger import state_values


class BusyMachine:
    """A free-running loop whose arm is exactly on its reference."""

    def __init__(self, profile):
        self.random, self.now, self.sent, self.faults = np.random.default_rng(0), 10**9, [], set()
        self.runtime = Runtime(make_loop(profile))
        self.loop = self.runtime.loop
        self.pace = FreeRunning(self.runtime, self.sent.extend, lambda: self.now)
        self.loop.activate(self.now)

    def take_a_turn(self):
        longest_ns = 100 * MS if self.random.random() < 0.003 else self.pace.control_ticks.period_ns // 2
        self.now += int(self.random.integers(longest_ns))
        callbacks = [self.receive_state, self.pace.on_control_timer, self.pace.on_goal_timer, self.send_input]
        self.random.choice(callbacks, p=[0.45, 0.35, 0.19, 0.01])()
        if self.loop.fault:
            self.faults.add(self.loop.fault.kind)
            self.loop.clear_fault(self.now)
            self.loop.activate(self.now)

    def receive_state(self):
        robot, latest = self.loop.robot, self.runtime.latest
        names = tuple(robot.joint_names)
        position = robot.home if latest is None else latest.reference_position
        velocity = latest.reference_velocity if latest and self.loop.phase == "running" else np.zeros(robot.size)
        noise = self.random.normal(0, 1e-7, robot.size)  # or a state that is repeated would count as frozen
        late_ns = 2 * min(self.loop.sources.timeouts_ns) if self.random.random() < 0.05 else 0
        self.runtime.receive_state(self.now, self.now, names, state_values(names, position + noise, velocity), late_ns)

    def send_input(self):
        robot, offset = self.loop.robot, self.random.uniform(-0.1, 0.1, 3)
        inputs = [
            JointGoal(tuple(robot.joint_names[:3]), tuple(robot.home[:3] + offset)),
            PoseGoal(tuple(offset + np.array([0.45, 0, 0.4]))),
            Twist(tuple(offset)),
        ]
        self.pace.submit(inputs[self.random.integers(len(inputs))])


@pytest.mark.parametrize("profile", ["fr3", "gen3", "iiwa14", "ur5e_position"])
def test_uneven_timing_gives_finite_commands_and_no_fault_but_a_stall(profile):
    machine = BusyMachine(profile)
    for _ in range(15_000):
        machine.take_a_turn()
    assert all(np.isfinite(message.points).all() for message in machine.sent if message is not None)
    assert machine.faults <= {"gap", "stale"}
    assert machine.loop.control_steps > 2000
    assert machine.loop.stalls.count > 30
