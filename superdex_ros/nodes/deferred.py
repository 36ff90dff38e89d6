"""Services that take a while to answer, and keep the executor free meanwhile."""

from collections.abc import Callable, Coroutine
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from superdex_ros.errors import InputError, Refused
from superdex_ros.nodes.entities import Entities
from superdex_ros.waiting import Waiting

_POLL_S = 0.01


class DeferredServices:
    """Resumes each piece of waiting work from a timer, in the order in which they began."""

    def __init__(self, node: Any, entities: Entities) -> None:
        self._node = node
        self._waiting: dict[Waiting[Any], Any] = {}  # each with the future of its result
        self._timer = entities.every(_POLL_S, self._resume_all)
        self._timer.cancel()

    def callback(self, work: Callable[[Any, Any], Waiting[Any]]) -> Callable[[Any, Any], Coroutine[Any, Any, Any]]:
        """A service's callback. `work` is given the request and the response, and returns the response."""

        def guarded(request: Any, response: Any) -> Waiting[Any]:
            try:
                return (yield from work(request, response))
            except Exception as error:  # it would end the executor's spin
                self._node.on_exception(error)
                return response

        async def respond(request: Any, response: Any) -> Any:
            future, waiting = Future(), guarded(request, response)
            self._waiting[waiting] = future
            self._resume(waiting)
            if self._waiting and self._timer.is_canceled():
                self._timer.reset()
            return await future

        return respond

    def serve(self, kind: Any, name: str, work: Callable[[], Waiting[str]]) -> None:
        """A service whose response is `success` and `message`. `work` returns the message, or raises.

        It lasts as long as the node, since an answer that outlived its service would raise in the executor.
        """

        def fill(_: Any, response: Any) -> Waiting[Any]:
            response.message = "it failed; see the node's log"
            try:
                response.message = yield from work()
                response.success = True
            except (InputError, Refused) as error:
                response.message = str(error)
            return response

        self._node.create_service(kind, name, self.callback(fill), callback_group=ReentrantCallbackGroup())

    def _resume_all(self) -> None:
        for waiting in list(self._waiting):
            self._resume(waiting)
        if not self._waiting:
            self._timer.cancel()

    def _resume(self, waiting: Waiting[Any]) -> None:
        try:
            next(waiting)
        except StopIteration as finished:
            self._waiting.pop(waiting).set_result(finished.value)
