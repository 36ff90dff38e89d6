import os
import re
import sys
import threading

import numpy as np
import pytest
from support import DATA, EXAMPLES, FR3, NO_FEEDFORWARD, Stepper, fr3_with_hand

from superdex_ros import Rig
from superdex_ros.errors import InputError
from superdex_ros.loop import Action, JointGoal
from superdex_ros.settings.merge import merge
from superdex_ros.trace import load_trace
from superdex_ros.trace.format import STEP, message_definition
from superdex_ros.trace.plot import plot_trace
from superdex_ros.trace.recorder import FlightRecorder, Recording
from superdex_ros.trace.replay import replay_trace
from superdex_ros.trace.writer import TraceWriter


@pytest.fixture
def recorded(superdex_rig):
    arm = superdex_rig("fr3_joint_actions")
    arm.play(np.linspace(0, 0.3, 60)[:, None] * np.arange(7) / 7)
    arm.set_gains("arm", kd=8)
    arm.advance(0.1)
    arm.stop()
    arm.close()
    return arm.trace_path


def test_a_trace_has_each_stage_as_a_field(recorded):
    trace = load_trace(recorded)
    assert trace.is_complete
    assert np.array_equal(trace.indices(), np.arange(len(trace.indices())))
    assert [row["action_id"] for row in trace.arrivals] == trace.goals["action_id"][:60].tolist() == list(range(1, 61))
    assert (trace.goals["goal_period_ns"][0], trace.goals["control_period_ns"][0]) == (33_333_333, 2_000_000)
    assert trace.steps["pass_index"][15:19].tolist() == [15, 16, 0, 1]
    assert trace.steps["goal_step"].sum() == len(trace.goals)
    assert trace.goals["was_set"][58:62].tolist() == [1, 1, 0, 0]
    assert trace.goals["slice_arm"][59, 6] == pytest.approx(0.3 * 6 / 7)
    assert trace.goals["goal_position"][59, 6] == pytest.approx(0.7854 + 0.5 * 0.3 * 6 / 7)
    step = trace.steps[500]
    law = 50 * (step["reference_position"] - step["state_position"]) + 5 * (
        step["reference_velocity"] - step["state_velocity"]
    )
    friction_and_damping = 0.248 + 0.21 * step["reference_velocity"][6]  # which are fed forward
    assert step["output_arm"][6] == pytest.approx(law[6])
    assert step["actuated"][6] == step["command_effort"][6] == pytest.approx(law[6] + friction_and_damping, abs=0.02)
    assert [event["kind"] for event in trace.events] == ["activate", "set_params", "stop"]
    assert trace.header["controller_classes"]["arm"].endswith(":ControllerBasicJscPd")
    assert (trace.header["format_version"], len(trace.header["model_hash"]), trace.header["bounds"]["effort"][0]) == (
        2,
        64,
        87,
    )


def test_an_independent_reader_decodes_every_message(recorded):
    highlevel = pytest.importorskip("rosbags.highlevel")
    trace, topics = load_trace(recorded), {}
    with highlevel.AnyReader([recorded]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    assert np.array_equal([step.command_effort for step in topics["/trace/step"]], trace.steps["command_effort"])
    assert np.array_equal([goal.goal_position for goal in topics["/trace/goal"]], trace.goals["goal_position"])
    assert topics["/trace/arrival"][-1].action_id == 60
    assert "stopped on request" in topics["/trace/event"][-1].json


def test_a_file_cut_anywhere_opens_up_to_the_cut(recorded, write):
    data, whole, lengths = recorded.read_bytes(), load_trace(recorded), []
    for cut in np.linspace(len(data) // 5, len(data) - 100, 12, dtype=int):
        part = load_trace(write("cut.mcap", data[:cut]))
        assert not part.is_complete
        assert part.steps.tobytes() == whole.steps[: len(part.steps)].tobytes()
        lengths.append(len(part.steps))
    assert lengths == sorted(lengths)
    assert 0 < lengths[5] < lengths[-1]
    assert replay_trace(load_trace(write("cut.mcap", data[: len(data) // 2]))).is_identical


def test_an_existing_file_is_never_overwritten(cli, write, tmp_path):
    path = write("mine.mcap", "precious")
    assert cli("run", "fr3", "--trace", path)[0] == 2
    assert path.read_text() == "precious"
    assert cli("run", "fr3", "--goal", "nose=1", "--trace", tmp_path / "new.mcap")[0] == 2
    assert not (tmp_path / "new.mcap").exists()


@pytest.mark.parametrize("profile", ["fr3_osc", "gen3", "mixed", DATA / "stored/config_1.yaml"], ids=str)
def test_replay_is_bit_for_bit_through_faults_resets_and_gain_changes(superdex_rig, write, profile):
    arm = superdex_rig("fr3", **fr3_with_hand(write)) if profile == "mixed" else superdex_rig(profile)
    for episode in range(2):
        arm.inject("state_jitter", size=0.004)
        arm.inject("encoder_noise", size=1e-5)
        arm.send_pose_goal(arm.tool_pose.translation + 0.05)
        arm.advance(0.3)
        with pytest.raises(InputError):
            arm.send_action([1])
        for name, gains in arm.loop.assembly.gains().items():
            arm.set_gains(name, **{key: np.multiply(value, 0.9) for key, value in gains.items()})
        arm.inject("state_loss", size=1, duration=0.1)
        arm.advance(0.2, allow_fault=True)
        arm.recover()
        arm.send_joint_goal({arm.joint_names[0]: 0.1})
        arm.advance(0.4)
        arm.reset(episode)
    result = replay_trace(arm.trace)
    assert result.is_identical, result
    assert np.isfinite(result.replayed).all(axis=1).sum() == arm.loop.control_steps > 250


def test_replay_names_the_first_command_that_differs(recorded):
    trace = load_trace(recorded)
    trace.steps["command_effort"][100, 3] = np.nextafter(trace.steps["command_effort"][100, 3], 99)
    assert "first difference is at 0.200 s" in (text := str(replay_trace(trace)))
    assert "fr3_joint4 was given" in text


def test_replay_shows_what_other_gains_would_have_commanded(recorded, cli, write):
    assert cli("replay", recorded)[:2] == (0, "All 1050 commands are identical.\n")
    halved = {
        "extends": "fr3_joint_actions",
        "controllers": {"arm": {"params": {"kp": {"fr3_joint4": 300}, "kd": {"fr3_joint4": 15}}}},
    }
    pure = recorded.with_name("pure.mcap")
    cli("run", write("b.yaml", {"extends": "fr3", **NO_FEEDFORWARD}), "--goal", "fr3_joint4=-2", "--trace", pure)
    status, output, _ = cli("replay", pure, "--config", write("c.yaml", merge(halved, NO_FEEDFORWARD)))
    before, after, _ = map(
        float, next(line for line in output.splitlines() if line.startswith("fr3_joint4 ")).split()[1:4]
    )
    assert (status, after) == (0, pytest.approx(before / 2, rel=0.01))
    assert (
        "must keep the trace's joints"
        in cli("replay", recorded, "--config", write("d.yaml", "extends: fr3\nrates: {control: 400}"))[2]
    )


def test_no_command_imports_a_class_that_the_trace_names_unless_asked(cli, tmp_path, monkeypatch):
    path = tmp_path / "own.mcap"
    monkeypatch.setattr(sys, "path", list(sys.path))
    cli("run", EXAMPLES / "own_controller/robot.yaml", "--goal", "fr3_joint1=0.1", "--duration", 0.2, "--trace", path)
    del sys.modules["joint_pid"]
    assert cli("explain", path)[0] == 0
    status, _, errors = cli("replay", path)
    assert (status, "joint_pid" in sys.modules) == (2, False)
    assert "would import joint_pid:JointPid" in errors
    assert cli("replay", path, "--allow-import")[0] == 0


def test_the_flight_recorder_keeps_ten_seconds_and_replay_refuses_it_once_wrapped():
    stepper = Stepper()
    recorder = FlightRecorder(stepper.loop)
    stepper.follow(9000)
    path = recorder.save("test").path
    recorder.wait()
    trace = load_trace(path)
    assert (len(trace.steps), trace.steps["time_ns"][-1]) == (5001, 8999 * stepper.period)
    with pytest.raises(InputError, match="had wrapped"):
        replay_trace(trace)


def test_a_slow_writer_costs_counted_records_and_no_steps(tmp_path, monkeypatch):
    stepper, disk, write = Stepper(), threading.Event(), TraceWriter.write
    threads = set()

    def slow_write(self, record):
        threads.add(threading.current_thread())
        disk.wait()
        write(self, record)

    monkeypatch.setattr(TraceWriter, "write", slow_write)
    stepper.loop.journal.index = 0  # as if the recording had begun before the activation
    recording = Recording(stepper.loop, tmp_path / "slow.mcap", background=True)
    assert all(record.command for record in stepper.follow(9000))
    disk.set()
    while recording._backlog:
        threading.Event().wait(0.01)
    assert threading.main_thread() not in threads
    stepper.follow(10)
    recording.close()
    trace = load_trace(recording.path)
    assert trace.dropped == 9010 - len(trace.steps) > 1000
    with pytest.raises(InputError, match=f"has a gap: {trace.dropped} records"):
        replay_trace(trace)


def test_a_full_disk_costs_counted_records_and_no_steps(tmp_path):
    stepper = Stepper()
    recording = Recording(stepper.loop, tmp_path / "full.mcap", background=False)
    stepper.send(JointGoal(tuple(FR3[:1]), (1.0,)))

    with open("/dev/full", "wb") as full:
        os.dup2(full.fileno(), recording._writer._file.fileno())
    for _ in range(2000):
        assert stepper.step(follow=True).command
        recording.drain()
    recording.close()
    assert recording.dropped > 1000
    assert "No space left" in recording.failure


def test_plot_writes_a_picture(recorded, cli, tmp_path):
    image = pytest.importorskip("matplotlib.image")
    assert cli("plot", recorded, "--joint", "fr3_joint7", "-o", tmp_path / "p.png")[0] == 0
    pixels = image.imread(tmp_path / "p.png")
    assert (
        np.abs(pixels[..., :3] - np.array([1, 0.498, 0.055])).max(axis=2) < 0.05
    ).sum() > 50  # the reference's orange
    assert "Did you mean" in cli("plot", recorded, "--joint", "fr3_joint", "-o", tmp_path / "p.png")[2]


def test_the_plot_has_a_row_for_a_gripper_that_is_driven_by_an_action(monkeypatch, tmp_path):
    pyplot, figures = pytest.importorskip("matplotlib.pyplot"), []
    with Rig("fr3_hand", trace=tmp_path / "open.mcap") as arm:
        arm.send_gripper_goal(0.5).wait()
    monkeypatch.setattr(pyplot, "close", figures.append)
    plot_trace(load_trace(tmp_path / "open.mcap"), output=tmp_path / "p.png")
    (row,) = [axis for axis in figures[0].axes if "fr3_finger_joint1" in axis.get_ylabel()]
    assert row.lines[-1].get_ydata()[-1] == pytest.approx(0.02, abs=0.002)


def test_a_stored_trace_still_opens_whole_and_replays():
    trace = load_trace(DATA / "stored/trace_1.mcap")
    assert (len(trace.steps), len(trace.goals), len(trace.arrivals), trace.is_complete) == (50, 4, 4, True)
    result = replay_trace(trace)
    # Its gains change before step 25. It was recorded with a jump there, where this loop fades the new gains in.
    np.testing.assert_allclose(result.replayed[:25], result.recorded[:25], atol=1e-9)  # machines may round differently
    assert np.isfinite(result.replayed).all()


def test_a_stored_trace_of_format_2_opens_whole():
    trace = load_trace(DATA / "stored/trace_2.mcap")
    assert (len(trace.steps), trace.modes, trace.is_complete) == (40, ["default", "soft"], True)
    assert [row["status"] for row in trace.statuses] == ["replaced", "cancelled"]
    assert np.isfinite(replay_trace(trace).replayed).all()


def test_format_1_is_read_as_the_present_format_and_replay_says_what_it_cannot_reproduce(cli):
    trace = load_trace(DATA / "stored/trace_1.mcap")
    assert (trace.statuses, trace.signals, list(trace.header["modes"])) == ([], {}, ["default"])
    assert "replay cannot reproduce what has changed" in cli("replay", DATA / "stored/trace_1.mcap")[1]
    assert cli("explain", DATA / "stored/trace_1.mcap")[2] == ""


def test_a_trace_has_groups_modes_statuses_and_efforts_on_a_time_that_never_restarts(superdex_rig, write):
    arm = superdex_rig("fr3", **fr3_with_hand(write), modes={"slow": {"reference": {"velocity": 0.1}}})
    arm.send_joint_goal(fr3_joint1=0.1).wait()
    arm.set_mode("slow")
    arm.home()
    arm.advance(0.2)
    arm.reset()
    arm.advance(0.1)
    trace = arm.trace
    assert [group["name"] for group in trace.header["groups"]] == ["arm", "gripper"]
    assert [(row["action_id"], row["status"]) for row in trace.statuses] == [(1, "reached"), (2, "cancelled")]
    assert [list(trace.header["modes"])[mode] for mode in trace.steps["mode"][[0, -51, -50]]] == [
        "default",
        "slow",
        "default",
    ]
    assert set(np.diff(trace.steps["time_ns"])) == {2_000_000}
    assert abs(trace.steps["state_effort"][:, 0]).max() > 1


def test_a_save_that_fails_says_so_and_leaves_no_empty_file(monkeypatch, ros_home, cli, write):
    def on_a_full_disk(self, *arguments):
        make(self, *arguments)
        os.truncate(self.path, 0)
        with open("/dev/full", "wb") as full:
            os.dup2(full.fileno(), self._file.fileno())

    make = TraceWriter.__init__
    monkeypatch.setattr(TraceWriter, "__init__", on_a_full_disk)
    status, output, errors = cli(
        "run", write("a.yaml", "extends: fr3\nsim: {faults: [{kind: nan_position, start: 0.1}]}")
    )
    assert (status, "superdex-ros explain" in output) == (1, False)
    assert "could not save the flight recorder: [Errno 28] No space left" in errors
    assert not list(ros_home.rglob("*.mcap"))


def test_a_refused_input_is_not_kept_whole():
    stepper = Stepper("fr3_joint_actions")
    for sent in (Action((0.0,) * 307_200), JointGoal(("x" * 10**6,), (0.0,))):
        record = stepper.send(sent)
        assert record.sent is None
        assert 0 < len(record.refusal) < 1100


def test_field_names_are_ones_that_ros_allows(superdex_rig):
    gravity = {"type": "CORIOLIS_COMPENSATION", "add": True}
    arm = superdex_rig("fr3", controllers={"My__Arm_": gravity, "my_arm": gravity})
    arm.advance(0.01)
    assert arm.trace.has("output_My__Arm_")
    names = [line.split()[1] for line in message_definition(STEP, arm.trace.header).splitlines()]
    assert all(re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) for name in names)
    assert {"output_my_arm", "output_my_arm_2"} <= set(names)
