"""Recovery after the arm has stopped itself."""

from collections.abc import Callable, Sequence

from superdex_ros.drivers.vendors import recovery
from superdex_ros.drivers.vendors.base import RobotFacts
from superdex_ros.errors import Refused
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.requests import Requests
from superdex_ros.waiting import Waiting, interruptible, until

LONGEST_RECOVERY_S = 180.0
_RECOVERED_WITHIN_S = 5.0  # from the vendor's last step until our checks pass


class Recovery:
    """The vendor's sequence, and then the reset of our own fault. It ends when `entities` are destroyed."""

    def __init__(self, entities: Entities, facts: RobotFacts) -> None:
        self._requests, self._facts = Requests(entities), facts
        self._is_under_way, self._interruption = False, ""
        entities.on_destroy(lambda: self.interrupt("the node was cleaned up"))

    def interrupt(self, reason: str) -> None:
        """End the recovery that is under way, if there is one, before its next step."""
        self._interruption = reason

    def run(self, ours: Sequence[str], failed_checks: Callable[[], str], reset: Callable[[], str]) -> Waiting[str]:
        """Activates the controllers named in `ours`. Returns what was done, in words, or raises `Refused`."""
        if self._is_under_way:
            raise Refused("a recovery is under way already")

        def steps() -> Waiting[str]:
            done = in_words((yield from self._requests.run(recovery(self._facts, ours))))
            if not (yield from until(lambda: not failed_checks(), _RECOVERED_WITHIN_S)):
                raise Refused(done + failed_checks())
            try:
                return done + reset()
            except Refused as error:
                raise Refused(f"{done}{error}") from None

        self._is_under_way, self._interruption = True, ""
        try:
            return (yield from interruptible(steps(), lambda: self._interruption))
        finally:
            self._is_under_way = False


def in_words(done: list[str]) -> str:
    """The steps that were taken, to go in front of a sentence."""
    return "".join(f"done: {purpose}; " for purpose in done)
