"""The controller node, with a timer around each stage of a tick. When it ends, it prints their mean times in us."""

import atexit
import json
import runpy
import statistics

from rclpy.publisher import Publisher
from report import timed

from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.nodes.common.cdr import CommandEncoder, StateDecoder
from superdex_ros.runtime.outputs import Outputs
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.runtime.state_merger import StateMerger

LAST_CALLS = 2000  # which leaves out those of the checks at the start
# Each method with how often a tick calls it. The state comes at twice the control rate.
STAGES = {
    "reading the states": [(StateDecoder, "decode", 2), (Runtime, "receive_state", 2), (StateMerger, "state", 1)],
    "the control step": [(ControlLoop, "step", 1)],
    "the stop plan, and its bytes": [(Outputs, "commanding", 1), (CommandEncoder, "encode", 1)],
    "rclpy's publish": [(Publisher, "publish", 1)],
}
durations: dict[str, list[float]] = {}


def report() -> None:
    means_us = {method: statistics.mean(own[-LAST_CALLS:]) * 1e6 for method, own in durations.items()}
    print(json.dumps({stage: sum(count * means_us[one] for _, one, count in calls) for stage, calls in STAGES.items()}))


for calls in STAGES.values():
    for owner, method, _ in calls:
        timed(owner, method, durations.setdefault(method, []))
atexit.register(report)
runpy.run_module("superdex_ros.nodes.controller", run_name="__main__")
