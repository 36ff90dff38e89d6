"""From the robot's state to an action. The node and the in-process runner both use this."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array, finite
from superdex_ros.errors import InputError, Refused, errors_at_lines, unknown
from superdex_ros.model.groups import Groups
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import unwrapped
from superdex_ros.motion.parts import ActionLayout
from superdex_ros.policy.network import Network
from superdex_ros.policy.observations import Inputs, Term
from superdex_ros.settings.action_keys import PolicySettings
from superdex_ros.settings.schema import Settings


def policy_settings(settings: Settings) -> PolicySettings:
    """The config's `policy`. Raises `InputError` if it has none."""
    with errors_at_lines(settings.origins):
        if settings.policy is None:
            raise InputError("the config names no policy", "policy")
    return settings.policy


class Policy:
    """A network with its observations. `robot` and `groups` must be those of the loop that it drives."""

    def __init__(self, settings: Settings, robot: RobotModel, groups: Groups) -> None:
        own = policy_settings(settings)
        with errors_at_lines(settings.origins):
            layout = ActionLayout(robot, groups, settings.actions, settings.rates.goal)
            self.terms = [Term(name, entry, robot, groups, layout) for name, entry in own.observations.items()]
            self._network = network = Network(Path(own.file))
            self.observation_width, self.action_width = sum(term.width for term in self.terms), layout.width
            if self.observation_width != network.observation_width:
                widths = ", ".join(f"{term.name} {term.width}" for term in self.terms)
                problem = f"these give {self.observation_width} values ({widths})"
                raise InputError(f"{problem}, and the network takes {network.observation_width}", "policy.observations")
            if layout.width != network.action_width:
                problem = f"these take {layout.width} values, and the network gives {network.action_width}"
                raise InputError(problem, "actions.parts")
        self._robot = robot
        self.topic_terms = {term.name: term.settings for term in self.terms if term.settings.source == "topic"}
        self.observation = np.zeros(self.observation_width)
        self._last_action: Array = np.zeros(self.action_width)
        self._position = robot.home
        self._start: str | None = None
        self._topics: dict[str, Array] = {}
        self._received_ns: dict[str, int] = {}

    def reset(self) -> None:
        """Forget everything, including what came on topics."""
        self._start = None
        self._topics.clear()
        self._received_ns.clear()

    def receive(self, now_ns: int, term: str, values: ArrayLike) -> None:
        """Take the latest value of an observation that comes on a topic."""
        if term not in self.topic_terms:
            raise InputError(unknown("topic observation", term, self.topic_terms))
        array = np.array(values, dtype=np.float64).ravel()
        if len(array) != self.topic_terms[term].size or not finite(array):
            raise InputError(
                f"the observation {term!r} needs {self.topic_terms[term].size} finite values; got {len(array)}"
            )
        self._topics[term], self._received_ns[term] = array, now_ns

    def act(self, now_ns: int, start: str, position: Array, velocity: Array) -> Array:
        """The action for this state of every DOF. Raises `Refused` if an input is missing, stale or not finite.

        `start` names the loop's present run. When it changes, the history and the recurrent state begin anew.
        """
        if start != self._start:
            self._begin(start)
        for name, settings in self.topic_terms.items():
            if name not in self._topics:
                raise Refused(f"the observation {name!r} on {settings.topic} is missing")
            if now_ns - self._received_ns[name] > settings.timeout * 1e9:
                raise Refused(f"the observation {name!r} on {settings.topic} is stale")
        if not finite(position):
            raise Refused("the state is not finite")
        # From the turn nearest to home, which is the one that the policy was trained on.
        self._position = unwrapped(position, self._position, self._robot.continuous)
        inputs = Inputs(self._position, velocity, self._last_action, self._topics)
        try:
            self.observation = np.concatenate([term.observe(inputs) for term in self.terms])
        except InputError as error:
            raise Refused(str(error)) from None
        action = self._network.act(self.observation)
        if not finite(action):
            raise Refused("the network's output is not finite")
        self._last_action = action
        return action

    def _begin(self, start: str) -> None:
        self._network.reset()
        for term in self.terms:
            term.reset()
        self._start, self._position, self._last_action = start, self._robot.home, np.zeros(self.action_width)
