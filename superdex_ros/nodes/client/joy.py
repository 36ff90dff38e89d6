"""Listening to a gamepad."""

from collections import deque
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from sensor_msgs.msg import Joy

from superdex_ros.errors import InputError
from superdex_ros.nodes.client.background_node import BackgroundNode
from superdex_ros.nodes.common.messages import LATEST


class JoyListener:
    """Keeps only the newest message, and gives it once. A gamepad that falls silent so moves nothing."""

    def __init__(self, namespace: str, topic: str) -> None:
        self._newest: deque[Any] = deque(maxlen=1)
        self._node = BackgroundNode(namespace)
        try:
            self._node.set_up(lambda connection: connection.entities.subscribe(Joy, topic, self._newest.append, LATEST))
        except InvalidTopicNameException as error:
            self.close()
            raise InputError(f"--joy {topic!r}: {str(error).splitlines()[0]}") from None

    def take(self) -> tuple[list[float], list[int]] | None:
        """The axes and the buttons, if a message has come since the last call."""
        if not self._newest:
            return None
        message = self._newest.pop()
        return list(message.axes), list(message.buttons)

    def close(self) -> None:
        self._node.close()
