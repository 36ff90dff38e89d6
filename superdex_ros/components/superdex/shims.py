"""Wrappers that give a user's plain class the surface of a SuperDex component."""

from typing import Any

from superdex_ros.components.base import ActuatorBase, Component, ControllerBase, SensorBase
from superdex_ros.components.contract import Hooks
from superdex_ros.components.params import Error


class PythonComponent(Component):
    """Owns a user's object, which needs no base class."""

    instance: Any = None

    def reset(self) -> None:
        if self.alive:
            self.instance.reset()

    def release(self) -> None:
        super().release()
        self.instance = None


class PythonController(PythonComponent, ControllerBase):
    """A user's controller, as a context holds it."""

    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        if configure := Hooks.of(self.instance).configure_from_scene_entry:
            try:
                configure(param_args, init_args)
            except Exception as error:
                raise Error(f"configure_from_scene_entry raised {type(error).__name__}: {error}") from error


class PythonSensor(PythonComponent, SensorBase):
    pass


class PythonActuator(PythonComponent, ActuatorBase):
    pass
