"""The fast paths for bytes, against rclpy's own serialisation."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from support import make_loop

from superdex_ros.errors import InputError
from superdex_ros.host import Host
from superdex_ros.loop.records import Command
from superdex_ros.loop.trajectory import POSITION, Trajectory
from superdex_ros.nodes.cdr import CommandEncoder, StateDecoder
from superdex_ros.nodes.messages import command_type, from_trajectory, stamp, to_trajectory


def test_states_of_every_shape_decode_as_rclpy_reads_them():
    random, decoder = np.random.default_rng(0), StateDecoder()
    for trial in range(150):
        names = ["".join(random.choice(list("abcé_"), random.integers(1, 4))) for _ in range(random.integers(0, 4))]
        frame, has_velocity, has_effort = "f" * random.integers(0, 9), *random.integers(0, 2, 2)
        for repeat in range(3):
            position, velocity = random.normal(size=(2, len(names))).tolist()
            message = JointState(
                name=names, position=position, velocity=velocity * has_velocity, effort=position * has_effort
            )
            message.header.stamp, message.header.frame_id = stamp(trial * 10**9 + repeat), frame
            decoded = decoder.decode(serialize_message(message))
            assert decoded[:3] == (trial * 10**9 + repeat, frame, tuple(names))
            np.testing.assert_array_equal(
                decoded.values, position + (velocity if has_velocity else [np.nan] * len(names))
            )


def test_a_known_shape_takes_the_fast_path_and_a_short_array_is_refused(monkeypatch):
    decoder, data = (
        StateDecoder(),
        serialize_message(JointState(name=["a", "bc"], position=[1.0, 2.0], velocity=[3.0, 4.0])),
    )
    decoder.decode(data)
    with pytest.raises(InputError, match="2 names, 1 positions"):
        decoder.decode(
            serialize_message(JointState(name=["a", "bc"], position=[1.0], velocity=[3.0, 4.0], effort=[1.0]))
        )
    monkeypatch.setattr("superdex_ros.nodes.cdr._shape_of", None)
    assert decoder.decode(data).values.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("prefix", ["", "l_", "left_"])
@pytest.mark.parametrize("profile", ["fr3", "gen3", "ur5e_position"])
def test_commands_encode_as_rclpy_writes_them(profile, prefix):
    loop = make_loop(profile, prefix=prefix)
    (driver,), (planner,) = Host(loop).drivers, loop.stopping.planners
    encoder, random = CommandEncoder(driver), np.random.default_rng(0)
    for _ in range(2):
        command = Command(loop.robot.home, *random.normal(size=(2, loop.robot.size)))
        trajectories = [Trajectory.single(POSITION, random.normal(size=loop.robot.size))]
        if planner.driver_plays_it:
            trajectories += [planner.plan(command), planner.immediate_plan(command, 0)]
        for trajectory in trajectories:
            message = deserialize_message(encoder.encode(trajectory), command_type(driver))
            assert message == from_trajectory(driver, trajectory)
            np.testing.assert_equal(to_trajectory(driver, message), trajectory)
