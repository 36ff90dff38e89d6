"""Timers, topics and services that are made together and destroyed together."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks

from superdex_ros.errors import Refused


class Entities:
    """Owns some of a node's timers, topics and services.

    No callback runs after `destroy`, and none raises: an exception would end the executor's spin.
    None has QoS event callbacks, since destroying those can crash the events executor.
    """

    def __init__(self, node: Any, on_error: Callable[[BaseException], None]) -> None:
        self._node, self._on_error = node, on_error
        self._undo: list[tuple[Callable[[Any], object], Any]] = []
        self._alive = True
        # A group never forgets its entities, so the node's own would grow with every configure.
        self.group = MutuallyExclusiveCallbackGroup()

    def every(self, period_s: float, callback: Callable[[], object]) -> Any:
        """Make a timer on the steady clock, which neither the system's time nor `use_sim_time` can stall."""
        guarded = self.guard(callback)
        # Each timer has its own clock. Where timers share one and some overrun, the events executor answers a new or
        # reset timer with ever more calls to all of them. Each call delays the next by a period, for seconds in all.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        # Kilted passes timing information to a callback that could take an argument.
        timer = self._node.create_timer(period_s, lambda: guarded(), self.group, clock)
        return self._keep(self._node.destroy_timer, timer)

    def publisher(self, kind: Any, topic: str, qos: Any) -> Any:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self._keep(
            self._node.destroy_publisher, self._node.create_publisher(kind, topic, qos, event_callbacks=quiet)
        )

    def subscribe(
        self, kind: Any, topic: str, callback: Callable[[Any], object], qos: Any, *, raw: bool = False
    ) -> Any:
        guarded, quiet = self.guard(callback), SubscriptionEventCallbacks(use_default_callbacks=False)

        def on_message(message: Any) -> None:  # rclpy looks at the signature
            guarded(message)

        made = self._node.create_subscription(
            kind, topic, on_message, qos, callback_group=self.group, event_callbacks=quiet, raw=raw
        )
        return self._keep(self._node.destroy_subscription, made)

    def serve(self, kind: Any, name: str, callback: Callable[[Any], str]) -> Any:
        """Make a service whose response is `success` and `message`. `callback` returns the message, or refuses."""

        def answer(request: Any) -> tuple[bool, str]:
            try:
                return True, callback(request)
            except Refused as error:
                return False, str(error)

        guarded = self.guard(answer, (False, "it failed; see the node's log"))

        def respond(request: Any, response: Any) -> Any:
            response.success, response.message = guarded(request)
            return response

        return self._keep(
            self._node.destroy_service, self._node.create_service(kind, name, respond, callback_group=self.group)
        )

    def client(self, kind: Any, name: str) -> Any:
        return self._keep(self._node.destroy_client, self._node.create_client(kind, name, callback_group=self.group))

    def readiness(self, client: Any) -> Callable[[], bool]:
        """The condition to wait for before a request: the service is there, and the executor watches the client.

        Fast DDS never announces a response that arrives just as the events executor starts to watch a new client.
        """
        # The executor works in order, so it has taken the client on by the time that it runs this task.
        watched = self._node.executor.create_task(lambda: None)
        return lambda: watched.done() and client.service_is_ready()

    def call(self, client: Any, request: Any, callback: Callable[[Any], object]) -> Any:
        """Send a request without waiting. Returns its future."""
        future, guarded = client.call_async(request), self.guard(callback)
        future.add_done_callback(lambda done: None if done.cancelled() else guarded(done.result()))
        return future

    def guard(self, callback: Callable[..., Any], otherwise: Any = None) -> Callable[..., Any]:
        """The callback, made to return `otherwise` if it raises or is called after `destroy`."""

        def guarded(*arguments: Any) -> Any:
            try:
                return callback(*arguments) if self._alive else otherwise
            except Exception as error:
                self._on_error(error)
                return otherwise

        return guarded

    def unsubscribe(self, subscription: Any) -> None:
        self._undo.remove((self._node.destroy_subscription, subscription))
        self._node.destroy_subscription(subscription)

    def on_destroy(self, action: Callable[[], object]) -> None:
        self._undo.append((lambda _: action(), None))

    def destroy(self) -> None:
        self._alive = False
        while self._undo:
            undo, entity = self._undo.pop()
            try:
                undo(entity)
            except Exception as error:  # the rest must still go
                self._on_error(error)

    def _keep(self, undo: Callable[[Any], object], entity: Any) -> Any:
        self._undo.append((undo, entity))
        return entity
