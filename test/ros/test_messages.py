"""The fast paths for bytes, against rclpy's own serialisation."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from support import make_loop

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.cdr import CommandEncoder, StateDecoder
from superdex_ros.nodes.common.messages import command_message, interface, stamp
from superdex_ros.safety.driver_message import POSITION, Command, DriverMessage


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
            rows = [list(row) or [np.nan] * len(names) for row in (position, message.velocity, message.effort)]
            np.testing.assert_array_equal(decoded.values, np.ravel(rows))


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
    monkeypatch.setattr("superdex_ros.nodes.common.cdr._shape_of", None)
    assert decoder.decode(data).values[:4].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("prefix", ["", "l_", "left_"])
@pytest.mark.parametrize("profile", ["fr3", "gen3", "ur5e_position"])
def test_commands_encode_as_rclpy_writes_them(profile, prefix):
    loop = make_loop(profile, prefix=prefix)
    (driver,), (planner,) = loop.drivers, loop.stopping.planners
    encoder, random = CommandEncoder(driver), np.random.default_rng(0)
    for _ in range(2):
        command = Command(loop.robot.home, *random.normal(size=(2, loop.robot.size)))
        trajectories = [DriverMessage.single(POSITION, random.normal(size=loop.robot.size))]
        if planner.driver_plays_it:
            trajectories += [planner.plan(command), planner.immediate_plan(command, 0)]
        for trajectory in trajectories:
            message = deserialize_message(encoder.encode(trajectory), interface(driver.message_type))
            assert message == command_message(driver, trajectory)
            np.testing.assert_equal(driver.from_ros(message), trajectory)
