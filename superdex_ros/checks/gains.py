"""The check of gains that change while a node runs. It takes many control periods, so it has a thread of its own."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from superdex_ros.background import BackgroundThread
from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.drivers.base import Finding
from superdex_ros.errors import Refused
from superdex_ros.waiting import Waiting, until

Changes = Mapping[str, Mapping[str, Any]]  # by controller and param

MAX_WAITING = 100


@dataclass(eq=False)
class _Request:
    names: set[tuple[str, str]]
    is_replaced: bool = False


class GainChecker:
    """Judges one change at a time, against the gains that are in force by then."""

    def __init__(self, checks: OfflineChecks) -> None:
        self._checks = checks
        self._lock = threading.Lock()  # for the components that `checks` tries out
        self._requests: list[_Request] = []
        self._judged: tuple[Changes, Finding] | None = None
        self.findings = checks.run()  # of all offline checks, for the gains in force

    def prepare(self, changes: Changes) -> Waiting[None]:
        """Judge the changes in the background, so that `verdict` can answer at once.

        Raises `Refused` if newer values for the same gains come first, as they do from a slider.
        """
        request = _Request({(controller, key) for controller, gains in changes.items() for key in gains})
        for earlier in self._requests[1:]:
            earlier.is_replaced |= earlier.names <= request.names
        if len(self._requests) >= MAX_WAITING:
            raise Refused(f"the limit of {MAX_WAITING} gain changes are waiting for their check")
        self._requests.append(request)
        try:
            yield from until(lambda: request.is_replaced or self._requests[0] is request)
            if request.is_replaced:
                raise Refused("a newer value came before this one had been checked")
            outcome: Future[Finding] = Future()
            BackgroundThread(lambda: self._judge_into(outcome, changes)).start()
            yield from until(outcome.done)
            self._judged = (changes, outcome.result())
        finally:
            self._requests.remove(request)

    def verdict(self, changes: Changes) -> Finding:
        """Whether the gains would be stable. Raises `InputError` if they are not valid."""
        if self._judged is None or self._judged[0] != changes:
            with self._lock:
                self._judged = (changes, self._checks.try_params(changes))
        return self._judged[1]

    def note_applied(self, changes: Changes) -> None:
        verdict = self.verdict(changes)
        with self._lock:
            self._checks.set_params(changes)
        self.findings = [one for one in self.findings if one.subject not in ("stability", "controllers")] + [verdict]
        self._judged = None

    def _judge_into(self, outcome: "Future[Finding]", changes: Changes) -> None:
        try:
            with self._lock:
                finding = self._checks.try_params(changes)
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(finding)
