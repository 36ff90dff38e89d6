"""Streams, twists, trajectories and a gamepad, as a user's own node sends them."""

import sys

import pytest
from bench import POSITION_ARM
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import Joy
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint, MultiDOFJointTrajectory

from superdex_ros.errors import InputError
from superdex_ros.loop import Action, Chunk, JointGoal, PoseGoal, Trajectory, Twist
from superdex_ros.nodes.common.inputs import Envelope, input_message, input_topics, marks_of
from superdex_ros.nodes.common.messages import duration, stamp
from superdex_ros.nodes.controller.node import ControllerNode
from superdex_ros.nodes.sim.node import SimNode


@pytest.mark.parametrize(
    "sent",
    [
        JointGoal(("a",), (0.5,)),
        PoseGoal((1.0, 2.0, 3.0), None, "base", "left"),
        Action((1.0, 2.0)),
        Chunk(((1.0, 2.0), (3.0, 4.0)), 1_800_000_000_123_456_789, 250_000_000),
        Chunk(((1.0, 2.0),)),
        Chunk(()),
        Chunk((), failure="it is gone"),
        Twist((1.0, 2.0, 3.0), (4.0, 5.0, 6.0), "tool", None, "left"),
        Twist((1.0, 2.0, 3.0), (4.0, 5.0, 6.0), "", 1.25),
        Trajectory(("a", "b"), (0.0, 1.5), ((1.0, 2.0), (3.0, 4.0)), ((5.0, 6.0), (0.0, 0.0))),
    ],
)
def test_an_input_its_tag_and_its_sender_survive_their_message(sent):
    name, message = input_message(sent, 12_345_678_901, "hand")
    topic, (tag, frame, sender) = input_topics(["left"])[name], marks_of(message)
    assert (topic.read(message, Envelope(topic.arm, frame, 0, 0.1)), tag, sender) == (sent, "12345678901", "hand")


def test_a_chunks_rows_must_be_a_goal_period_apart_if_they_have_times():
    def read(times, **fields):
        points = [JointTrajectoryPoint(positions=[1.0], time_from_start=duration(one)) for one in times]
        return input_topics([])["action_chunk"].read(JointTrajectory(points=points, **fields), Envelope("", "", 7, 0.1))

    assert read([0, 0.1, 0.2]) == read([0, 0, 0]) == Chunk(((1.0,),) * 3)
    assert read([0.1, 0.2]).start_ns == 100_000_007
    with pytest.raises(InputError, match=r"50\.0 ms apart, and the goal period is 100\.0 ms"):
        read([0, 0.05, 0.1])
    with pytest.raises(InputError, match="Leave joint_names empty"):
        read([0], joint_names=["a"])


def test_a_trajectory_is_played_from_its_stamp_and_bad_messages_are_refused(bench):
    config = bench.config(**POSITION_ARM)
    sim = bench.node(SimNode, config=config, autostart=True)
    controller = bench.node(ControllerNode, config=config, autostart=True)
    bench.wait_until_running()
    inputs, point = (
        controller.runtime.loop.inputs,
        JointTrajectoryPoint(positions=[0.1], time_from_start=Duration(sec=1)),
    )
    trajectory = JointTrajectory(joint_names=["shoulder_pan_joint"], points=[point])
    bench.publish("controller/trajectory", trajectory)
    bench.wait(lambda: sim.sim.plant.position[0] > 0.099 and sim.sim.now_ns > 2e9)

    trajectory.header.stamp = stamp(1)
    bench.publish("controller/trajectory", trajectory)
    bench.wait(lambda: "the trajectory ended" in inputs.last_refusal)
    point.effort = [1.0]
    bench.publish("controller/trajectory", trajectory)
    bench.wait(lambda: "has efforts" in inputs.last_refusal)
    bench.publish("controller/timed_twist", MultiDOFJointTrajectory())
    bench.wait(lambda: "one point, with one velocity" in inputs.last_refusal)


def test_a_gamepad_jogs_a_running_arm_and_another_senders_twist_is_refused(bench):
    """In slow lockstep, so that however busy the machine is, the twists come often enough to be a stream."""
    options = {"config": bench.config(**POSITION_ARM), "lockstep": True, "autostart": True}
    sim, controller = bench.node(SimNode, speed=0.2, **options), bench.node(ControllerNode, **options)
    bench.wait_until_running()
    start, inputs = sim.sim.plant.position, controller.runtime.loop.inputs
    bench.process(sys.executable, "-m", "superdex_ros", "teleop", "--live", "--joy", "--dead-man", "0")

    def hold(up, condition, *others):
        message = Joy(axes=[0.0, 0.0, 0.0, up], buttons=[int(up != 0)])
        messages = [("joy", message), *others]
        bench.wait(lambda: condition() or any(bench.publish(*one) for one in messages) or bench.idle(0.05))

    def has_moved():
        bench.publish("joy", Joy(axes=[0.0] * 4, buttons=[0]))  # again and again, in case it missed that
        bench.idle(0.1)
        return inputs.arrivals

    hold(1.0, has_moved)
    hold(1.0, lambda: abs(sim.sim.plant.position - start).max() > 0.02)
    hold(1.0, lambda: "is streaming to the group 'arm'" in inputs.last_refusal, ("controller/twist", TwistStamped()))
