"""A free-running robot's state and wrench topics, fed to a runtime."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.cdr import StateDecoder
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import LATEST, stamp_ns, wrench_values
from superdex_ros.runtime.runtime import Runtime, lateness_ns


def listen_to_state(entities: Entities, runtime: Runtime, on_state: Callable[[int], None] | None = None) -> None:
    """Subscribe to them. `on_state` is given the time of each new state of the first driver."""
    settings, decoder = runtime.loop.settings, StateDecoder()
    drivers = runtime.loop.drivers

    def receive(data: bytes) -> None:
        now_ns = time.monotonic_ns()
        try:
            stamp, _, names, values = decoder.decode(data)
        except (InputError, RuntimeError) as error:
            runtime.drop_state(error)
            return
        heard = runtime.receive_state(now_ns, stamp, names, values, lateness_ns(stamp, time.time_ns()))
        if on_state and drivers[0].name in heard:
            on_state(now_ns)

    def receive_wrench(index: int, message: Any) -> None:
        late_ns = max(lateness_ns(stamp_ns(message), time.time_ns()) or 0, 0)
        runtime.merger.update_wrench(time.monotonic_ns() - late_ns, index, wrench_values(message))

    # With one slot, a fast arm's messages would push out a slow hand's.
    topics = Counter([settings.state.topic] * len(drivers) + [one.state_topic for one in runtime.loop.grippers.drivers])
    for topic, count in topics.items():
        qos = QoSProfile(depth=4 * count - 3, reliability=ReliabilityPolicy.BEST_EFFORT)
        entities.subscribe(JointState, topic, receive, qos, raw=True)
    for index, name in enumerate(runtime.loop.sources.wrench_sensors):
        entities.subscribe(WrenchStamped, str(settings.sensors[name].topic), partial(receive_wrench, index), LATEST)
