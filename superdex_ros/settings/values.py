"""The kinds of value that a config's keys take."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from superdex_ros.errors import InputError
from superdex_ros.settings.parse import NOT_NEGATIVE, POSITIVE, Range

Positive = Annotated[float, POSITIVE]
NotNegative = Annotated[float, NOT_NEGATIVE]
Rate = Annotated[float, Range(0.1, 5000)]
Vector = tuple[float, float, float]
Names = tuple[str, ...]

# One number for all joints, a list, or a mapping from joint names and glob patterns.
PerJoint = float | tuple[float, ...] | Mapping[str, float | tuple[float, ...]]
PositivePerJoint = Annotated[PerJoint | None, POSITIVE]
NotNegativePerJoint = Annotated[PerJoint | None, NOT_NEGATIVE]
Bound = Annotated[PerJoint | None, Range(may_be_infinite=True)]
Ceiling = Annotated[PerJoint | None, Range(0, above_low=True, may_be_infinite=True)]

# A component's params: a mapping, or the string that SuperDex calls `param_args`.
Params = Mapping[str, Any] | str

_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def check_topic(topic: str | None, key: str) -> None:
    """Raise `InputError` at `key` unless `topic` is a ROS name or None."""
    if topic is not None and not _TOPIC.fullmatch(topic):
        raise InputError(f"{topic!r} is not a ROS name: use letters, digits, _ and /", key)
