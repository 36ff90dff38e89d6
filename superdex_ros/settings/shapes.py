"""The config's keys for obstacles and collision shapes. Lengths are in m."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from superdex_ros.errors import InputError
from superdex_ros.settings.parse import Range

TABLE = "table"  # the obstacle that shipped profiles and `init` have
MAX_SHAPES = 100  # in each section

_MAX_LENGTH = 100.0
Point = Annotated[tuple[float, float, float] | None, Range(-_MAX_LENGTH, _MAX_LENGTH)]
_LENGTH = Range(0, _MAX_LENGTH, above_low=True)

# For each type, the keys that it needs, and those that it may have too.
_KEYS = {
    "plane": ((), ("position", "normal")),
    "box": (("position", "size"), ("rotation",)),
    "sphere": (("position", "radius"), ()),
    "capsule": (("start", "end", "radius"), ()),
}


@dataclass(frozen=True)
class ShapeSettings:
    type: Literal["plane", "box", "sphere", "capsule"]
    position: Point = None  # the centre, or a point of a plane
    normal: Point = None  # of a plane, toward the free side
    size: Annotated[tuple[float, float, float] | None, _LENGTH] = None  # whole edges
    rotation: tuple[float, float, float, float] | None = None  # x, y, z, w
    radius: Annotated[float | None, _LENGTH] = None
    start: Point = None
    end: Point = None

    def __post_init__(self) -> None:
        needed, optional = _KEYS[self.type]
        for key in dataclasses.fields(ShapeSettings)[1:]:
            if getattr(self, key.name) is None and key.name in needed:
                raise InputError(f"a {self.type} needs {', '.join(needed)}", key.name)
            if getattr(self, key.name) is not None and key.name not in needed + optional:
                raise InputError(f"a {self.type} takes only {', '.join(needed + optional)}", key.name)
        if self.type == "plane" and self.normal is None and self.position and any(self.position[:2]):
            raise InputError("this plane may be a wall or a table. Give the direction of its free side", "normal")
        if self.normal and math.hypot(*self.normal) < 1e-6:
            raise InputError("it must point to the plane's free side, and cannot be zero", "normal")
        if self.rotation and abs(math.hypot(*self.rotation) - 1) > 0.01:
            raise InputError(f"{list(self.rotation)} is not a unit quaternion [x, y, z, w]", "rotation")


@dataclass(frozen=True)
class ObstacleSettings(ShapeSettings):
    frame: str = "world"


@dataclass(frozen=True, kw_only=True)
class AttachedShapeSettings(ShapeSettings):
    link: str

    def __post_init__(self) -> None:
        if self.type == "plane":
            raise InputError("a plane cannot move with a link. Use a box, or list it under 'obstacles'", "type")
        super().__post_init__()


@dataclass(frozen=True)
class CollisionSettings:
    shapes: Mapping[str, AttachedShapeSettings] = field(default_factory=dict)
    ignore: tuple[tuple[str, str], ...] = ()  # pairs of names or glob patterns
