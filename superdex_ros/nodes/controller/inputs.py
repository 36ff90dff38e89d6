"""The controller's subscriptions for goals, actions and cancellations."""

from functools import partial
from typing import Any

from rclpy.serialization import deserialize_message
from std_msgs.msg import UInt64

from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.inputs import MAX_INPUT_BYTES, InputTopic, input_topics, tag_of
from superdex_ros.nodes.common.messages import RELIABLE
from superdex_ros.nodes.controller.client_feed import ClientFeed
from superdex_ros.runtime.pace import Pace


def listen_to_inputs(entities: Entities, pace: Pace, feed: ClientFeed) -> None:
    """Hand each input to the loop, and tell the clients what it said."""
    loop = pace.runtime.loop

    def on_input(topic: InputTopic, data: bytes) -> None:
        if len(data) > MAX_INPUT_BYTES:
            reason = f"the message has {len(data)} bytes, and the limit is {MAX_INPUT_BYTES}"
            feed.board.note_arrival(loop.refuse(pace.now_ns, topic.kind, reason), "")
        else:
            message = deserialize_message(data, topic.message_type)
            tag = tag_of(message)
            feed.board.note_arrival(pace.submit(topic.read(message, topic.arm), tag), tag)
        feed.publish_news()

    def on_cancel(message: Any) -> None:
        loop.cancel(pace.now_ns, message.data or None)
        feed.publish_news()

    for name, topic in input_topics([arm.name for arm in loop.groups.arms]).items():
        entities.subscribe(topic.message_type, f"~/{name}", partial(on_input, topic), RELIABLE, raw=True)
    entities.subscribe(UInt64, "~/cancel", on_cancel, RELIABLE)
