"""Running a node as a process of its own, and ending it safely."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from functools import partial
from typing import Any

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from superdex_ros.errors import InputError
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.settings.schema import ProcessSettings

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _ToRosLog(logging.Handler):
    def __init__(self, node: ManagedNode) -> None:
        super().__init__(logging.WARNING)
        self._node = node

    def emit(self, record: logging.LogRecord) -> None:
        self._node.warn(record.getMessage()[:40], record.getMessage())


def make_executor(context: Any = None) -> Any:
    """The events executor costs a fifth of the default one's CPU time."""
    # It turns on faulthandler, which needs a real file. Under pytest or Jupyter, sys.stderr may not be one.
    with redirect_stderr(sys.__stderr__):
        return EventsExecutor(context=context)


def run(make_node: Callable[[], ManagedNode]) -> None:
    # rclpy's own handlers shut the context down first, after which no stop command could be sent.
    received: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda caught, _: received.append(caught))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor, node = make_executor(), make_node()
    node.owns_process = True
    logging.getLogger("superdex_ros").addHandler(_ToRosLog(node))
    executor.add_node(node)
    try:
        while not received:
            # One call serves many events. Without a timeout, rclpy 7.1.6 would serve none.
            executor.spin_until_future_complete(Future(), timeout_sec=0.05)
    finally:
        for number in _SIGNALS:  # Ctrl-C under launch comes twice, and Python drops its handlers as it exits
            signal.signal(number, signal.SIG_IGN)
        node.close()
        executor.shutdown()
        rclpy.try_shutdown()


def spin_until(executor: Any, condition: Callable[[], object], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        executor.spin_once(timeout_sec=0.02)
    return True


def tune(node: ManagedNode, settings: ProcessSettings) -> None:
    """At the end of configure, and only in a process that is the node's alone."""
    if not node.owns_process:
        return
    # With all that start-up made out of the collector's sight, its pauses are a fifth as long.
    gc.collect()
    gc.freeze()
    node.entities.on_destroy(gc.unfreeze)
    # The loop is woken by DDS's threads and by the executor's timer thread, so they need the same treatment.
    writers = {thread.native_id for thread in threading.enumerate() if thread is not threading.current_thread()}
    for thread in {int(name) for name in os.listdir("/proc/self/task")} - writers:
        with suppress(ProcessLookupError):  # it has ended meanwhile
            _schedule(node.entities, thread, settings)


def _schedule(entities: Entities, thread: int, settings: ProcessSettings) -> None:
    """Until cleanup, since the next config may ask for neither."""
    if settings.cpus:
        entities.on_destroy(partial(os.sched_setaffinity, thread, os.sched_getaffinity(thread)))
        try:
            os.sched_setaffinity(thread, settings.cpus)
        except OSError:
            raise InputError(f"this process may not use CPUs {list(settings.cpus)}", "process.cpus") from None
    if settings.priority:
        # Threads started from here on, such as the flight recorder's, get the ordinary priority.
        flag, before = os.SCHED_RESET_ON_FORK, os.sched_getscheduler(thread)
        entities.on_destroy(partial(os.sched_setscheduler, thread, before | flag, os.sched_getparam(thread)))
        try:
            os.sched_setscheduler(thread, os.SCHED_FIFO | flag, os.sched_param(settings.priority))
        except OSError:
            raise InputError("not permitted. Raise rtprio in /etc/security/limits.conf", "process.priority") from None
