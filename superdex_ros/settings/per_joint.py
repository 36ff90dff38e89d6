"""A per-joint setting as an array."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError, unknown
from superdex_ros.settings.values import PerJoint

ORDER_SEPARATOR = ", "  # between the joints of a key that says in which order its list has them


def untied(value: object) -> object:
    """The plain list again, for a param that was tied to a list of joints and turns out not to be per joint."""
    if isinstance(value, Mapping) and len(value) == 1:
        ((key, entry),) = value.items()
        if ORDER_SEPARATOR in key and isinstance(entry, list):
            return entry
    return value


def expand(
    value: PerJoint | None,
    names: Sequence[str],
    key: str,
    default: ArrayLike = np.nan,
    lists: Sequence[Sequence[str]] = (),
) -> Array:
    """One number for each of `names`. A joint that is left out takes `default`, and needs one.

    A list gives a value for each of `names`, or for each of whichever of `lists` has its length.
    In a mapping, a later name or pattern overrides an earlier one.
    """
    result = np.array(np.broadcast_to(default, len(names)), dtype=np.float64)
    position = {name: index for index, name in enumerate(names)}
    entries = value if isinstance(value, Mapping) else {} if value is None else {"*": value}
    for pattern, entry in entries.items():
        chosen = [pattern] if pattern in position else [name for name in names if fnmatchcase(name, pattern)]
        if not chosen and set(listed := pattern.split(ORDER_SEPARATOR)) <= position.keys():
            chosen = listed
        if not chosen:
            raise InputError(unknown("joint", pattern, names), f"{key}.{pattern}")
        if isinstance(entry, Sequence):
            orders = [*lists, names] if pattern == "*" else [chosen]
            chosen = list(next((order for order in orders if len(order) == len(entry)), orders[0]))
            if len(chosen) != len(entry):
                raise InputError(
                    f"{len(entry)} values for {len(chosen)} joints ({', '.join(chosen)}). "
                    "Give one for each, one for all, or a mapping by name",
                    key,
                )
        result[[position[name] for name in chosen]] = entry
    if missing := [name for name, number in zip(names, result, strict=True) if np.isnan(number)]:
        raise InputError(f"needs a value for {', '.join(missing)}", key)
    return result
