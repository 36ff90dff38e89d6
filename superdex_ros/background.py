"""Threads for work that must not delay a control step."""

import os
import threading
import time
from collections.abc import Callable

_PAUSE_S = 1e-4


class BackgroundThread(threading.Thread):
    """Runs one step below the thread that makes it, where that has a real-time priority.

    At an ordinary priority, any busy process could keep it from running while it holds the interpreter's
    lock, and the loop would wait for both.
    """

    def __init__(self, work: Callable[[], object], *, daemon: bool = False) -> None:
        super().__init__(daemon=daemon)
        self._work = work
        self._priority = os.sched_getparam(0).sched_priority - 1 if hasattr(os, "sched_getparam") else 0  # not on macOS

    def run(self) -> None:
        if self._priority > 0:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(self._priority))
        self._work()


def give_way() -> None:
    """In a background thread, let the loop have the interpreter. A busy thread would keep it for 5 ms at a time."""
    if isinstance(threading.current_thread(), BackgroundThread):
        time.sleep(_PAUSE_S)
