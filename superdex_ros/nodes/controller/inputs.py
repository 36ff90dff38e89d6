"""The controller's subscriptions for inputs and cancellations."""

from functools import partial
from typing import Any

from rclpy.serialization import deserialize_message
from std_msgs.msg import UInt64

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.inputs import Envelope, InputTopic, input_topics, marks_of
from superdex_ros.nodes.common.messages import RELIABLE
from superdex_ros.nodes.controller.client_feed import ClientFeed
from superdex_ros.runtime.pace import Pace


def listen_to_inputs(entities: Entities, pace: Pace, feed: ClientFeed) -> None:
    """Hand each input to the loop, and tell the clients what it said."""
    loop = pace.runtime.loop

    def on_input(topic: InputTopic, data: bytes) -> None:
        tag = ""
        try:
            if len(data) > topic.max_bytes:
                raise InputError(f"the message has {len(data)} bytes, and the limit is {topic.max_bytes}")
            message = deserialize_message(data, topic.message_type)
            tag, frame, sender = marks_of(message)
            sent = topic.read(message, Envelope(topic.arm, frame, pace.runtime.stamp_ns, loop.layout.period))
        except InputError as error:
            feed.note_arrival(loop.inputs.refuse(pace.now_ns, topic.kind, str(error)), tag)
        else:
            pace.offer(sent, tag, sender, partial(feed.note_arrival, tag=tag))

    def on_cancel(message: Any) -> None:
        pace.cancel(message.data or None)
        feed.publish_news()

    for name, topic in input_topics([arm.name for arm in loop.groups.arms]).items():
        entities.subscribe(topic.message_type, f"~/{name}", partial(on_input, topic), RELIABLE, raw=True)
    entities.subscribe(UInt64, "~/cancel", on_cancel, RELIABLE)
