"""A node that serves its callbacks on a thread of its own, and leaves its caller's rclpy alone."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from rclpy.executors import SingleThreadedExecutor

from superdex_ros.errors import Refused
from superdex_ros.nodes.client.private_node import private_node
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.images import ImageSubscriptions

T = TypeVar("T")

_POLL_S = 0.01
_DISCOVERY_S = 10.0

log = logging.getLogger(__name__)


class Connection:
    """One node in a context of its own, with its publishers and clients by name."""

    def __init__(self, namespace: str) -> None:
        name = f"superdex_client_{uuid.uuid4().hex[:8]}"
        self.node = private_node(name, namespace, enable_rosout=False, start_parameter_services=False)
        self.context = self.node.context
        self.entities = Entities(self.node, self._on_error)
        self.images = ImageSubscriptions(self.node, self.entities)
        self.publishers: dict[str, Any] = {}
        self.clients: dict[str, Any] = {}
        # Not the events executor, which cannot take new entities from another thread while it spins.
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def publish(self, topic: str, message: Any) -> None:
        """Publish once the topic has connected, since a message is lost before that."""
        publisher = self.publishers[topic]
        if not self._wait(publisher.get_subscription_count, _DISCOVERY_S):
            raise Refused(f"nothing listens on {publisher.topic_name}")
        publisher.publish(message)

    def call(self, service: str, request: Any, timeout_s: float) -> Any:
        """Call a service, and return its response. Raises `Refused` if none comes in time."""
        client = self.clients[service]
        name = self.node.resolve_service_name(client.srv_name)
        if not self._wait(client.service_is_ready, _DISCOVERY_S):
            raise Refused(f"nothing serves {name}")
        future = client.call_async(request)
        if not self._wait(future.done, timeout_s):
            client.remove_pending_request(future)
            raise Refused(f"{name} did not answer within {timeout_s:g} s")
        return future.result()

    def close(self) -> None:
        self.entities.destroy()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()

    def _wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline or not self.context.ok():
                return False
            time.sleep(_POLL_S)
        return True

    def _on_error(self, error: BaseException) -> None:
        if self.context.ok():
            log.error("in the client's thread", exc_info=error)


class BackgroundNode:
    """Keeps a connection spinning until `close`.

    On Ctrl-C, the signal handler of a caller's `rclpy.init()` shuts down every context of the process, ours too.
    That is just when a goal has to be cancelled, so a new connection is made in its place.
    """

    def __init__(self, namespace: str) -> None:
        self.connection = Connection(namespace)
        self._namespace = namespace
        self._set_ups: list[Callable[[Connection], object]] = []
        self._is_open = True
        self._thread = threading.Thread(target=self._spin, name="superdex_ros client", daemon=True)
        self._thread.start()

    def set_up(self, make_entities: Callable[[Connection], object]) -> None:
        """Make entities on the present connection, and on any later one."""
        self._set_ups.append(make_entities)
        make_entities(self.connection)

    def use(self, action: Callable[[Connection], T]) -> T:
        """Do this with the connection, and again with the next one if it is shut down meanwhile."""
        while True:
            connection = self.connection
            try:
                return action(connection)
            except Exception:
                if connection.context.ok() or not self._thread.is_alive():
                    raise
            time.sleep(_POLL_S)

    def close(self) -> None:
        self._is_open = False
        self._thread.join()
        self.connection.close()

    def _spin(self) -> None:
        while self._is_open:
            try:
                self.connection.executor.spin_once(timeout_sec=0.05)
            except Exception:
                if self.connection.context.ok():
                    raise
            if not self.connection.context.ok():
                self._reconnect()

    def _reconnect(self) -> None:
        old, new = self.connection, Connection(self._namespace)
        for make_entities in self._set_ups:
            make_entities(new)
        self.connection = new
        old.close()
