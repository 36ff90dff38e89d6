"""The controller's side of lockstep: one control step and one acknowledgement for each state."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Int64MultiArray

from superdex_ros.errors import InputError
from superdex_ros.host import Host
from superdex_ros.host.outputs import Messages
from superdex_ros.loop.state import wrench_sensors
from superdex_ros.nodes.cdr import StateDecoder, StateMessage
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.messages import ACKNOWLEDGEMENT_TOPIC, RELIABLE, stamp_ns, wrench_values

_FRAME = re.compile(r"episode (\d{1,18})(?: late (\d{1,18}))?", re.ASCII)


def to_frame(episode: int, late_ns: int) -> str:
    """A lockstep state's frame_id. A reset raises the episode, and a simulated delay makes the state late."""
    return f"episode {episode} late {late_ns}" if late_ns else f"episode {episode}"


def from_frame(frame: str) -> tuple[int, int] | None:
    """The episode and the lateness in ns. None for a state that is not from a simulator in lockstep."""
    match = _FRAME.fullmatch(frame)
    return (int(match[1]), int(match[2] or 0)) if match else None


class Lockstep:
    def __init__(self, entities: Entities, host: Host, send: Callable[[Messages], None]) -> None:
        robot = host.loop.robot
        self.now_ns = 0
        self._host, self._send, self._decoder = host, send, StateDecoder()
        self._state: tuple[StateMessage, int, int] | None = None  # with its episode and its lateness
        self._wrenches: list[Any] = [None] * len(wrench_sensors(robot))
        self._acknowledgement: list[int] = []
        self._publisher = entities.publisher(Int64MultiArray, ACKNOWLEDGEMENT_TOPIC, RELIABLE)
        entities.subscribe(JointState, robot.settings.state.topic, self._on_state, RELIABLE, raw=True)
        for index, name in enumerate(wrench_sensors(robot)):
            entities.subscribe(
                WrenchStamped, str(robot.settings.sensors[name].topic), partial(self._on_wrench, index), RELIABLE
            )

    @property
    def has_simulator(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def begin_episode(self, episode: int) -> None:
        self._host.restart()
        self.now_ns, self._acknowledgement = 0, [episode, -1]

    def _on_state(self, data: bytes) -> None:
        try:
            state = self._decoder.decode(data)
            # A real robot's states have no episode, so lockstep, which skips some checks, cannot drive one.
            if (frame := from_frame(state.frame)) is None:
                raise InputError("this state is not from a simulator in lockstep")
        except (InputError, RuntimeError) as error:
            self._host.drop_state(error)
            return
        self._state = (state, *frame)
        self._try_step()

    def _on_wrench(self, index: int, message: Any) -> None:
        self._wrenches[index] = message
        self._try_step()

    def _try_step(self) -> None:
        if self._state is None:
            return
        state, episode, late_ns = self._state
        host, key = self._host, [episode, state.stamp_ns]
        if key != self._acknowledgement[:2]:
            # A state with no joints is a tick whose message was lost, and its wrenches with it.
            if state.names and any(one is None or stamp_ns(one) != state.stamp_ns for one in self._wrenches):
                return
            if self._acknowledgement and (key[0] != self._acknowledgement[0] or key[1] < self.now_ns):
                self.begin_episode(key[0])
            self.now_ns = state.stamp_ns
            if state.names:
                host.receive_state(self.now_ns, self.now_ns, state.names, state.values, late_ns)
                for index, message in enumerate(self._wrenches):
                    host.assembler.update_wrench(self.now_ns - late_ns, index, wrench_values(message))
            messages = host.lockstep(self.now_ns)
            self._send(messages)
            self._acknowledgement = [*key, *(int(message is not None) for message in messages)]
        self._state, self._wrenches = None, [None] * len(self._wrenches)
        self._publisher.publish(Int64MultiArray(data=self._acknowledgement))
