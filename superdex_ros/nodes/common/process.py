"""Running a node as a process of its own, and ending it safely."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.managed import ManagedNode

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _ToRosLog(logging.Handler):
    def __init__(self, node: ManagedNode) -> None:
        super().__init__(logging.WARNING)
        self._node = node

    def emit(self, record: logging.LogRecord) -> None:
        self._node.warn(record.getMessage()[:40], record.getMessage())


def make_executor(context: Any = None) -> Any:
    """The events executor costs a fifth of the default one's CPU time."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        raise InputError("this needs rclpy 7.1.4 or later. Update the ROS 2 packages") from None
    # It turns on faulthandler, which needs a real file. Under pytest or Jupyter, sys.stderr may not be one.
    with redirect_stderr(sys.__stderr__):
        return EventsExecutor(context=context)


def run(make_node: Callable[[], ManagedNode], parent_pid: int) -> None:
    """Spin the node until a signal comes, or the process that started this one ends."""
    # rclpy's own handlers shut the context down first, after which no stop command could be sent.
    received: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda caught, _: received.append(caught))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor, node = make_executor(), make_node()
    node.owns_process = True
    logging.getLogger("superdex_ros").addHandler(_ToRosLog(node))
    executor.add_node(node)

    def shut_down_next(caught: int, _: object) -> None:
        """Shut down as the executor's next task, since a signal's handler may run in the middle of a step."""
        if not received:
            executor.create_task(node.shut_down)
        received.append(caught)

    for number in _SIGNALS:
        signal.signal(number, shut_down_next)
    try:
        # launch passes on Ctrl-C, but leaves its nodes running when it gets SIGTERM or SIGKILL.
        while not received and os.getppid() == parent_pid:
            # One call serves many events. Without a timeout, rclpy 7.1.6 would serve none.
            executor.spin_until_future_complete(Future(), timeout_sec=0.05)
    finally:
        for number in _SIGNALS:  # Ctrl-C under launch comes twice, and Python drops its handlers as it exits
            signal.signal(number, signal.SIG_IGN)
        node.close()
        executor.shutdown()
        rclpy.try_shutdown()


def spin_until(executor: Any, condition: Callable[[], object], timeout_s: float) -> bool:
    """Serve callbacks until the condition holds, and return whether it did in time."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        executor.spin_once(timeout_sec=0.02)
    return True


def freeze_garbage(node: ManagedNode) -> None:
    """Put all that start-up made out of the collector's sight, which shortens its pauses. Call it to end configure."""
    if node.owns_process:
        gc.collect()
        gc.freeze()
        node.entities.on_destroy(gc.unfreeze)
