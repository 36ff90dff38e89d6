"""When a policy is asked, and what becomes of its answers. The node and the in-process runner both use this."""

import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.errors import Refused
from superdex_ros.model.state import NEVER
from superdex_ros.motion.action import Action
from superdex_ros.motion.chunk import Chunk
from superdex_ros.motion.following.known_path import EASING_S
from superdex_ros.policy.model import NoAnswer
from superdex_ros.policy.policy import Policy
from superdex_ros.runtime.pace import FLOATING
from superdex_ros.runtime.runtime import JointSample

_LATENCIES = 8  # the longest of this many answers counts
_LEAD_S = 0.06  # by which a setpoint may be ahead of its path
_RETRY_NS = 1_000_000_000

Start = Callable[[Callable[[], Array]], "Future[Array]"]


def _fulfil(future: "Future[Array]", work: Callable[[], Array]) -> None:
    try:
        future.set_result(work())
    except Refused as error:
        future.set_exception(error)


def at_once(work: Callable[[], Array]) -> "Future[Array]":
    """Do the work on this thread."""
    future: Future[Array] = Future()
    _fulfil(future, work)
    return future


def in_background(work: Callable[[], Array]) -> "Future[Array]":
    """Do the work on a thread that, unlike an executor's, cannot keep the process from ending."""
    future: Future[Array] = Future()
    threading.Thread(target=_fulfil, args=(future, work), daemon=True).start()
    return future


@dataclass
class _Request:
    future: "Future[Array]"
    asked_ns: int  # on the steady clock
    observed_ns: int  # on the robot's
    arm_was_idle: bool
    is_wanted: bool = True


class Scheduler:
    """Keeps at most one request in flight. Unless a time is said to be steady, it is in ns on the robot's clock."""

    def __init__(self, policy: Policy, start: Start, least_latency_s: float = 0.0) -> None:
        """`start` begins an inference. A chunk is held back until `least_latency_s` after its observation."""
        self.policy = policy
        self.problem = ""  # why the policy is giving no actions
        self._start, self._least_latency_ns = start, round(least_latency_s * 1e9)
        layout = policy.layout
        self._period_ns = layout.period * 1e9
        # The next chunk must be there before the arm begins to slow for the end of this one.
        follows_a_path = layout.interpolation == "limited" and layout.path_groups
        self._margin_ns = self._period_ns + (1e9 * (_LEAD_S + EASING_S) if follows_a_path else 0)
        self._gives_chunks = policy.model.gives_chunks
        self._request: _Request | None = None
        self._run: str | None = None
        self._begin_run()

    @property
    def latency_s(self) -> float:
        """From an observation to its answer, at worst lately."""
        return max(self._latencies, default=0) / 1e9

    @property
    def has_sent_chunks(self) -> bool:
        """Whether the loop may hold rows from this run. An empty chunk ends them."""
        return len(self._rows) > 1

    def reset(self) -> None:
        """Begin anew, also after a failure."""
        self._run = None
        self._begin_run()

    def on_observation(self, now_ns: int, label: str, sample: JointSample) -> Action | Chunk | None:
        """Take the state of a goal step, and return what to send to the loop. `now_ns` is on a steady clock.

        `label` names the loop's present run. When it changes, the policy begins anew, and a reply that is still to
        come is discarded.
        """
        if (run := label.removesuffix(FLOATING)) != self._run:
            self._run = run
            self._begin_run()
        if self.has_stopped:
            return None
        if run != label:  # it must not take the arm out of someone's hands when that mode ends
            return self._fail(now_ns, Refused("the arm was put in a mode in which it is guided by hand"))
        answer = self._collect(now_ns, sample.stamp_ns)
        # Beside a single action that has come late, a new request would make every later one late too.
        may_ask = not (self.has_stopped or isinstance(answer, Action))
        if self._observe(now_ns, sample, may_ask=may_ask) and answer is None:
            if self._gives_chunks is False and self._request:  # the loop holds its goal step for a single action
                wait([self._request.future], self.policy.settings.timeout)
            answer = self._collect(now_ns, sample.stamp_ns)
        return answer

    def _begin_run(self) -> None:
        self.has_stopped = False  # for good, until the loop or the policy is started again
        self.answers, self.problem = 0, ""
        self._rows, self._rows_from_ns = np.zeros((0, self.policy.layout.width)), NEVER
        self._latencies: deque[int] = deque(maxlen=_LATENCIES)
        self._retry_ns = NEVER  # steady
        self.policy.observer.restart()
        if self._request:
            self._request.is_wanted = False

    def _observe(self, now_ns: int, sample: JointSample, *, may_ask: bool) -> bool:
        """Add to the history, and ask the policy if that is due. Returns whether it was asked."""
        left_ns = self._rows_from_ns + len(self._rows) * self._period_ns - sample.stamp_ns
        is_idle = left_ns < self._period_ns / 2
        is_free = may_ask and self._request is None and now_ns >= self._retry_ns
        asks = is_free and (is_idle or self._should_ask_early(left_ns))
        last_action = self._last_action(sample.stamp_ns)
        try:
            observed = self.policy.observer.observe(now_ns, sample, last_action, only_history=not asks)
        except Refused as error:
            self.problem = self.problem if self.has_stopped else str(error)
            return False
        if asks:
            future = self._start(partial(self.policy.infer, observed, is_first=not self.answers))
            self._request = _Request(future, now_ns, sample.stamp_ns, is_idle)
        return asks

    def _should_ask_early(self, left_ns: float) -> bool:
        """A chunk must last from its own observation to the next one's answer, or else the arm waits for each."""
        if not self._gives_chunks:
            return True
        latency_ns = max(self._latencies, default=0)
        can_overlap = 2 * latency_ns <= len(self._rows) * self._period_ns
        return can_overlap and not self.policy.settings.synchronous and left_ns <= latency_ns + self._margin_ns

    def _last_action(self, stamp_ns: int) -> Array:
        if not len(self._rows):
            return np.zeros(self.policy.layout.width)
        periods = round((stamp_ns - self._rows_from_ns) / self._period_ns)
        row: Array = self._rows[min(max(periods - 1, 0), len(self._rows) - 1)]
        return row

    def _collect(self, now_ns: int, stamp_ns: int) -> Action | Chunk | None:
        """What to send for the request in flight, if it has ended or has taken too long."""
        if (request := self._request) is None:
            return None
        timeout_s = self.policy.settings.timeout
        # One from an earlier run is reported too, if it still keeps this run from asking.
        matters = request.is_wanted or not (request.future.done() or self.problem)
        if matters and now_ns - request.asked_ns > timeout_s * 1e9:
            request.is_wanted = False
            return self._fail(now_ns, NoAnswer(f"{self.policy.model.name} did not answer within {timeout_s:g} s"))
        if not request.future.done():
            return None
        is_held_back = self._gives_chunks is not False and stamp_ns - request.observed_ns < self._least_latency_ns
        if request.is_wanted and is_held_back:
            return None
        self._request = None
        if not request.is_wanted:
            return None
        try:
            return self._take(request, request.future.result(), stamp_ns)
        except Refused as error:
            return self._fail(now_ns, error)

    def _take(self, request: _Request, rows: Array, stamp_ns: int) -> Action | Chunk | None:
        if self.answers == 1:  # the first answer includes the model's warming up
            self._latencies.clear()
        self._latencies.append(stamp_ns - request.observed_ns)
        self.answers, self.problem, self._gives_chunks = self.answers + 1, "", len(rows) > 1
        # An arm that has waited is still where it was observed, so none of the rows has gone out of date.
        start_ns = stamp_ns if request.arm_was_idle or len(rows) == 1 else request.observed_ns
        if math.floor((stamp_ns - start_ns) / self._period_ns) >= len(rows):
            return None
        self._rows, self._rows_from_ns = rows, start_ns
        if len(rows) == 1:
            return Action(tuple(rows[0].tolist()))
        return Chunk(tuple(map(tuple, rows.tolist())), start_ns, start_ns - request.observed_ns)

    def _fail(self, now_ns: int, error: Refused) -> Chunk | None:
        """Wait for a policy that has yet to come up. Any other failure stops it, and the rows that it has sent."""
        self.problem = str(error)
        if isinstance(error, NoAnswer) and not self.answers:
            self._retry_ns = now_ns + _RETRY_NS
            return None
        self.has_stopped = True
        return Chunk((), failure=self.problem)
