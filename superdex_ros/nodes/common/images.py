"""Subscriptions to cameras, each as reliable as its publishers allow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from superdex_ros.nodes.common.entities import Entities

_CHECK_PERIOD_S = 0.5


@dataclass
class _Camera:
    topic: str
    callback: Callable[[Any], object]
    subscription: Any


class ImageSubscriptions:
    """Subscribes reliably, except to a topic that has a best-effort publisher, which that would not hear.

    An image travels in many packets, and a best-effort subscription loses it if any one of them is dropped.
    """

    def __init__(self, node: Any, entities: Entities) -> None:
        self._node, self._entities = node, entities
        self._cameras: list[_Camera] = []
        # ROS's own BEST_AVAILABLE chooses only once, and so would miss a driver that starts later.
        entities.every(_CHECK_PERIOD_S, self._follow_publishers)

    def add(self, topic: str, callback: Callable[[Any], object]) -> None:
        """Call `callback` with each Image on this topic."""
        self._cameras.append(_Camera(topic, callback, self._subscribe(topic, callback)))

    def _follow_publishers(self) -> None:
        for camera in self._cameras:
            if camera.subscription.qos_profile.reliability != self._reliability(camera.topic):
                self._entities.unsubscribe(camera.subscription)
                camera.subscription = self._subscribe(camera.topic, camera.callback)

    def _subscribe(self, topic: str, callback: Callable[[Any], object]) -> Any:
        qos = QoSProfile(depth=1, reliability=self._reliability(topic))
        return self._entities.subscribe(Image, topic, callback, qos)

    def _reliability(self, topic: str) -> Any:
        offers = [info.qos_profile.reliability for info in self._node.get_publishers_info_by_topic(topic)]
        return ReliabilityPolicy.BEST_EFFORT if ReliabilityPolicy.BEST_EFFORT in offers else ReliabilityPolicy.RELIABLE
