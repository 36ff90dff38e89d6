"""Timing calls, and printing a figure beside its target."""

import time


def timed(owner: object, method: str, durations: list[float]) -> None:
    """Make each later call of this method add its duration in s to the list."""
    original = getattr(owner, method)

    def call(*arguments: object) -> object:
        started = time.perf_counter()
        result = original(*arguments)
        durations.append(time.perf_counter() - started)
        return result

    setattr(owner, method, call)


def ratio(what: str, ours: float, theirs: float, unit: str, target: float) -> None:
    verdict = "met" if ours / theirs <= target else "MISSED"
    print(
        f"{what:52} {ours:8.1f} / {theirs:8.1f} {unit:2} = {ours / theirs:5.2f}   at most {target:g}: {verdict}",
        flush=True,
    )
