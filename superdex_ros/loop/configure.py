"""Creating the components that a config names, and giving them their params."""

import dataclasses
import importlib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from superdex_ros.arrays import Indices
from superdex_ros.components import Error, create_bot, create_context
from superdex_ros.components.base import Component, PythonComponent
from superdex_ros.components.params import checked_values, field_name, is_array, read_arguments, to_json
from superdex_ros.components.registry import Registry
from superdex_ros.errors import InputError
from superdex_ros.loop.binding import companion
from superdex_ros.model.robot import Robot
from superdex_ros.model.transform import from_pose
from superdex_ros.settings.parse import NOT_NEGATIVE, convert, field_types
from superdex_ros.settings.per_joint import expand, untied
from superdex_ros.settings.schema import Params, PerJoint

_GAIN = re.compile(r"(^|_)(k_?[pdiv]|stiffness|damping)($|_)")


def is_gain(name: str) -> bool:
    return bool(_GAIN.search(name.lower()))


def instance_of(component: Component) -> Any:
    """The user's own object, or the built-in itself."""
    return component.instance if isinstance(component, PythonComponent) else component


def current_params(instance: Any) -> Any:
    """The component's params, if it keeps them as a dataclass."""
    params = instance.get_params() if hasattr(instance, "get_params") else getattr(instance, "params", None)
    return params if dataclasses.is_dataclass(params) else None


def apply_params(instance: Any, params: Any) -> None:
    if hasattr(instance, "set_params"):
        instance.set_params(params)
    else:
        instance.params = params


@contextmanager
def under(key: str) -> Iterator[None]:
    """Report whatever a component raises as bad input at this key of the config."""
    try:
        yield
    except (InputError, Error) as error:
        cause = error if isinstance(error, InputError) else error.__cause__
        if isinstance(cause, InputError):
            raise InputError(cause.problem, f"{key}.{cause.key}".rstrip(".")) from None
        raise InputError(str(error), key) from None
    except Exception as error:
        raise InputError(f"{type(error).__name__}: {error}", key) from None


class Workshop:
    """A context and a bot for one robot. The loop has one, and the simulator another."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.context = create_context()
        with under("description"):
            self.bot = create_bot(None, robot.prefab, self.context)
        self.actor = self.bot.get_articulated_actor()
        self.declared_sensors = list(self.context.sensors.live.values())
        self.declared_actuators = list(self.context.actuators.live.values())

    def controller(self, name: str, joints: Indices) -> Any:
        """`joints` are the ones that a list of gains covers."""
        settings, key = self._robot.settings.controllers[name], f"controllers.{name}"
        with under(f"{key}.type"):
            self._register(self.context.controllers, settings.type)
            component = self.bot.create_controller(settings.type, name)
        instance = instance_of(component)
        params = current_params(instance)
        kind = type(params) if params else companion(instance, "Params")
        if hasattr(instance, "configure_from_scene_entry"):
            with under(f"{key}.params"):
                arguments = self._arguments(kind, settings.params, joints)
            with under(key):
                component.configure_from_scene_entry(arguments, self._arguments(None, settings.init, joints))
        elif settings.init or (settings.params and not kind):
            needed = "configure_from_scene_entry" if settings.init else f"a dataclass {type(instance).__name__}Params"
            raise InputError(
                f"to take this, the class needs {needed}", f"{key}.{'init' if settings.init else 'params'}"
            )
        elif kind:
            with under(f"{key}.params"):
                given = read_arguments(settings.params) if isinstance(settings.params, str) else settings.params
                apply_params(instance, self.changed_params(kind, params, given, joints))
        return component

    def sensor(self, name: str) -> Any:
        settings, key = self._robot.settings.sensors[name], f"sensors.{name}"
        with under(f"{key}.link"):
            link = self.actor.link(settings.link) if settings.link else None
        arguments = self._prepare(self.context.sensors, settings.type, settings.params, key)
        with under(f"{key}.params"):
            sensor = self.context.get_sensor(self.context.create_sensor(settings.type, link, name, arguments))
        sensor.set_parent_from_sensor(from_pose(settings.pose))
        return sensor

    def actuator(self, name: str) -> Any:
        settings, key = self._robot.settings.actuators[name], f"actuators.{name}"
        if self._robot.driven_indices([settings.joint], f"{key}.joint")[0] not in self._robot.on_effort:
            raise InputError(
                f"an actuator shapes an effort, and {settings.joint} is driven by position", f"{key}.joint"
            )
        link = next(link for link in self._robot.prefab.links if link.joint.name == settings.joint)
        arguments = self._prepare(self.context.actuators, settings.type, settings.params, key)
        with under(f"{key}.params"):
            return self.bot.create_actuator(settings.type, link.name, name, arguments)

    def changed_params(self, kind: type, params: Any, given: Mapping[str, Any], joints: Indices) -> Any:
        """New params of the dataclass `kind`: `given`, over `params` if there are any."""
        values = self._per_joint(kind, given, joints, params)
        if params is None:
            return kind(**checked_values(kind, values))
        return dataclasses.replace(params, **checked_values(kind, values, partial=True))

    def _prepare(self, registry: Registry[Any], type_name: str, params: Params, key: str) -> str:
        with under(f"{key}.type"):
            self._register(registry, type_name)
            kind = getattr(registry.factory(type_name), "Params", None)
        with under(f"{key}.params"):
            return self._arguments(kind, params, self._robot.driven)

    def _arguments(self, kind: type | None, params: Params, joints: Indices) -> str:
        if isinstance(params, str):
            return params
        if kind and dataclasses.is_dataclass(kind) and field_types(kind):
            # Under the keys as they were typed, since those are what the component's own reader expects.
            params = self._per_joint(kind, params, joints, None)
            checked_values(kind, params)
        else:
            params = {name: untied(value) for name, value in params.items()}
        return to_json({name: value for name, value in params.items() if value is not None})

    def _per_joint(self, kind: type, given: Mapping[str, Any], joints: Indices, params: Any) -> dict[str, Any]:
        """An array param is given as one number, by joint name, or for `joints`, and arrives with one for each DOF."""
        robot, values = self._robot, dict(given)
        for key, value in given.items():
            name = field_name(kind, key)
            if is_gain(name) and isinstance(value, int | float | Sequence | Mapping):
                convert(PerJoint, value, key, NOT_NEGATIVE)
            if not is_array(field_types(kind)[name]):
                values[key] = untied(value)
                continue
            before = np.asarray(_present_value(kind, params, name), dtype=np.float64)
            before = before if before.ndim else np.full(robot.size, before)
            if isinstance(value, Sequence) and len(value) != len(joints) and len(value) in (robot.size, before.size):
                continue
            if before.size not in (0, robot.size):
                raise InputError(f"expected a list of {before.size} numbers, not {value}", key)
            array = values[key] = before.copy() if before.size else np.zeros(robot.size)
            default = array[joints] if before.size else np.nan
            array[joints] = expand(convert(PerJoint, value, key), robot.names(joints), key, default)
        return values

    def _register(self, registry: Registry[Any], type_name: str) -> None:
        """A type of the form module:Class is imported, from beside the config if it is not installed."""
        module, colon, attribute = type_name.partition(":")
        if colon and not registry.is_registered(type_name):
            sys.path.extend(folder for folder in self._robot.settings.python_path if folder not in sys.path)
            importlib.invalidate_caches()
            registry.register(type_name, getattr(importlib.import_module(module), attribute))


def _present_value(kind: type, params: Any, name: str) -> Any:
    """What the param is now, or else its default, or else nothing."""
    field = next(field for field in dataclasses.fields(kind) if field.name == name)
    default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    value = getattr(params, name, default)
    return () if value is None or value is dataclasses.MISSING else value
