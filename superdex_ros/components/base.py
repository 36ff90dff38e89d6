"""The surface that every component shares, and the shims that give it to a user's plain class."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from superdex_ros.components.actor import Actor, LinkActor
from superdex_ros.components.params import Error, read_params
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.transform import TransformRT

if TYPE_CHECKING:
    from superdex_ros.components.bot import Bot

P = TypeVar("P")


class Component:
    """The context fills in the names and the owner."""

    def __init__(self, actor: Actor | LinkActor | None) -> None:
        self.actor: Any = actor
        self.name = ""
        self.type_name = ""
        self.bot: Bot | None = None
        self.alive = True

    def is_valid(self) -> bool:
        return self.alive

    def get_name(self) -> str:
        return self.name

    def get_type_name(self) -> str:
        return self.type_name

    def get_actor(self) -> Any:
        return self.actor

    def get_owning_bot(self) -> "Bot | None":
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
    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        """Each argument is inline JSON or the path of a JSON file."""


class SensorBase(Component):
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
    Params: ClassVar[type[Any]]
    params: P

    def get_params(self) -> P:
        """The live params: an edit applies at once."""
        return self.params

    def set_params(self, params: "P | str") -> None:
        self.params = read_params(self.Params, params)


class BuiltinController(HasParams[P], ControllerBase):
    def __init__(self, prefab: BotPrefab | None = None, actor: Actor | None = None) -> None:
        super().__init__(actor)
        self.prefab = prefab or (actor.prefab if actor else None)
        self.params = self.Params()

    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        self.set_params(param_args)


class BuiltinSensor(HasParams[P], SensorBase):
    def __init__(self, actor: LinkActor | None = None, param_args: str = "") -> None:
        super().__init__(actor)
        self.set_params(param_args)
        self.reset()


class BuiltinActuator(HasParams[P], ActuatorBase):
    # True for a model of something that a real motor does by itself, which must not be sent to one.
    plant_only = False

    def __init__(self, actor: LinkActor | None = None, param_args: str = "") -> None:
        super().__init__(actor)
        self.set_params(param_args)
        self.reset()


class PythonComponent(Component):
    """Owns a user's object, which needs no base class."""

    instance: Any = None

    def build(self, factory: Callable[..., Any], *arguments: Any) -> None:
        try:
            self.instance = factory(*arguments)
        except Exception as error:
            raise Error(f"its constructor raised {type(error).__name__}: {error}") from error
        if not callable(getattr(self.instance, "reset", None)):
            raise Error(f"{type(self.instance).__name__} has no reset(). Give it one, empty if it keeps no state")

    def reset(self) -> None:
        if self.alive:
            self.instance.reset()

    def release(self) -> None:
        super().release()
        self.instance = None


class PythonController(PythonComponent, ControllerBase):
    def configure_from_scene_entry(self, param_args: str, init_args: str) -> None:
        if configure := getattr(self.instance, "configure_from_scene_entry", None):
            try:
                configure(param_args, init_args)
            except Exception as error:
                raise Error(f"configure_from_scene_entry raised {type(error).__name__}: {error}") from error


class PythonSensor(PythonComponent, SensorBase):
    pass


class PythonActuator(PythonComponent, ActuatorBase):
    pass
