"""A free-running robot's state and wrench topics, fed to a host."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from superdex_ros.errors import InputError
from superdex_ros.host import Host
from superdex_ros.host.host import lateness_ns
from superdex_ros.loop.state import wrench_sensors
from superdex_ros.nodes.cdr import StateDecoder
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.messages import LATEST, stamp_ns, wrench_values


def listen_to_state(entities: Entities, host: Host, on_state: Callable[[int], None] | None = None) -> None:
    """`on_state` is given the time of each new state of the first driver."""
    settings, decoder = host.loop.robot.settings, StateDecoder()
    first = host.state_log.arrivals[host.drivers[0].name]

    def receive(data: bytes) -> None:
        now_ns = time.monotonic_ns()
        try:
            stamp, _, names, values = decoder.decode(data)
        except (InputError, RuntimeError) as error:
            host.drop_state(error)
            return
        is_new = host.receive_state(now_ns, stamp, names, values, lateness_ns(stamp, time.time_ns()))
        if is_new and on_state and first and first[-1] == now_ns:
            on_state(now_ns)

    def receive_wrench(index: int, message: Any) -> None:
        late_ns = max(lateness_ns(stamp_ns(message), time.time_ns()) or 0, 0)
        host.assembler.update_wrench(time.monotonic_ns() - late_ns, index, wrench_values(message))

    # With one slot, a fast arm's messages would push out a slow hand's.
    qos = QoSProfile(depth=4 * len(host.drivers) - 3, reliability=ReliabilityPolicy.BEST_EFFORT)
    entities.subscribe(JointState, settings.state.topic, receive, qos, raw=True)
    for index, name in enumerate(wrench_sensors(host.loop.robot)):
        entities.subscribe(WrenchStamped, str(settings.sensors[name].topic), partial(receive_wrench, index), LATEST)
