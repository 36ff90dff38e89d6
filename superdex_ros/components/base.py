"""The base classes of the built-in components, with the surface that SuperDex gives every component."""

from typing import Any, ClassVar, Generic, TypeVar

from superdex_ros.components.actor import Actor, LinkActor
from superdex_ros.components.params import Error, read_params
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.transform import TransformRT

P = TypeVar("P")


class Component:
    """A controller, sensor or actuator. Whoever creates it fills in its names, and the bot that owns it."""

    def __init__(self, actor: Actor | LinkActor | None) -> None:
        self.actor: Any = actor
        self.name = ""
        self.type_name = ""
        self.bot: Any = None
        self.alive = True

    def is_valid(self) -> bool:
        return self.alive

    def get_name(self) -> str:
        return self.name

    def get_type_name(self) -> str:
        return self.type_name

    def get_actor(self) -> Any:
        return self.actor

    def get_owning_bot(self) -> Any:
        return self.bot

    def reset(self) -> None:
        """Clear what is carried from step to step, and keep the params."""

    def release(self) -> None:
        self.alive, self.actor, self.bot = False, None, None

    def require_actor(self) -> Any:
        if self.actor is None:
            raise Error(f"{self.type_name} has no actor to read. Fill in its observations yourself")
        return self.actor


class ControllerBase(Component):
    """What SuperDex's context expects of a controller."""

    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        """Take the params and the init args. Each is inline JSON, or the path of a JSON file."""


class SensorBase(Component):
    """What SuperDex's context expects of a sensor."""

    def __init__(self, actor: LinkActor | None) -> None:
        super().__init__(actor)
        self._parent_from_sensor = TransformRT()

    def get_parent_from_sensor(self) -> TransformRT:
        return self._parent_from_sensor

    def set_parent_from_sensor(self, parent_from_sensor: TransformRT) -> None:
        self._parent_from_sensor = parent_from_sensor

    def get_world_transform(self) -> TransformRT:
        world_from_parent: TransformRT = self.actor.get_root_transform() if self.actor else TransformRT()
        return world_from_parent * self._parent_from_sensor


class ActuatorBase(Component):
    pass


class HasParams(Generic[P]):
    """A component that keeps its params in a checked dataclass."""

    Params: ClassVar[type[Any]]
    params: P

    def get_params(self) -> P:
        """The live params: an edit applies at once."""
        return self.params

    def set_params(self, params: "P | str") -> None:
        self.params = read_params(self.Params, params)


class BuiltinController(HasParams[P], ControllerBase):
    """The base of the controllers in this package."""

    def __init__(self, prefab: BotPrefab | None = None, actor: Actor | None = None) -> None:
        super().__init__(actor)
        self.prefab = prefab or (actor.prefab if actor else None)
        self.params = self.Params()

    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        """Take the params and the init args. Each is inline JSON, or the path of a JSON file."""
        self.set_params(param_args)


class BuiltinSensor(HasParams[P], SensorBase):
    """The base of the sensors in this package."""

    def __init__(self, actor: LinkActor | None = None, param_args: str = "") -> None:
        super().__init__(actor)
        self.set_params(param_args)
        self.reset()


class BuiltinActuator(HasParams[P], ActuatorBase):
    """The base of the actuators in this package."""

    # True for a model of something that a real motor does by itself, which must not be sent to one.
    plant_only = False

    def __init__(self, actor: LinkActor | None = None, param_args: str = "") -> None:
        super().__init__(actor)
        self.set_params(param_args)
        self.reset()
