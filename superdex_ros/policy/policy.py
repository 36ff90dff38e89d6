"""From the robot's state to an action. The node and the in-process runner both use this."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array, finite
from superdex_ros.errors import InputError, Refused, blaming, unknown
from superdex_ros.goals.parts import ActionLayout
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.state import NEVER, State, source_timeouts_ns, unwrapped
from superdex_ros.model.robot import Robot
from superdex_ros.policy.network import Network
from superdex_ros.policy.observations import Inputs, Term


class Policy:
    def __init__(self, robot: Robot) -> None:
        with blaming(robot.settings.origins):
            if (settings := robot.settings.policy) is None:
                raise InputError("the config names no policy", "policy")
            layout, tool = ActionLayout(robot), Assembly(robot).tool
            self.terms = [Term(name, entry, robot, layout, tool) for name, entry in settings.observations.items()]
            self._network = network = Network(Path(settings.file))
            self.observation_width, self.action_width = sum(term.width for term in self.terms), layout.width
            if self.observation_width != network.observation_width:
                widths = ", ".join(f"{term.name} {term.width}" for term in self.terms)
                problem = (
                    f"these give {self.observation_width} values ({widths}), and the network takes "
                    f"{network.observation_width}"
                )
                raise InputError(problem, "policy.observations")
            if layout.width != network.action_width:
                raise InputError(
                    f"these take {layout.width} values, and the network gives {network.action_width}", "actions.parts"
                )
        self._robot, self._timeouts_ns = robot, source_timeouts_ns(robot)
        self.topic_terms = {term.name: term.settings for term in self.terms if term.settings.source == "topic"}
        self._topics: dict[str, Array] = {}
        self._received_ns: dict[str, int] = {}
        self.reset()

    def reset(self) -> None:
        """Forget the history, the last action, the recurrent state, and what came on topics."""
        self._network.reset()
        for term in self.terms:
            term.reset()
        self.observation = np.zeros(self.observation_width)
        self._last_action = np.zeros(self.action_width)
        self._position: Array | None = None
        self._topics.clear()
        self._received_ns.clear()

    def receive(self, now_ns: int, term: str, values: ArrayLike) -> None:
        """The latest value of an observation that comes on a topic."""
        if term not in self.topic_terms:
            raise InputError(unknown("topic observation", term, self.topic_terms))
        array = np.array(values, dtype=np.float64).ravel()
        if len(array) != self.topic_terms[term].size or not finite(array):
            raise InputError(
                f"the observation {term!r} needs {self.topic_terms[term].size} finite values; got {len(array)}"
            )
        self._topics[term], self._received_ns[term] = array, now_ns

    def act(self, now_ns: int, state: State) -> Array:
        """Raises `Refused` where an input is missing or stale: with no action, the arm stays where it is."""
        if now_ns - state.received_ns > self._timeouts_ns[state.oldest]:
            raise Refused(f"the state is {'missing' if state.received_ns == NEVER else 'stale'}")
        for name, settings in self.topic_terms.items():
            if name not in self._topics or now_ns - self._received_ns[name] > settings.timeout * 1e9:
                raise Refused(
                    f"the observation {name!r} on {settings.topic} is {'stale' if name in self._topics else 'missing'}"
                )
        if not finite(state.motion[0]):
            raise Refused("the state is not finite")
        self._position = unwrapped(
            state.motion[0], self._robot.home if self._position is None else self._position, self._robot.continuous
        )
        inputs = Inputs(self._position, state.motion[1], self._last_action, self._topics)
        try:
            self.observation = np.concatenate([term.observe(inputs) for term in self.terms])
        except InputError as error:
            raise Refused(str(error)) from None
        action = self._network.act(self.observation)
        if not finite(action):
            raise Refused("the network's output is not finite")
        self._last_action = action
        return action
