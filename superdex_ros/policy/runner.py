"""A config's policy in a session, with no ROS of its own."""

import logging
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.errors import InputError, Refused
from superdex_ros.goals.goal import Action
from superdex_ros.loop.state import StateAssembler
from superdex_ros.policy.policy import Policy
from superdex_ros.sim.session import Session

log = logging.getLogger(__name__)


class PolicyRunner:
    """Before each goal step the policy sees the state that the loop is about to see, as it did in training."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.policy = Policy(session.loop.robot)
        self._assembler = StateAssembler(session.loop.robot, wrenches=False)
        self._has_acted = False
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
            self._assembler.update(now_ns, report.names, report.values)
        if session.goal_is_due and session.loop.phase != "idle" and not session.sim.controller_is_stalled:
            for term, values in self._held.items():
                self.policy.receive(now_ns, term, values)
            try:
                action = self.policy.act(now_ns, self._assembler.state())
            except Refused as error:
                if not self._has_acted:  # with no fault yet to explain it, this would pass for an arm at rest
                    raise Refused(f"the policy gives no action: {error}") from None
                log.warning("the policy gave no action: %s", error)
                return
            self._has_acted = True
            with suppress(InputError):  # the loop counts it, as it would one from a topic
                session.send(Action(tuple(action.tolist())))
