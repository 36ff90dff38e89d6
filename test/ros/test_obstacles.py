"""What RViz and the monitor are told of the obstacles."""

import pytest
from visualization_msgs.msg import Marker, MarkerArray

from superdex_ros.nodes.common.messages import LATCHED
from superdex_ros.nodes.controller.node import ControllerNode
from superdex_ros.nodes.sim.node import SimNode


def test_the_controller_publishes_its_obstacles_and_the_nearest_pair(bench):
    config = bench.config(
        prefix="left_",
        base_pose={"translation": [1, 0, 0]},
        obstacles={"pole": {"type": "capsule", "start": [1.45, 0, 0], "end": [1.45, 0, 1], "radius": 0.01}},
        collision={
            "shapes": {"hand": {"link": "fr3_link8", "type": "box", "position": [0, 0, 0.05], "size": [0.1] * 3}}
        },
    )
    for kind in (SimNode, ControllerNode):
        bench.node(kind, config=config, lockstep=True, autostart=True)
    bench.wait(lambda: "mm apart" in bench.message_of("controller: clearance"))
    values = {pair.key: pair.value for pair in bench.statuses["controller: clearance"].values}
    assert (values["second"], float(values["distance (m)"])) == ("pole", pytest.approx(0.05, abs=0.03))

    arrays = []
    bench.entities.subscribe(MarkerArray, "controller/obstacles", arrays.append, LATCHED)
    bench.wait(lambda: arrays)
    clear, hand, table, pole, *ends = arrays[0].markers
    assert (clear.action, table.ns, [end.type for end in ends]) == (Marker.DELETEALL, "table", [Marker.SPHERE] * 2)
    assert (hand.header.frame_id, hand.pose.position.z, hand.scale.x) == ("left_fr3_link8", 0.05, 0.1)
    assert (pole.header.frame_id, pole.scale.x, pole.scale.z) == ("left_base", 0.02, 1.0)
    assert (pole.pose.position.x, ends[1].pose.position.z) == pytest.approx((0.45, 1.0))
