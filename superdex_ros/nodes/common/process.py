"""Running a node as a process of its own, and ending it safely."""

import gc
import logging
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import redirect_stderr, suppress
from functools import partial
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.settings.driver_keys import ProcessSettings

# SCHED_FIFO priorities, below the controller manager's 50.
CONTROLLER_PRIORITY, SIMULATOR_PRIORITY = 40, 30
_RAISE_RTPRIO = "Raise rtprio in /etc/security/limits.conf, or run the container with --ulimit rtprio=99"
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


def schedule(node: ManagedNode, settings: ProcessSettings, usual_priority: int) -> str:
    """Apply the priority and the CPUs until cleanup, and return the priority in words.

    `usual_priority` is taken where it is permitted, unless the settings have their own. Zero is ordinary.
    A process that is not the node's alone is left as it is.
    """
    if not node.owns_process:
        return "left to the process that has this node"
    # The loop is woken by DDS's threads and by the executor's timer thread, so they need the same treatment.
    others = {thread.native_id for thread in threading.enumerate() if thread is not threading.current_thread()}
    if settings.cpus:
        # The threads are listed again at cleanup, since those that start meanwhile inherit the CPUs.
        node.entities.on_destroy(partial(_set_cpus, os.sched_getaffinity(0), but_for=others))
        _set_cpus(settings.cpus, but_for=others)
    priority = settings.priority
    if priority is None:
        ceiling = resource.getrlimit(resource.RLIMIT_RTPRIO)[0]
        priority = ceiling if 0 < ceiling < usual_priority else usual_priority
    is_permitted = True
    for thread in _threads(but_for=others):
        with suppress(ProcessLookupError):  # it has ended meanwhile
            if priority:
                is_permitted &= _set_priority(node.entities, thread, priority)
    if is_permitted:
        return f"real-time, {priority}" if priority else "ordinary"
    if settings.priority:
        raise InputError(f"not permitted. {_RAISE_RTPRIO}", "process.priority")
    node.warn(
        "priority", f"real-time priority is not permitted, so a busy machine can stall this node. {_RAISE_RTPRIO}"
    )
    return "ordinary, since real-time is not permitted"


def _threads(*, but_for: Collection[int | None]) -> list[int]:
    """The native ids of this process's threads."""
    return [thread for thread in map(int, os.listdir("/proc/self/task")) if thread not in but_for]


def _set_cpus(cpus: Collection[int], *, but_for: Collection[int | None]) -> None:
    try:
        for thread in _threads(but_for=but_for):
            _unless_ended(os.sched_setaffinity, thread, cpus)
    except OSError:
        raise InputError(f"this process may not use CPUs {list(cpus)}", "process.cpus") from None


def _set_priority(entities: Entities, thread: int, priority: int) -> bool:
    """Give a thread real-time priority until cleanup, and return whether that was permitted."""
    # What a component starts from here on, a thread or a process, gets the ordinary priority.
    flag, policy, before = os.SCHED_RESET_ON_FORK, os.sched_getscheduler(thread), os.sched_getparam(thread)
    try:
        os.sched_setscheduler(thread, os.SCHED_FIFO | flag, os.sched_param(priority))
    except PermissionError:
        return False
    entities.on_destroy(partial(_unless_ended, os.sched_setscheduler, thread, policy | flag, before))
    return True


def _unless_ended(change: Callable[..., None], *arguments: Any) -> None:
    with suppress(ProcessLookupError):
        change(*arguments)
