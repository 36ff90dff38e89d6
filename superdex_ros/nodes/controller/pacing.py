"""The timers and topics that make the controller take its steps, free running or in lockstep."""

from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Int64MultiArray

from superdex_ros.errors import InputError
from superdex_ros.finding import Finding
from superdex_ros.nodes.common.cdr import StateDecoder
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import ACKNOWLEDGEMENT_TOPIC, RELIABLE, stamp_ns, wrench_values
from superdex_ros.nodes.controller.state_feed import listen_to_state
from superdex_ros.runtime.free_running import FreeRunning
from superdex_ros.runtime.lockstep import Lockstep, LockstepFollower, from_message


def run_free(entities: Entities, pace: FreeRunning) -> None:
    """Start a timer for the goal step, and let a timer or the state trigger the control step."""
    settings = pace.runtime.loop.settings
    entities.every(1 / settings.rates.goal, pace.on_goal_timer)
    if settings.trigger == "timer":
        listen_to_state(entities, pace.runtime)
        entities.every(1 / settings.rates.control, pace.on_control_timer)
        return

    def watch_for_silence() -> None:
        if (period_ns := pace.watch_for_silence()) != watchdog.timer_period_ns:
            watchdog.timer_period_ns = period_ns
            watchdog.reset()

    listen_to_state(entities, pace.runtime, pace.on_state)
    watchdog = entities.every(pace.patience_ns / 1e9, watch_for_silence)


def follow_simulator(entities: Entities, pace: Lockstep) -> Callable[[], Finding]:
    """Take a step for each state of a simulator in lockstep. Returns the check that one is there."""
    runtime, loop, decoder = pace.runtime, pace.runtime.loop, StateDecoder()
    publisher = entities.publisher(Int64MultiArray, ACKNOWLEDGEMENT_TOPIC, RELIABLE)
    follower = LockstepFollower(pace, lambda answer: publisher.publish(Int64MultiArray(data=answer)))

    def on_state(data: bytes) -> None:
        try:
            state = from_message(*decoder.decode(data))
        except (InputError, RuntimeError) as error:
            runtime.drop_state(error)
            return
        follower.on_state(state)

    def on_wrench(index: int, message: Any) -> None:
        follower.on_wrench(index, stamp_ns(message), wrench_values(message))

    def check() -> Finding:
        if publisher.get_subscription_count():
            return Finding("lockstep", True, "the simulator takes our steps")
        return Finding("lockstep", False, "no simulator takes our steps. Start the sim node with lockstep:=true")

    entities.subscribe(JointState, loop.settings.state.topic, on_state, RELIABLE, raw=True)
    for index, name in enumerate(loop.sources.wrench_sensors):
        entities.subscribe(WrenchStamped, str(loop.settings.sensors[name].topic), partial(on_wrench, index), RELIABLE)
    return check
