"""Plain data to dataclasses, checked against their annotations."""

import dataclasses
import math
import numbers
import reprlib
import types
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from superdex_ros.errors import InputError, unknown

T = TypeVar("T")

# No size, time or gain of an arm is beyond these, and arithmetic on one that is would overflow.
SMALLEST, LARGEST = 1e-12, 1e20


@dataclasses.dataclass(frozen=True)
class Range:
    """Bounds, as `Annotated` metadata, for every number in a value."""

    low: float = -math.inf
    high: float = math.inf
    above_low: bool = False
    may_be_infinite: bool = False

    def check(self, value: float, key: str) -> None:
        if math.isnan(value) or (math.isinf(value) and not self.may_be_infinite):
            raise InputError(f"{value} is not a finite number", key)
        if value < self.low or (self.above_low and value == self.low):
            raise InputError(f"{value:g} must be {'above' if self.above_low else 'at least'} {self.low:g}", key)
        if value > self.high:
            raise InputError(f"{value:g} must be at most {self.high:g}", key)
        if self.low == 0 and self.above_low and value < SMALLEST:
            raise InputError(f"{value:g} must be at least {SMALLEST:g}", key)
        if self.low == 0 and not self.may_be_infinite and value > LARGEST:
            raise InputError(f"{value:g} must be at most {LARGEST:g}", key)


ANY_FINITE = Range()
POSITIVE = Range(0, above_low=True)
NOT_NEGATIVE = Range(0)

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}


def parse(kind: type[T], value: object, key: str = "") -> T:
    """Build the dataclass `kind` from `value`; `key` is the dotted path that errors start from."""
    result: T = convert(kind, value, key)
    return result


@cache
def field_types(kind: type) -> dict[str, Any]:
    """The annotations of a dataclass's constructor arguments."""
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}


def required_fields(kind: type) -> list[str]:
    return [
        field.name
        for field in dataclasses.fields(kind)
        if field.init and field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
    ]


def convert(kind: Any, value: Any, key: str, bounds: Range = ANY_FINITE) -> Any:
    """Check `value` against the annotation `kind`, and return it in that form."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin is Annotated:
        return convert(arguments[0], value, key, arguments[1])
    if origin in (Union, types.UnionType):
        if value is None and type(None) in arguments:
            return None
        fitting = (choice for choice in arguments if _fits(choice, value))
        return convert(next(fitting, arguments[0]), value, key, bounds)
    if kind is bool and isinstance(value, str):
        value = _SWITCHES.get(value.lower(), value)
    if not _fits(kind, value):
        raise InputError(f"expected {_describe(kind)}, not {reprlib.repr(value)}{_hint(value)}", key)
    if origin is Literal and value not in arguments:
        raise InputError(unknown("value", value, arguments), key)
    if origin is tuple:
        if arguments[-1] is not Ellipsis and len(value) != len(arguments):
            raise InputError(f"expected {len(arguments)} values, not {len(value)}", key)
        if arguments[0] is str:  # some arms name their joints 1, 2, 3
            value = [str(item) if type(item) is int else item for item in value]
        return tuple(convert(arguments[0], item, f"{key}.{index}", bounds) for index, item in enumerate(value))
    if origin is Mapping:
        return {name: _entry(arguments[1], item, f"{key}.{name}", bounds) for name, item in value.items()}
    if kind in (int, float):
        bounds.check(value, key)
        if kind is int and value != int(value):
            raise InputError(f"{value} must be a whole number", key)
        return kind(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _build(kind, value, f"{key}." if key else "")
    return value


def _entry(kind: Any, value: Any, key: str, bounds: Range) -> Any:
    if value is None and (get_origin(kind) is Mapping or dataclasses.is_dataclass(kind)):
        raise InputError("it is empty or null, which removes an inherited entry, but none has this name", key)
    return convert(kind, value, key, bounds)


def _build(kind: type, values: Mapping[str, Any], prefix: str) -> Any:
    hints = field_types(kind)
    for name in values:
        if name not in hints:
            raise InputError(unknown("key", name, hints), f"{prefix}{name}")
    for name in required_fields(kind):
        if values.get(name) is None:
            raise InputError("this key is required", prefix + name)
    given = {name: value for name, value in values.items() if value is not None}
    arguments = {name: convert(hints[name], value, prefix + name) for name, value in given.items()}
    try:
        return kind(**arguments)
    except InputError as error:
        raise InputError(error.problem, (prefix + error.key).rstrip(".")) from None


def _fits(kind: Any, value: object) -> bool:
    """Whether the value has the shape that `kind` asks for: number, text, list or mapping."""
    origin = get_origin(kind)
    if origin is Annotated:
        return _fits(get_args(kind)[0], value)
    if origin in (Union, types.UnionType):
        return any(_fits(choice, value) for choice in get_args(kind))
    if origin is tuple:
        return isinstance(value, list | tuple)
    if origin is Mapping or dataclasses.is_dataclass(kind):
        return isinstance(value, Mapping)
    if kind in (int, float):
        return isinstance(value, numbers.Real) and not isinstance(value, bool)
    return isinstance(value, str if origin is Literal else kind)


def _describe(kind: Any) -> str:
    if get_origin(kind) is tuple:
        return "a list in [brackets]"
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(get_args(kind))
    if dataclasses.is_dataclass(kind):
        return f"'key: value' entries, such as '{dataclasses.fields(kind)[0].name}: ...'"
    names = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return names.get(kind, "'key: value' entries")


def _hint(value: object) -> str:
    if isinstance(value, str) and value.lstrip("-+ ")[:1].isdigit():
        return ". Write numbers bare, with a decimal point, and lists as [1, 2]"
    return ""
