"""A config's policy in a session, with no ROS of its own."""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.errors import InputError, Refused
from superdex_ros.goals.goal import Action
from superdex_ros.loop.state import StateAssembler
from superdex_ros.policy.policy import Policy
from superdex_ros.sim.session import Session


class PolicyRunner:
    """Before each goal step the policy sees the state that the loop is about to see, as it did in training."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.policy = Policy(session.loop.robot)
        self._assembler = StateAssembler(session.loop.robot, wrenches=False)
        self._held: dict[str, ArrayLike] = {}

    def set_observation(self, term: str, values: ArrayLike) -> None:
        """In place of a topic. The value holds until it is set again."""
        self.policy.receive(self._session.sim.now_ns, term, values)
        self._held[term] = np.array(values)

    def require_topics(self) -> None:
        for name, settings in self.policy.topic_terms.items():
            if name not in self._held:
                raise InputError(
                    f"the observation {name!r} would come on {settings.topic}. Give it with --observe {name}=X,Y,..."
                )

    def reset(self) -> None:
        self.policy.reset()
        self._assembler.clear()

    def before_step(self) -> None:
        session, now_ns = self._session, self._session.sim.now_ns
        if report := session.sim.report:
            self._assembler.update(now_ns, report.names, np.concatenate([report.position, report.velocity]))
        if session.goal_is_due and session.loop.phase != "idle" and not session.sim.controller_is_stalled:
            for term, values in self._held.items():
                self.policy.receive(now_ns, term, values)
            # As on a topic: no action without its inputs, and a refused one is counted by the loop.
            with suppress(Refused, InputError):
                session.send(Action(tuple(self.policy.act(now_ns, self._assembler.state()).tolist())))
