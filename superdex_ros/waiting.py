"""Work that has to wait, written as a generator that yields while it waits. Its owner resumes it from a timer."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

from superdex_ros.errors import Refused

T = TypeVar("T")
Waiting = Generator[None, None, T]  # T is the work's result


def until(condition: Callable[[], object], timeout_s: float = float("inf")) -> Waiting[bool]:
    """Wait for the condition, and return whether it came about in time."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        yield
    return True


def pause(seconds: float) -> Waiting[None]:
    yield from until(lambda: False, seconds)


def interruptible(work: Waiting[T], interruption: Callable[[], str]) -> Waiting[T]:
    """Do the work, but raise `Refused` as soon as `interruption` gives a reason."""
    with closing(work):
        while not (reason := interruption()):
            try:
                next(work)
            except StopIteration as finished:
                result: T = finished.value
                return result
            yield
    raise Refused(reason)
