"""The context, which registers, creates, finds and destroys components. It never runs them."""

import itertools
from typing import Any, TypeVar

from superdex_ros.components.actor import Actor, LinkActor
from superdex_ros.components.catalog import Factory
from superdex_ros.components.params import Error
from superdex_ros.components.superdex.registry import (
    ActuatorHandle,
    BotHandle,
    ControllerHandle,
    Handle,
    Registry,
    SensorHandle,
)
from superdex_ros.components.superdex.shims import PythonActuator, PythonController, PythonSensor
from superdex_ros.model.prefab import BotPrefab

H = TypeVar("H", bound=Handle)


class RoboticsContext:
    """SuperDex's context. It spells out each operation for each kind, and three registries do the work."""

    def __init__(self) -> None:
        self.ids = itertools.count(1)
        self.controllers = Registry("controller", ControllerHandle, PythonController, self.ids)
        self.sensors = Registry("sensor", SensorHandle, PythonSensor, self.ids)
        self.actuators = Registry("actuator", ActuatorHandle, PythonActuator, self.ids)
        self.bots: dict[BotHandle, Any] = {}  # each `Bot` adds itself

        self.is_controller_type_registered = self.controllers.discover
        self.get_controller = self.controllers.get
        self.destroy_controller = self.controllers.destroy
        self.is_valid_controller = self.controllers.is_valid
        self.find_controllers_by_name = self.controllers.find_by_name
        self.find_controllers_by_type = self.controllers.find_by_type

        self.is_sensor_type_registered = self.sensors.discover
        self.get_sensor = self.sensors.get
        self.destroy_sensor = self.sensors.destroy
        self.is_valid_sensor = self.sensors.is_valid
        self.find_sensors_by_name = self.sensors.find_by_name
        self.find_sensors_by_type = self.sensors.find_by_type

        self.is_actuator_type_registered = self.actuators.discover
        self.get_actuator = self.actuators.get
        self.destroy_actuator = self.actuators.destroy
        self.is_valid_actuator = self.actuators.is_valid
        self.find_actuators_by_name = self.actuators.find_by_name
        self.find_actuators_by_type = self.actuators.find_by_type

    def create_controller(
        self, type_name: str, prefab: BotPrefab | None, robot: Actor | None, name: str = ""
    ) -> ControllerHandle:
        return self._owned(self.controllers, self.controllers.create(type_name, name, robot, (prefab, robot), (robot,)))

    def create_sensor(
        self, type_name: str, link_actor: LinkActor | None, name: str = "", param_args: str = ""
    ) -> SensorHandle:
        arguments = (link_actor, param_args)
        return self._owned(self.sensors, self.sensors.create(type_name, name, link_actor, arguments, arguments))

    def create_actuator(
        self, type_name: str, link_actor: LinkActor, name: str = "", param_args: str = ""
    ) -> ActuatorHandle:
        if not isinstance(link_actor, LinkActor):
            raise Error("an actuator needs the actor of the link whose joint it drives")
        arguments = (link_actor, param_args)
        return self._owned(self.actuators, self.actuators.create(type_name, name, link_actor, arguments, arguments))

    def get_bot(self, handle: BotHandle) -> Any:
        return self.bots.get(handle)

    def is_valid_bot(self, handle: BotHandle) -> bool:
        return handle in self.bots

    def find_bots_by_name(self, name: str) -> list[BotHandle]:
        return [handle for handle, bot in self.bots.items() if bot.get_name() == name]

    def get_bot_containing_actor(self, actor: Actor | LinkActor | None) -> Any:
        articulation = actor and actor.get_articulated_actor()
        return next((bot for bot in self.bots.values() if bot.get_articulated_actor() is articulation), None)

    def destroy(self) -> None:
        """Destroy every bot and component."""
        for bot in list(self.bots.values()):
            bot.destroy()
        self.destroy_components()

    def destroy_components(self, **wanted: object) -> None:
        registries: tuple[Registry[Any], ...] = (self.controllers, self.sensors, self.actuators)
        for registry in registries:
            for handle in registry.find(**wanted):
                registry.destroy(handle)

    def _owned(self, registry: Registry[H], handle: H) -> H:
        component = registry.live[handle]
        component.bot = self.get_bot_containing_actor(component.actor)
        return handle


def create_context() -> RoboticsContext:
    """A new context, which shares nothing with any other."""
    return RoboticsContext()


def register_python_controller(bots_ctx: RoboticsContext, type_name: str, factory: Factory) -> None:
    bots_ctx.controllers.register(type_name, factory)


def get_python_controller(bots_ctx: RoboticsContext, handle: ControllerHandle) -> Any:
    return bots_ctx.controllers.get_python(handle)


def register_python_sensor(bots_ctx: RoboticsContext, type_name: str, factory: Factory) -> None:
    bots_ctx.sensors.register(type_name, factory)


def get_python_sensor(bots_ctx: RoboticsContext, handle: SensorHandle) -> Any:
    return bots_ctx.sensors.get_python(handle)


def register_python_actuator(bots_ctx: RoboticsContext, type_name: str, factory: Factory) -> None:
    bots_ctx.actuators.register(type_name, factory)


def get_python_actuator(bots_ctx: RoboticsContext, handle: ActuatorHandle) -> Any:
    return bots_ctx.actuators.get_python(handle)
