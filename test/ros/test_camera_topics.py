"""Subscribing to a camera, however its driver publishes."""

from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image

from superdex_ros.nodes.common.images import ImageSubscriptions


def test_a_camera_is_heard_reliably_until_a_best_effort_driver_starts(bench):
    widths = []
    ImageSubscriptions(bench.probe, bench.entities).add("eye", lambda image: widths.append(image.width))

    def reliability_once_heard(qos, width):
        publisher = bench.entities.publisher(Image, "eye", qos)
        bench.wait(lambda: publisher.publish(Image(width=width)) or width in widths)
        (subscription,) = [one for one in bench.probe.subscriptions if one.topic_name == "/eye"]
        return subscription.qos_profile.reliability

    assert reliability_once_heard(1, width=1) == ReliabilityPolicy.RELIABLE
    assert reliability_once_heard(qos_profile_sensor_data, width=2) == ReliabilityPolicy.BEST_EFFORT
