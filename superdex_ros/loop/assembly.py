"""All the components of one loop, checked against each other."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from superdex_ros.arrays import Array, Indices, finite, frozen
from superdex_ros.errors import InputError, unknown
from superdex_ros.loop.actuator import ActuatorChain
from superdex_ros.loop.binding import Binding, Getter
from superdex_ros.loop.configure import Workshop, apply_params, current_params, instance_of, under
from superdex_ros.loop.controller import Controller, Gain, component_fault
from superdex_ros.loop.records import Fault
from superdex_ros.loop.state import wrench_sensors
from superdex_ros.loop.tick import TOOL_FIELDS, Tick
from superdex_ros.model.kinematics import Tool
from superdex_ros.model.robot import Robot
from superdex_ros.model.transform import TransformRT, from_pose


class Assembly:
    def __init__(self, robot: Robot) -> None:
        settings = robot.settings
        self._robot = robot
        workshop = Workshop(robot)
        self._actor = workshop.actor
        self.controllers = [Controller(name, robot, workshop) for name in settings.controllers]
        self.tool = _agree_on_tool(robot, self.controllers)
        chain = robot.prefab.dofs_of(robot.prefab.chain(self.tool.link, "tool.link")) if self.tool else []
        self.arm: Indices = np.intersect1d(chain, robot.driven).astype(np.intp)  # the driven joints that move the tool
        if self.tool and not len(self.arm):
            raise InputError(f"no driven joint moves {self.tool.link!r}", "tool.link")
        robot.require_state_of(chain)  # without them, the tool's pose would be a guess
        self.tick = Tick(robot, self.tool)
        getters: dict[str, Getter] = {name: attrgetter(name) for name in self.tick.fields()}
        self._sensor_dt = self.tick.dt
        self._sensors = self._bind_sensors(workshop, getters)
        for controller in self.controllers:
            controller.bind(getters)
            if not self.tool and (needed := controller.reads & TOOL_FIELDS):
                raise InputError(f"controller {controller.name!r} reads {min(needed)}, so it needs a tool link", "tool")
        self.takes_pose = bool(len(self.joints_reading("root_from_target_ee")))
        self.actuators = ActuatorChain(_command_actuators(robot, workshop), self.tick.dt)
        self._no_effort = frozen(np.zeros(robot.size))
        _check_coverage(robot, self.controllers)
        _check_gravity(robot, self.controllers)
        self._try_builtins()

    def joints_reading(self, *fields: str) -> Indices:
        """The joints of the controllers that read any of these fields of the tick."""
        chosen = [controller.joints for controller in self.controllers if controller.reads.intersection(fields)]
        return np.unique(np.concatenate([self.arm[:0], *chosen]))

    def reset(self) -> None:
        sensors = [sensor for sensor, _ in self._sensors]
        for component in (
            *sensors,
            *(controller.component for controller in self.controllers),
            *self.actuators.components,
        ):
            try:
                component.reset()
            except (Exception, SystemExit) as error:
                raise component_fault(f"reset() of {component.name!r}", error) from None

    def sense(self, position: Array, velocity: Array, wrenches: Array, elapsed_s: float = 0.0) -> Array:
        """Put the state into the tick and run the sensors. Returns the velocity, which a sensor may supply.

        After a gap in the states, the sensors are given `elapsed_s` as their `dt`.
        """
        tick, actor = self.tick, self._actor
        self._sensor_dt = elapsed_s or tick.dt
        tick.set_state(position, velocity)
        actor.position, actor.velocity, tick.wrenches = position, velocity, wrenches
        for sensor, compute in self._sensors:
            try:
                signal = tick.signals[sensor.name] = compute(tick)
                if sensor.name == self._robot.settings.state.velocity_from:
                    actor.velocity = velocity = frozen(signal).reshape(position.shape)
                    tick.set_state(position, velocity)
            except (Exception, SystemExit) as error:
                raise component_fault(f"sensor {sensor.name!r}", error) from None
        return velocity

    def compute(self) -> tuple[list[Array], Array]:
        """Each controller's efforts, and their sum after the actuators."""
        tick = self.tick
        outputs = [controller.compute(tick) for controller in self.controllers]
        total = sum(outputs[1:], outputs[0]) if outputs else self._no_effort
        if not finite(total):
            joint = int(np.isfinite(total).argmin())
            worst = max(range(len(outputs)), key=lambda index: np.nan_to_num(abs(outputs[index][joint]), nan=np.inf))
            name, value = self.controllers[worst].name, outputs[worst][joint]
            raise Fault("component", f"controller {name!r} returned {value} for {self._robot.joint_names[joint]}")
        return outputs, self.actuators.apply(total, tick.dof_positions, tick.dof_velocities)

    def hold_at(self, position: Array) -> None:
        """Make this pose the tick's target, for trying the controllers outside the loop."""
        self.tick.set_state(position, self._no_effort)
        self.tick.target_pose = position
        self.tick.set_target_ee(self.tick.root_from_ee)

    def try_at(self, position: Array, velocity: Array) -> Array:
        """The efforts that freshly reset components give at this state."""
        self.reset()
        self.sense(frozen(position), frozen(velocity), np.zeros((len(wrench_sensors(self._robot)), 6)))
        self.tick.set_state(self.tick.dof_positions, frozen(velocity))
        return self.compute()[1]

    def gains(self) -> dict[str, dict[str, Gain]]:
        return {controller.name: controller.gains() for controller in self.controllers}

    def set_params(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Apply all the changes, or none."""
        by_name = {controller.name: controller for controller in self.controllers}
        for name in changes.keys() - by_name.keys():
            raise InputError(unknown("controller", name, by_name), "gains")
        planned = [(by_name[name], by_name[name].changed_params(values)) for name, values in changes.items()]
        before = [(controller, current_params(controller.instance)) for controller, _ in planned]
        try:
            for controller, params in planned:
                with under(f"gains.{controller.name}"):
                    apply_params(controller.instance, params)
                    if controller.tool and controller.instance.get_tool() != controller.tool:
                        raise InputError("the tool frame cannot change while the loop exists")
            _check_gravity(self._robot, self.controllers)
        except InputError:
            for controller, params in before:
                apply_params(controller.instance, params)
            raise

    def _bind_sensors(self, workshop: Workshop, getters: dict[str, Getter]) -> list[tuple[Any, Binding]]:
        """Also adds each signal to `getters`, under its sensor's name."""
        settings, wrenches = self._robot.settings, wrench_sensors(self._robot)
        made = [workshop.sensor(name) for name in settings.sensors if name != settings.sim.position_from]
        bound = []
        # The velocity estimator goes first, so that the other sensors see its estimate.
        for sensor in sorted(
            workshop.declared_sensors + made, key=lambda one: one.name != settings.state.velocity_from
        ):
            name, key = sensor.name, f"sensors.{sensor.name}"
            if not hasattr(instance_of(sensor), "compute_signal"):
                continue
            if name in getters:
                raise InputError("a sensor needs a name that no other sensor or field of the tick has", key)
            row = wrenches.index(name) if name in wrenches else -1
            own = {"wrench": _item("wrenches", row), "dt": lambda _: self._sensor_dt}
            with under(key):
                binding = Binding(instance_of(sensor), "compute_signal", getters | own)
            if "wrench" in binding.fields and row < 0:
                raise InputError("name the WrenchStamped topic that this sensor reads", f"{key}.topic")
            getters[name] = _item("signals", name)
            bound.append((sensor, binding))
        names = [sensor.name for sensor, _ in bound]
        if settings.state.velocity_from not in (None, *names):
            raise InputError(unknown("sensor", settings.state.velocity_from, names), "state.velocity_from")
        return bound

    def _try_builtins(self) -> None:
        """A built-in that cannot compute at the home pose has bad params: better to hear of it now."""
        self.hold_at(self._robot.home)
        for controller in self.controllers:
            try:
                if controller.is_builtin:
                    controller.compute(self.tick)
            except Fault as fault:
                raise InputError(fault.reason, controller.key) from None


def _item(attribute: str, key: object) -> Getter:
    return lambda tick: getattr(tick, attribute)[key]


def _agree_on_tool(robot: Robot, controllers: list[Controller]) -> Tool | None:
    """A reference for one frame, given to a controller of another, would move the arm at activation."""
    given = robot.settings.tool
    tool = Tool(given.link, from_pose(given.offset)) if given and given.offset else None
    for controller in controllers:
        if controller.tool:
            tool = tool or Tool(given.link if given else controller.tool.link, controller.tool.link_from_tool)
            if (
                tool.link != controller.tool.link
                or max(tool.link_from_tool.distance_to(controller.tool.link_from_tool)) > 1e-6
            ):
                raise InputError(
                    f"the tool is {tool.link} with offset {tool.link_from_tool}, but {controller.key} controls "
                    f"{controller.tool.link} with offset {controller.tool.link_from_tool}. Give it the same, in "
                    "init.eeLinkName and params.ee_link_from_ee",
                    "tool" if given else controller.key,
                )
    return tool or (Tool(given.link, TransformRT()) if given else None)


def _command_actuators(robot: Robot, workshop: Workshop) -> list[Any]:
    made = [workshop.actuator(name) for name, entry in robot.settings.actuators.items() if entry.where == "command"]
    for actuator in made:
        if getattr(instance_of(actuator), "plant_only", False):
            raise InputError(
                f"{actuator.type_name} models what a real motor does by itself, so sending it would count it twice. "
                "Use 'where: plant'",
                f"actuators.{actuator.name}.where",
            )
    return made


def _check_coverage(robot: Robot, controllers: list[Controller]) -> None:
    owners: dict[int, str] = {}
    for controller in controllers:
        for joint in controller.joints.tolist():
            if joint in owners and (controller.drives_servo or not controller.settings.add):
                raise InputError(
                    f"{robot.joint_names[joint]} already has the controller {owners[joint]!r}. Give each its own "
                    f"'joints', remove that one with '{owners[joint]}: null', or sum their efforts with 'add: true'",
                    controller.key,
                )
            owners.setdefault(joint, controller.name)
    if bare := robot.names(joint for joint in robot.on_effort if joint not in owners):
        raise InputError(f"no controller computes an effort for {', '.join(bare)}", "controllers")


def _check_gravity(robot: Robot, controllers: list[Controller]) -> None:
    adding = [controller for controller in controllers if controller.compensates_gravity]
    if robot.settings.gravity == "firmware":
        # bias_effort leaves gravity out on such an arm, so a law that adds it stays right.
        for controller in adding:
            if "gravity_effort" in controller.reads or "bias_effort" not in controller.reads:
                raise InputError(
                    "it compensates gravity, and so does the firmware: the arm would rise. "
                    "Remove it, or set 'gravity: loop' if the arm really does not",
                    controller.key,
                )
        return
    for joint in robot.on_effort:
        names = [controller.name for controller in adding if joint in controller.joints]
        if len(names) != 1:
            problem = f"{' and '.join(names)} each add it" if names else "none adds it. Add GRAVITY_COMPENSATION"
            raise InputError(
                f"one controller must add gravity for {robot.joint_names[joint]}, but {problem}", "gravity"
            )
