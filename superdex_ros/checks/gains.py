"""The check of gains that change while a node runs. It takes many control periods, so it has a thread of its own."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass

from superdex_ros.background import BackgroundThread
from superdex_ros.checks.offline import OfflineChecks
from superdex_ros.errors import InputError, Refused
from superdex_ros.finding import Finding
from superdex_ros.loop.assembly import Changes
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.waiting import Waiting, until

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
        self._judged: tuple[Changes, list[Finding]] | None = None
        self.findings = checks.run()  # of all offline checks, for the gains in force

    def prepare(self, changes: Changes) -> Waiting[None]:
        """Judge the changes in the background, so that `apply` does not have to.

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
            outcome: Future[list[Finding]] = Future()
            BackgroundThread(lambda: self._judge_into(outcome, changes)).start()
            yield from until(outcome.done)
            self._judged = (changes, outcome.result())
        finally:
            self._requests.remove(request)

    def apply(self, loop: ControlLoop, now_ns: int, changes: Changes) -> None:
        """Give the loop these gains. Raises `InputError` if they are not valid, or would make a running loop unstable.

        While the loop is idle they may pass through unstable values, which activation would then refuse.
        """
        with self._lock:
            verdicts = (
                self._judged[1] if self._judged and self._judged[0] == changes else self._checks.try_params(changes)
            )
            self._judged = None
            if loop.phase != "idle" and (failed := [verdict for verdict in verdicts if not verdict.passed]):
                raise InputError(failed[0].text)
            loop.set_params(now_ns, changes)
            self._checks.set_params(changes)
        by_subject = {verdict.subject: verdict for verdict in verdicts}
        self.findings = [by_subject.get(finding.subject, finding) for finding in self.findings]

    def _judge_into(self, outcome: "Future[list[Finding]]", changes: Changes) -> None:
        try:
            with self._lock:
                findings = self._checks.try_params(changes)
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(findings)
