"""A config's policy in a session, with no ROS of its own."""

import logging

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.errors import InputError, Refused
from superdex_ros.motion.action import Action
from superdex_ros.policy.policy import Policy
from superdex_ros.runtime.pace import POLICY
from superdex_ros.runtime.runtime import JointSample
from superdex_ros.sim.session import Session

log = logging.getLogger(__name__)


class PolicyRunner:
    """Shows the policy the state that each goal step is about to use, as in training, and sends its action."""

    def __init__(self, session: Session) -> None:
        loop = session.loop
        self._session = session
        self.policy = Policy(loop.settings, loop.robot, loop.groups)
        self._held: dict[str, ArrayLike] = {}
        self._has_acted = False
        self._failure = ""
        session.pace.show_policy = self._act
        session.after_step = self._raise_failure

    def set_observation(self, term: str, values: ArrayLike) -> None:
        """Give a value in place of a topic. It holds until it is set again."""
        self.policy.receive(self._session.pace.now_ns, term, values)
        self._held[term] = np.array(values)

    def require_topics(self) -> None:
        """Raise `InputError` unless every observation that would come on a topic has a value."""
        for name, settings in self.policy.topic_terms.items():
            if name not in self._held:
                raise InputError(
                    f"the observation {name!r} would come on {settings.topic}. Give it with --observe {name}=X,Y,..."
                )

    def _act(self, sample: JointSample) -> None:
        pace = self._session.pace
        for term, values in self._held.items():
            self.policy.receive(pace.now_ns, term, values)
        try:
            action = self.policy.act(pace.now_ns, pace.observation_label, sample.position, sample.velocity)
        except Refused as error:
            if self._has_acted:
                log.warning("the policy gave no action: %s", error)
            else:  # with no fault to explain it, this would pass for an arm at rest
                self._failure = f"the policy gives no action: {error}"
            return
        self._has_acted = True
        pace.submit(Action(tuple(action.tolist())), sender=POLICY)  # a refusal is counted, as on a topic

    def _raise_failure(self) -> None:
        """Outside the step, which over ROS runs in a node's callback."""
        failure, self._failure = self._failure, ""
        if failure:
            raise Refused(failure)
