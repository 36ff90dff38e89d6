"""What several commands need."""

from argparse import Namespace
from typing import Any

from tqdm import tqdm


def rate_overrides(options: Namespace) -> dict[str, Any]:
    rates = {"goal": options.goal_rate, "control": options.control_rate}
    given = {name: rate for name, rate in rates.items() if rate is not None}
    return {"rates": given} if given else {}


def progress_bar(total: int | None, label: str, unit: str) -> "tqdm[Any]":
    """Shown on a terminal, for work that takes over a second."""
    return tqdm(total=total, desc=label, unit=unit, unit_scale=True, delay=1, leave=False, disable=None)
