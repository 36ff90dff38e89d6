"""The real-time priority and the CPUs of a node's threads."""

import os
import resource
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

from superdex_ros.errors import InputError
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.settings.driver_keys import ProcessSettings

# SCHED_FIFO priorities, below the controller manager's 50.
CONTROLLER_PRIORITY, SIMULATOR_PRIORITY = 40, 30
_RAISE_RTPRIO = "Raise rtprio in /etc/security/limits.conf, or run the container with --ulimit rtprio=99"


def schedule(node: ManagedNode, settings: ProcessSettings, usual_priority: int) -> str:
    """Apply the priority and the CPUs until cleanup, and return the priority in words.

    `usual_priority` is taken where it is permitted, unless the settings have their own. Zero is ordinary.
    A process that is not the node's alone is left as it is. The threads of DDS and of the timers wake the loop, so
    they are treated like the loop's own. Other Python threads are not.
    """
    if not node.owns_process:
        return "left to the process that has this node"
    if settings.cpus:
        others = _other_python_threads()
        # The threads are listed again at cleanup, since those that start meanwhile inherit the CPUs.
        node.entities.on_destroy(partial(_set_cpus, os.sched_getaffinity(0), but_for=others))
        _set_cpus(settings.cpus, but_for=others)
    priority = settings.priority
    if priority is None:
        ceiling = resource.getrlimit(resource.RLIMIT_RTPRIO)[0]
        priority = ceiling if 0 < ceiling < usual_priority else usual_priority
    if not priority:
        return "ordinary"
    if _set_priority(node.entities, priority):
        # The executor starts a thread for each new timer once configure has returned, and runs this task after that.
        node.executor.create_task(node.entities.guard(partial(_set_priority, node.entities, priority)))
        return f"real-time, {priority}"
    if settings.priority:
        raise InputError(f"not permitted. {_RAISE_RTPRIO}", "process.priority")
    node.warn(
        "priority", f"real-time priority is not permitted, so a busy machine can stall this node. {_RAISE_RTPRIO}"
    )
    return "ordinary, since real-time is not permitted"


def _other_python_threads() -> set[int | None]:
    return {thread.native_id for thread in threading.enumerate() if thread is not threading.current_thread()}


def _threads(*, but_for: Collection[int | None]) -> list[int]:
    """The native ids of this process's threads."""
    return [thread for thread in map(int, os.listdir("/proc/self/task")) if thread not in but_for]


def _set_cpus(cpus: Collection[int], *, but_for: Collection[int | None]) -> None:
    try:
        for thread in _threads(but_for=but_for):
            _unless_ended(os.sched_setaffinity, thread, cpus)
    except OSError:
        raise InputError(f"this process may not use CPUs {list(cpus)}", "process.cpus") from None


def _set_priority(entities: Entities, priority: int) -> bool:
    """Give the loop and the threads that wake it real-time priority until cleanup. Returns whether it is permitted."""
    # What a component starts from here on, a thread or a process, gets the ordinary priority.
    flag = os.SCHED_RESET_ON_FORK
    for thread in _threads(but_for=_other_python_threads()):
        try:
            policy, before = os.sched_getscheduler(thread), os.sched_getparam(thread)
            os.sched_setscheduler(thread, os.SCHED_FIFO | flag, os.sched_param(priority))
        except ProcessLookupError:  # it has ended meanwhile
            continue
        except PermissionError:
            return False
        entities.on_destroy(partial(_unless_ended, os.sched_setscheduler, thread, policy | flag, before))
    return True


def _unless_ended(change: Callable[..., None], *arguments: Any) -> None:
    with suppress(ProcessLookupError):
        change(*arguments)
