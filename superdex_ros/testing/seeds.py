"""One episode over many seeds, on all cores."""

import math
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from superdex_ros.errors import InputError
from superdex_ros.testing.rig import Rig

Episode = Callable[[Rig], float | None]

_job: tuple[Episode, str | Path, Mapping[str, Any]]  # in each worker


class Outcome(NamedTuple):
    seed: int
    failure: str  # empty for a pass
    score: float  # what the episode returned; higher is worse


@dataclass(frozen=True)
class SweepResult:
    """The episodes of a sweep, one for each seed."""

    outcomes: list[Outcome]

    @property
    def pass_rate(self) -> float:
        return sum(not outcome.failure for outcome in self.outcomes) / len(self.outcomes)

    @property
    def worst(self) -> Outcome:
        """The first failure, or else the highest score."""
        return max(self.outcomes, key=lambda outcome: math.inf if outcome.failure else outcome.score)

    def __str__(self) -> str:
        worst = self.worst
        return (
            f"{self.pass_rate:.0%} of {len(self.outcomes)} seeds passed. The worst is seed {worst.seed}: "
            f"{worst.failure or f'score {worst.score:.4g}'}"
        )


def sweep(episode: Episode, robot: str | Path, seeds: Iterable[int], **overrides: Any) -> SweepResult:
    """Run `episode` on a fresh rig for each seed. It fails by raising, as a fault does, and may return a score.

    A rig made with the worst seed and the same overrides repeats that episode exactly.
    """
    if not (chosen := list(seeds)):
        raise InputError("a sweep needs at least one seed")
    Rig(robot, overrides).close()  # a bad config fails here, once
    workers = min(len(os.sched_getaffinity(0)), len(chosen))
    # Forked workers inherit the episode, so it can be a closure in a test.
    with ProcessPoolExecutor(
        workers, multiprocessing.get_context("fork"), _take_job, (episode, robot, overrides)
    ) as pool:
        return SweepResult(
            list(tqdm(pool.map(_run, chosen), total=len(chosen), unit="seed", leave=False, disable=None))
        )


def _take_job(episode: Episode, robot: str | Path, overrides: Mapping[str, Any]) -> None:
    global _job
    _job = (episode, robot, overrides)


def _run(seed: int) -> Outcome:
    episode, robot, overrides = _job
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(robot, overrides, seed=seed, trace=Path(folder, "trace.mcap")) as rig,
    ):
        try:
            returned = episode(rig)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # pytest.fail raises no Exception
            kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
            return Outcome(seed, kind + str(error).partition("\n")[0] or "an assertion failed", math.inf)
    if isinstance(returned, bool | np.bool_):
        raise InputError("the episode returned True or False. Assert it, or return a score, of which higher is worse")
    score = float(returned or 0.0)
    return Outcome(seed, "its score is NaN" if math.isnan(score) else "", score)
