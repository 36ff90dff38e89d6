"""Building a component's Obsv and Target from named values, by the names of their fields."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

from superdex_ros.components.contract import Hooks
from superdex_ros.errors import InputError, unknown

Getter = Callable[[Any], Any]


def companion(instance: object, suffix: str) -> type | None:
    """The dataclass `<Class><suffix>` beside the class or one of its bases, or `<suffix>` inside it."""
    for base in type(instance).__mro__:
        found = vars(base).get(suffix) or getattr(sys.modules.get(base.__module__), base.__name__ + suffix, None)
        if isinstance(found, type) and dataclasses.is_dataclass(found):
            return found
    return None


class Binding:
    """Calls `instance.<method>` with arguments made from a source, such as the tick.

    A class with `bind(source)` makes its own arguments. For any other, each argument is a dataclass,
    named by the method's annotations or by the Obsv and Target convention, and filled by `getters`.
    """

    def __init__(self, instance: Any, method: str, getters: Mapping[str, Getter]) -> None:
        self._method = getattr(instance, method, None)
        if not callable(self._method):
            raise InputError(f"{type(instance).__name__} has no {method}()")
        self.fields: set[str] = set()  # the names that it reads
        self._own = Hooks.of(instance).bind
        self._makers: list[Getter] = []
        if self._own:
            return
        try:
            hints = get_type_hints(self._method)
        except NameError:
            hints = {}
        for suffix, parameter in zip(
            ("Obsv", "Target"), inspect.signature(self._method).parameters.values(), strict=False
        ):
            hint = hints.get(parameter.name)
            kind = hint if isinstance(hint, type) and dataclasses.is_dataclass(hint) else companion(instance, suffix)
            if kind:
                self._makers.append(self._maker(instance, kind, getters, observes=suffix == "Obsv"))
            elif parameter.default is inspect.Parameter.empty:
                name = type(instance).__name__
                raise InputError(f"{name}.{method} needs a dataclass {name}{suffix}, or {name} needs bind(tick)")

    def __call__(self, source: Any) -> Any:
        assert self._method is not None
        return self._method(*(self._own(source) if self._own else [make(source) for make in self._makers]))

    def _maker(self, instance: Any, kind: type, getters: Mapping[str, Getter], *, observes: bool) -> Getter:
        fields = [field for field in dataclasses.fields(kind) if field.init]
        names = [field.name for field in fields]
        self.fields.update(name for name in names if name in getters)
        if stray := [name for name in names if name not in getters]:
            harvest = Hooks.of(instance).get_current_observations_from_mochi
            if not (observes and harvest):
                raise InputError(f"{kind.__name__} has an {unknown('field', stray[0], getters)}")
            # The class reads its actor itself. As in SuperDex, that leaves dt to the caller.
            timed = "dt" in names
            return lambda source: dataclasses.replace(harvest(), dt=getters["dt"](source)) if timed else harvest()
        chosen = [getters[name] for name in names]
        if any(field.kw_only for field in fields):
            return lambda source: kind(**{name: get(source) for name, get in zip(names, chosen, strict=True)})
        return lambda source: kind(*[get(source) for get in chosen])
