"""A node that serves its callbacks on a thread of its own, and leaves its caller's rclpy alone."""

import logging
import threading
import uuid
from typing import Any

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from superdex_ros.errors import InputError, Refused
from superdex_ros.nodes.common.entities import Entities

log = logging.getLogger(__name__)


class BackgroundNode:
    """A node in a context of its own. It spins from construction until `close`."""

    def __init__(self, namespace: str) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        try:
            self.node = rclpy.create_node(
                f"superdex_client_{uuid.uuid4().hex[:8]}",
                namespace=namespace,
                context=self._context,
                enable_rosout=False,
                start_parameter_services=False,
            )
        except InvalidNamespaceException as error:
            self._context.try_shutdown()
            raise InputError(f"namespace {namespace!r}: {str(error).splitlines()[0]}") from None
        self.entities = Entities(self.node, lambda error: log.error("in the client's thread", exc_info=error))
        # Not the events executor, which cannot take new entities from another thread while it spins.
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._is_open = True
        self._thread = threading.Thread(target=self._spin, name="superdex_ros client", daemon=True)
        self._thread.start()

    def call(self, client: Any, request: Any, timeout_s: float) -> Any:
        """Call a service, and return its response. Raises `Refused` if none comes in time."""
        name = self.node.resolve_service_name(client.srv_name)
        if not client.wait_for_service(timeout_sec=min(timeout_s, 5.0)):
            raise Refused(f"nothing serves {name}")
        is_done = threading.Event()
        future = client.call_async(request)
        future.add_done_callback(lambda _: is_done.set())
        if not is_done.wait(timeout_s):
            client.remove_pending_request(future)
            raise Refused(f"{name} did not answer within {timeout_s:g} s")
        return future.result()

    def close(self) -> None:
        self._is_open = False
        self._executor.wake()
        self._thread.join()
        self.entities.destroy()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        while self._is_open:
            self._executor.spin_once(timeout_sec=0.5)
