"""Activation, pacing, peers, statuses and lockstep's protocol, with the test as their clock and their wire."""

import numpy as np
import pytest
from support import FR3, MS, at_rest, make_loop

from superdex_ros.errors import InputError, Refused
from superdex_ros.loop import Action, JointGoal
from superdex_ros.runtime.activation import Activation
from superdex_ros.runtime.free_running import FreeRunning
from superdex_ros.runtime.lockstep import Lockstep, LockstepFollower, SimulatedState, from_message, to_frame
from superdex_ros.runtime.peers import Peers
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.status import ControllerStatus, StatusBoard
from superdex_ros.safety.fault import Fault
from superdex_ros.sim.pace import LockstepLeader, RealTime
from superdex_ros.sim.robot import SimulatedRobot

WRIST = {"wrist": {"type": "WRIST_WRENCH", "link": "fr3_link8", "topic": "wrench"}}


class Controller:
    """What the controller node puts together, on an arm that stays at home."""

    def __init__(self, peers=(), profile="fr3", **overrides):
        self.now, self.sent, self.problem = 10**9, [], ""
        self.runtime = Runtime(make_loop(profile, **overrides))
        self.loop, self.board = self.runtime.loop, StatusBoard(self.runtime.loop)
        self.pace = FreeRunning(self.runtime, self.sent.append, lambda: self.now)
        self.activation = Activation(self.pace, lambda: self.problem, peers=Peers(peers, 0.2, lambda: self.now))

    def tick(self, count=1):
        for _ in range(count):
            self.now += 2 * MS
            self.runtime.receive_state(self.now, self.now, tuple(FR3), at_rest(self.loop.robot.home))
            self.pace.on_control_timer()
            self.activation.check_peers()

    def status(self):
        """As it is after the wire."""
        return ControllerStatus.from_entries(self.board.take(will_start=False).entries())

    def send(self, sent, tag=""):
        self.board.note_arrival(self.pace.submit(sent, tag), tag)


@pytest.fixture
def running():
    controller = Controller(profile="fr3_joint_actions")
    controller.activation.activate()
    controller.tick()
    return controller


def test_activation_and_a_reset_both_need_the_checks_to_pass():
    controller = Controller()
    activation, controller.problem = controller.activation, "the driver is inactive"
    with pytest.raises(Refused, match="inactive"):
        activation.activate()
    controller.problem = ""
    activation.activate()
    activation.stop_on_request()
    controller.problem = "the state is stale"
    with pytest.raises(Refused, match="stale"):
        activation.reset_fault()
    assert controller.loop.fault.kind == "stop"
    controller.problem = ""
    activation.reset_fault()
    controller.tick()
    assert controller.loop.phase == "running"


def test_a_fault_outlasts_its_loop_and_a_reset_does_not_activate():
    controller = Controller()
    activation = Activation(controller.pace, latched=Fault("tracking", "it was blocked"))
    with pytest.raises(Refused, match="it was blocked"):
        activation.activate()
    assert "inactive" in activation.reset_fault()
    assert (controller.loop.fault, controller.loop.phase) == (None, "idle")


def test_a_deactivation_sends_its_stop_at_once_and_then_lets_go():
    drivers = {"superdex_arm": {"type": "forward_command_controller", "accept_latched_torque": True}}
    controller = Controller(drivers=drivers, controllers={"arm": {"type": "support:Steady"}})
    controller.activation.activate()
    controller.tick()
    controller.activation.deactivate()
    assert [message.points[0, 2, 0] for (message,) in controller.sent] == [0.1, 0]
    controller.tick(240)
    assert controller.sent[-1] != [None]
    controller.tick(20)
    assert controller.sent[-1] == [None]


def test_a_burst_of_timer_ticks_does_not_speed_the_loop_up(running):
    running.now += 20 * MS
    steps = running.loop.control_steps
    for _ in range(10):
        running.pace.on_control_timer()
    assert running.loop.control_steps - steps <= 3
    assert running.pace.control_ticks.missed == 9


def test_where_states_trigger_the_steps_a_timer_takes_over_when_they_stop():
    controller = Controller(trigger="state", state={"rate": 500})
    controller.activation.activate()
    controller.tick()
    controller.pace.on_state(controller.now)
    assert controller.pace.watch_for_silence() == controller.pace.patience_ns
    while not controller.loop.fault:
        controller.now += controller.pace.watch_for_silence()
    assert controller.loop.fault.kind == "stale"


def test_a_goal_step_waits_for_the_policy_that_it_has_shown_the_state(running):
    pace, loop, shown = running.pace, running.loop, []
    pace.show_policy = shown.append
    pace.on_goal_timer()
    running.send(Action((0.1,) * 7), pace.observation_label)
    for value in (0.2, 0.3):
        running.tick(17)
        steps = loop.goal_steps
        pace.on_goal_timer()
        running.tick()
        assert loop.goal_steps == steps
        running.send(Action((value,) * 7), pace.observation_label)
        assert (loop.goal_steps, loop.motions.goals.position[0]) == (steps + 1, value / 2)
    for _ in range(3):  # it has died, and is waited for once
        running.tick(17)
        pace.on_goal_timer()
    assert (len(shown), loop.goal_steps) == (6, steps + 3)


def test_an_answer_from_before_a_restart_is_refused(running):
    label = running.pace.observation_label
    running.activation.stop_on_request()
    running.activation.reset_fault()
    assert "before the loop started again" in running.pace.submit(Action((1.0,) * 7), label).refusal


def test_a_status_tells_each_sender_what_became_of_its_goal(running):
    running.send(JointGoal(("fr3_joint1",), (0.001,)), "first")
    running.send(JointGoal(("nose",), (0.0,)), "second")
    assert [(tag, goal.status) for goal, tag in running.status().goals] == [("first", "active"), ("second", "refused")]
    assert not running.board.has_news
    running.send(JointGoal(("fr3_joint1",), (0.02,)), "third")
    running.pace.on_goal_timer()
    running.tick(500)
    (first, _), (third, tag) = running.status().goals
    assert (first.status, tag, third.status, third.cause, third.unit) == ("replaced", "third", "blocked", "load", "rad")
    assert third.shortfall == pytest.approx(0.02)


def test_a_flood_does_not_hide_how_another_goal_has_ended(running):
    running.send(JointGoal(("fr3_joint1",), (0.0,)), "mine")
    running.pace.on_goal_timer()
    running.tick(100)
    for _ in range(1000):
        running.send(JointGoal(("nose",), (0.0,)))
    goals = running.status().goals
    assert (len(goals) < 20, goals[0].tag, goals[0].goal.status) == (True, "mine", "reached")


def test_robot_info_crosses_the_wire_whole():
    info = RobotInfo.of(make_loop("gen3", prefix="left_"), is_lockstep=False)
    assert RobotInfo.from_json(info.to_json()).to_json() == info.to_json()


class Cell:
    """Two controllers that stop with each other."""

    def __init__(self):
        self.left, self.right = Controller(["right"]), Controller(["left"])
        self.run(1)
        self.left.activation.activate()
        self.right.activation.activate()
        self.run(1)

    def run(self, beats):
        for _ in range(beats):
            self.left.tick(20)
            self.right.tick(20)
            self.left.activation.peers.hear("right", self.right.status())
            self.right.activation.peers.hear("left", self.left.status())


def test_a_controller_does_not_start_before_it_has_heard_its_peer():
    with pytest.raises(Refused, match="nothing has come on right/status"):
        Controller(["right"]).activation.activate()


@pytest.mark.parametrize("event", ["stop_on_request", "deactivate"])
def test_a_peers_stop_stops_us_and_nothing_resumes_unasked(event):
    cell = Cell()
    getattr(cell.right.activation, event)()
    cell.run(2)
    assert (cell.left.loop.fault.kind, cell.left.loop.fault.reason.split()[0]) == ("peer", "right")
    cell.right.activation.reset_fault()
    cell.run(2)
    assert cell.left.loop.phase == "idle"
    cell.left.activation.reset_fault()
    cell.run(2)
    assert cell.left.loop.phase == "running"


def test_a_peers_answer_to_our_stop_does_not_stop_us_again_after_a_quick_reset():
    cell = Cell()
    cell.right.activation.stop_on_request()
    cell.run(1)
    cell.right.activation.reset_fault()
    cell.run(2)
    assert (cell.left.loop.fault.kind, cell.right.loop.fault) == ("peer", None)


def test_a_stop_is_passed_on_along_a_chain_of_peers():
    cell = Cell()
    cell.right.activation.stop(Fault("peer", "a third node has stopped"))
    cell.run(2)
    assert "a third node" in cell.left.loop.fault.reason


def test_a_peers_silence_stops_us_within_a_quarter_of_a_second():
    left = Cell().left
    left.tick(110)
    assert left.loop.fault is None
    left.tick(15)
    assert "right has been silent" in left.loop.fault.reason


def test_our_own_stall_is_not_taken_for_a_peers_silence():
    left = Cell().left
    left.tick(35)
    left.now += 180 * MS
    left.tick()
    assert left.loop.fault is None


def test_two_arms_that_both_have_faults_can_be_reset():
    cell = Cell()
    for controller in (cell.left, cell.right):
        controller.activation.stop_on_request()
    cell.run(2)
    with pytest.raises(Refused, match="Recover that arm, and then this one again"):
        cell.left.activation.reset_fault()
    for controller in (cell.right, cell.left):
        cell.run(2)
        controller.activation.reset_fault()
    cell.run(2)
    assert (cell.left.loop.phase, cell.right.loop.phase) == ("running", "running")


def test_only_a_simulator_in_lockstep_has_an_episode():
    assert all(
        from_message(7, to_frame(state), (), None) == state
        for state in (SimulatedState(3, 7, 0, (), None), SimulatedState(3, 7, 5, (), None, (0, 12)))
    )
    with pytest.raises(InputError, match="not from a simulator"):
        from_message(7, "base_link", (), None)


def test_lockstep_waits_for_the_wrench_and_answers_a_repeated_state_without_a_step():
    pace, answers = Lockstep(Runtime(make_loop(sensors=WRIST)), lambda _: None), []
    follower, loop = LockstepFollower(pace, answers.append), pace.runtime.loop
    loop.activate(0)
    state = SimulatedState(0, 2 * MS, 0, tuple(FR3), at_rest(loop.robot.home))
    follower.on_wrench(0, 0, np.zeros(6))
    follower.on_state(state)
    assert not answers
    follower.on_wrench(0, 2 * MS, np.zeros(6))
    follower.on_state(state)
    assert (answers, loop.control_steps) == ([[0, 2 * MS, 1]] * 2, 1)
    follower.on_wrench(0, 0, np.zeros(6))
    follower.on_state(state._replace(episode=1, stamp_ns=0))
    assert (answers[-1], pace.now_ns, loop.starts) == ([1, 0, 1], 4 * MS, 2)


class Simulator:
    def __init__(self, make_pace):
        loop = make_loop()
        self.now, self.published, self.sim = 0.0, [], SimulatedRobot(loop.settings, loop.robot, 500)
        self.pace = make_pace(self.sim, lambda: self.published.append(self.sim.ticks), lambda: self.now)
        self.pace.set_running(True)

    def after(self, seconds):
        self.now += seconds
        self.pace.on_timer()


def test_the_leader_steps_when_it_has_the_answer_and_its_commands():
    simulator = Simulator(lambda sim, publish, clock: LockstepLeader(sim, publish, 0, 5, clock))
    leader = simulator.pace
    simulator.after(0)
    simulator.after(60)  # for a controller that has yet to start
    leader.on_acknowledgement([0, 2 * MS, 0])  # of another state
    leader.on_acknowledgement([0, 0, 1])
    assert simulator.published == [0, 0]
    leader.on_command(0)
    leader.reset()
    assert (simulator.published, simulator.sim.episode) == ([0, 0, 1], 0)
    leader.on_acknowledgement([0, 2 * MS, 0])
    assert (simulator.published, simulator.sim.episode) == ([0, 0, 1, 0], 1)
    with pytest.raises(Refused, match="did not answer within 5 s"):
        simulator.after(6)


def test_in_real_time_a_short_delay_is_made_up_for_and_a_pause_is_not():
    simulator = Simulator(RealTime)
    simulator.after(0.006)
    simulator.pace.set_running(False)
    simulator.after(10)
    simulator.pace.set_running(True)
    simulator.after(0.002)
    assert simulator.published == [3, 4]
