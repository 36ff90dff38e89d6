"""The types and the live components of one kind."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from superdex_ros.components.base import Component
from superdex_ros.components.catalog import BUILTINS, Factory, Kind, create_users_component, installed_type
from superdex_ros.components.params import Error
from superdex_ros.components.superdex.shims import PythonComponent
from superdex_ros.errors import unknown

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Handle:
    """A reference to something in a context, which knows when that has been destroyed."""

    value: int = 0

    def is_valid(self) -> bool:
        """Whether it is not null, as in SuperDex. Ask the context whether the component lives."""
        return self.value != 0


class ControllerHandle(Handle):
    pass


class SensorHandle(Handle):
    pass


class ActuatorHandle(Handle):
    pass


class BotHandle(Handle):
    pass


H = TypeVar("H", bound=Handle)


class Registry(Generic[H]):
    """Registers the types of one kind of component, and owns the components that are made of them."""

    def __init__(self, kind: Kind, handle: type[H], shim: type[PythonComponent], ids: Iterator[int]) -> None:
        self.kind = kind
        self.live: dict[H, Component] = {}
        self._handle, self._shim, self._builtin, self._ids = handle, shim, BUILTINS[kind], ids
        self._python: dict[str, Factory] = {}

    def register(self, type_name: str, factory: Factory) -> None:
        if type_name in self._builtin or type_name in self._python:
            log.warning("the %s type %r is already registered; the first one stays", self.kind, type_name)
        else:
            self._python[type_name] = factory

    def is_registered(self, type_name: str) -> bool:
        return type_name in self._builtin or type_name in self._python

    def discover(self, type_name: str) -> bool:
        """Whether the type is registered, after loading an installed package's entry point of that name."""
        if not self.is_registered(type_name) and (factory := installed_type(self.kind, type_name)):
            self.register(type_name, factory)
        return self.is_registered(type_name)

    def factory(self, type_name: str) -> Factory:
        if not self.discover(type_name):
            raise Error(unknown(f"{self.kind} type", type_name, [*self._builtin, *self._python]))
        return self._builtin.get(type_name) or self._python[type_name]

    def create(self, type_name: str, name: str, actor: Any, builtin: tuple[Any, ...], python: tuple[Any, ...]) -> H:
        """Create a component. `builtin` and `python` are the constructor's arguments by sort of type."""
        factory = self.factory(type_name)
        if type_name in self._builtin:
            component = factory(*builtin)
        else:
            component = self._shim(actor)
            component.instance = create_users_component(factory, *python)
        component.name, component.type_name = name, type_name
        handle = self._handle(next(self._ids))
        self.live[handle] = component
        return handle

    def get(self, handle: H) -> Any:
        if not isinstance(handle, self._handle):
            raise TypeError(f"expected a {self._handle.__name__}, not {type(handle).__name__}")
        return self.live.get(handle)

    def get_python(self, handle: H) -> Any:
        component = self.get(handle)
        return component.instance if isinstance(component, PythonComponent) else None

    def is_valid(self, handle: H) -> bool:
        return self.get(handle) is not None

    def destroy(self, handle: H) -> None:
        if self.get(handle):
            self.live.pop(handle).release()

    def find(self, **wanted: object) -> list[H]:
        """The entries whose `name`, `type_name` or `bot` is as given, in the order of creation."""
        return [
            handle
            for handle, component in self.live.items()
            if all(getattr(component, attribute) == value for attribute, value in wanted.items())
        ]

    def find_by_name(self, name: str) -> list[H]:
        return self.find(name=name)

    def find_by_type(self, type_name: str) -> list[H]:
        return self.find(type_name=type_name)
