"""Services that take a while to answer, and keep the executor free meanwhile."""

from collections.abc import Callable
from functools import partial
from typing import Any

from superdex_ros.errors import InputError, Refused
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.waiting import Waiting

_POLL_S = 0.01


class DeferredServices:
    """Resumes each piece of waiting work from a timer, in the order in which they began."""

    def __init__(self, node: Any, entities: Entities) -> None:
        """The services must last as long as `entities`, so that no answer outlives its service."""
        self._node = node
        self._waiting: dict[Waiting[Any], Callable[[Any], None]] = {}  # each with what sends its response
        self._timer = entities.every(_POLL_S, self._resume_all)
        self._timer.cancel()

    def take_over(self, service: Any, work: Callable[[Any, Any], Waiting[Any]]) -> None:
        """Answer this service with `work`, which is given the request and the response, and returns the response."""
        send_response = service.send_response

        def guarded(request: Any, response: Any) -> Waiting[Any]:
            try:
                return (yield from work(request, response))
            except Exception as error:  # it would end the executor's spin
                self._node.on_exception(error)
                return response

        def begin(waiting: Waiting[Any], header: Any) -> None:
            self._waiting[waiting] = partial(send_response, header=header)
            self._resume(waiting)
            if self._waiting and self._timer.is_canceled():
                self._timer.reset()

        # An executor hands whatever the callback returns to send_response. An async callback would be plainer,
        # but the events executor of rclpy 7.1.6 does not await one.
        service.callback, service.send_response = guarded, begin

    def serve(self, kind: Any, name: str, work: Callable[[], Waiting[str]]) -> None:
        """Make a service whose response is `success` and `message`. `work` returns the message, or raises."""

        def fill(_: Any, response: Any) -> Waiting[Any]:
            response.message = "it failed; see the node's log"
            try:
                response.message = yield from work()
                response.success = True
            except (InputError, Refused) as error:
                response.message = str(error)
            return response

        self.take_over(self._node.create_service(kind, name, fill), fill)

    def _resume_all(self) -> None:
        for waiting in list(self._waiting):
            self._resume(waiting)
        if not self._waiting:
            self._timer.cancel()

    def _resume(self, waiting: Waiting[Any]) -> None:
        try:
            next(waiting)
        except StopIteration as finished:
            self._waiting.pop(waiting)(finished.value)
