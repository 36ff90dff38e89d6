"""A bot: one prefab brought to life, which owns the components on its actors."""

import logging
from typing import Any, Generic

from superdex_ros.components.actor import Actor, StillScene
from superdex_ros.components.params import Error
from superdex_ros.components.superdex.context import H, RoboticsContext
from superdex_ros.components.superdex.registry import BotHandle, Registry
from superdex_ros.model.prefab import BotPrefab, Declared
from superdex_ros.model.transform import from_pose

log = logging.getLogger(__name__)


class _Owned(Generic[H]):
    """One bot's share of a registry."""

    def __init__(self, bot: "Bot", registry: Registry[H]) -> None:
        self._bot, self._registry = bot, registry

    def handles(self) -> list[H]:
        return self._registry.find(bot=self._bot)

    def find_by_name(self, name: str) -> list[H]:
        return self._registry.find(bot=self._bot, name=name)

    def find_by_type(self, type_name: str) -> list[H]:
        return self._registry.find(bot=self._bot, type_name=type_name)

    def get(self, handle: H) -> Any:
        component = self._registry.get(handle)
        if component and component.bot is not self._bot:
            raise Error(f"that {self._registry.kind} does not belong to the bot {self._bot.get_name()!r}")
        return component

    def link_name(self, handle: H) -> str:
        if not (component := self.get(handle)):
            raise Error(f"that {self._registry.kind} has been destroyed")
        return str(component.actor.link.name)


class Bot:
    """A robot in a SuperDex context, with the components that its description declares."""

    def __init__(self, scene: StillScene, prefab: BotPrefab, context: RoboticsContext) -> None:
        self._context = context
        self._actor = Actor(prefab, scene)
        scene.add(self._actor)
        self._handle = BotHandle(next(context.ids))
        context.bots[self._handle] = self

        controllers = _Owned(self, context.controllers)
        self.get_controller_handles, self.get_controller = controllers.handles, controllers.get
        self.find_controllers_by_name = controllers.find_by_name
        self.find_controllers_by_type = controllers.find_by_type
        sensors = _Owned(self, context.sensors)
        self.get_sensor_handles, self.get_sensor = sensors.handles, sensors.get
        self.find_sensors_by_name, self.find_sensors_by_type = sensors.find_by_name, sensors.find_by_type
        self.get_sensor_link_name = sensors.link_name
        actuators = _Owned(self, context.actuators)
        self.get_actuator_handles, self.get_actuator = actuators.handles, actuators.get
        self.find_actuators_by_name, self.find_actuators_by_type = actuators.find_by_name, actuators.find_by_type
        self.get_actuator_link_name = actuators.link_name

    def create_controller(self, type_name: str, name: str = "") -> Any:
        return self.get_controller(self._context.create_controller(type_name, self._actor.prefab, self._actor, name))

    def create_sensor(self, type_name: str, link_name: str, name: str = "", param_args: str = "") -> Any:
        return self.get_sensor(self._context.create_sensor(type_name, self._actor.link(link_name), name, param_args))

    def create_actuator(self, type_name: str, link_name: str, name: str = "", param_args: str = "") -> Any:
        link = self._actor.link(link_name)
        return self.get_actuator(self._context.create_actuator(type_name, link, name, param_args))

    def get_handle(self) -> BotHandle:
        return self._handle

    def get_name(self) -> str:
        return self._actor.prefab.name

    def get_scene(self) -> StillScene:
        return self._actor.get_scene()

    def get_bot_prefab(self) -> BotPrefab:
        return self._actor.prefab

    def get_articulated_actor(self) -> Actor:
        return self._actor

    def destroy(self) -> None:
        if self._context.bots.pop(self._handle, None):
            self._context.destroy_components(bot=self)
            self.get_scene().remove(self._actor)


def create_bot(scene: StillScene | None, bot_prefab: BotPrefab, bots_context: RoboticsContext) -> Bot:
    """Create a bot, with the sensors and then the actuators that its links declare. `scene` may be None."""
    bot = Bot(scene or StillScene(), bot_prefab, bots_context)
    try:
        for link in bot_prefab.links:
            for sensor in _known(link.sensors, bots_context.sensors):
                created = bot.create_sensor(sensor.type, link.name, sensor.name, sensor.params)
                created.set_parent_from_sensor(from_pose(sensor.parent_from_sensor))
        for link in bot_prefab.links:
            for actuator in _known(link.actuators, bots_context.actuators):
                bot.create_actuator(actuator.type, link.name, actuator.name, actuator.params)
    except Error:
        bot.destroy()
        raise
    return bot


def destroy_bot(scene: StillScene | None, bot: Bot) -> None:
    bot.destroy()


def _known(declared: tuple[Declared, ...], registry: Registry[Any]) -> list[Declared]:
    for one in declared:
        if not registry.discover(one.type):
            log.warning("skipping the %s %r: its type %r is not registered", registry.kind, one.name, one.type)
    return [one for one in declared if registry.is_registered(one.type)]
