"""All the components of one loop: its sensors, its actuators, and the controllers of every mode."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from superdex_ros.arrays import Array, finite, frozen
from superdex_ros.components.actuator_chain import ActuatorChain
from superdex_ros.components.binding import Getter
from superdex_ros.components.contract import ComponentError, Created, errors_at_key
from superdex_ros.components.factory import ComponentFactory
from superdex_ros.components.joint_params import Gain
from superdex_ros.components.sensors.camera import cameras_among
from superdex_ros.errors import InputError, unknown
from superdex_ros.loop.controller_slot import ControllerSlot, ControllerSpec, create_controller
from superdex_ros.loop.sensors import Sensors
from superdex_ros.loop.tick import FIELDS, TOOL_FIELDS, StepInputs, Tick
from superdex_ros.loop.validate import check_coverage, check_gravity, with_tool_of
from superdex_ros.model.groups import Group, group_entries, make_groups
from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import wrench_sensors
from superdex_ros.model.transform import TransformRT
from superdex_ros.model.wrench import wrench_sources
from superdex_ros.motion.coordinator import MotionCoordinator
from superdex_ros.motion.limits import MotionLimits
from superdex_ros.settings.modes import Modes
from superdex_ros.settings.schema import DEFAULT_MODE, Settings

Changes = Mapping[str, Mapping[str, Any]]  # new params, by a controller's label and the param's name


class Outputs(NamedTuple):
    """What one mode's controllers gave in one step. Arrays have a value for every DOF."""

    by_controller: dict[str, Array]  # efforts, or the positions for a servo
    total: Array  # the sum of the efforts, after the actuators
    servo_target: Array  # for the position joints that have a controller
    signals: dict[str, Array]


class Assembly:
    """Creates the components, puts each step's state in their reach, and runs them."""

    def __init__(self, robot: RobotModel, modes: Modes) -> None:
        """A mode shares the default mode's controllers for the fingers that its own leave out."""
        settings = modes.settings[DEFAULT_MODE]
        self._robot = robot
        factory = ComponentFactory(robot, settings.python_path)
        self._actor = factory.actor
        specs = self._create_controllers(modes, factory)
        self.motions = MotionCoordinator(
            robot, self.groups, MotionLimits.of(robot, settings.reference, settings.limits)
        )
        self._no_effort = frozen(np.zeros(robot.size))
        self.wrenches = wrench_sources(robot, self.groups, settings)
        self._no_readings = frozen(np.zeros((len(wrench_sensors(settings)), 6)))
        self._inputs = StepInputs(
            self.motions, robot.home, self._no_effort, self._no_readings, self.wrenches, robot.home, robot.dt, robot.dt
        )
        # Each arm has a model and a tick. A robot with no tool has one of each, for its first group.
        arms = self.groups.arms or list(self.groups.values())[:1]
        self._kinematics = {arm.name: Kinematics(robot.prefab, arm.tool) for arm in arms}
        self._ticks = {arm.name: Tick(self._inputs, robot, self._kinematics[arm.name], arm) for arm in arms}
        self.tick = next(iter(self._ticks.values()))  # the first arm's
        getters: dict[str, Getter] = {name: attrgetter(name) for name in FIELDS}
        sensors = self._create_sensors(settings, factory)
        self.cameras = cameras_among([sensor for sensor, _ in sensors])
        self._sensors = Sensors(sensors, settings, self._inputs, getters)
        self._actuators = ActuatorChain(_command_actuators(settings, factory), robot.dt)
        self.controllers: dict[str, list[ControllerSlot]] = {}  # by mode
        for mode in list(modes.settings):
            with modes.building(mode):
                self.controllers[mode] = self._bind(mode, specs[mode], getters) if mode in specs else self._default
        self.slots: dict[str, ControllerSlot] = {}
        for slots in self.controllers.values():
            self.slots |= {slot.label: slot for slot in slots if slot.label not in self.slots}

    @property
    def tool(self) -> Tool | None:
        """The first arm's tool frame."""
        return self.groups.arms[0].tool if self.groups.arms else None

    @property
    def estimates_velocity(self) -> bool:
        return self._sensors.estimates_velocity

    def arm_of(self, spec: ControllerSpec) -> Group | None:
        """The arm whose tool a controller reads: the only one, or the only one among its joints."""
        arms = self.groups.arms
        if len(arms) > 1:
            arms = [group for group in self.groups.having(spec.joints) if group.tool_link]
        return arms[0] if len(arms) == 1 else None

    def reset(self, mode: str) -> None:
        """Clear what the sensors, the actuators and this mode's controllers carry from step to step."""
        for component in (*self._sensors.all, *self._actuators.actuators):
            component.reset()
        self.reset_controllers(mode)

    def reset_controllers(self, mode: str) -> None:
        for slot in self.controllers[mode]:
            slot.spec.created.reset()

    def set_state(self, position: Array, velocity: Array, wrenches: Array, elapsed_s: float = 0.0) -> Array:
        """Put this state in the components' reach. Returns the velocity, which a sensor may supply.

        After a gap in the states, the sensors are given `elapsed_s` as their `dt`.
        """
        self._inputs.wrenches = wrenches if len(wrenches) else self._no_readings
        self._inputs.sensor_dt = elapsed_s or self._robot.dt
        self.set_motion(position, velocity)
        if self._sensors.estimates_velocity:
            self.set_motion(position, self._sensors.estimate_velocity())
        return self._inputs.velocity

    def set_motion(self, position: Array, velocity: Array) -> None:
        """Put these positions and velocities in the components' reach, as they are."""
        self._inputs.position = self._actor.position = position
        self._inputs.velocity = self._actor.velocity = velocity
        for kinematics in self._kinematics.values():
            kinematics.set_state(position, velocity)

    def set_commanded(self, position: Array) -> None:
        """Put the positions that the last command asked for in the components' reach."""
        self._inputs.commanded = position

    def assume_no_contact(self) -> None:
        """Give every arm that measures its wrench one of zero, for a trial without a robot."""
        for source in self.wrenches.values():
            source.wrench = frozen(np.zeros(6))

    def tool_pose(self, arm: str) -> TransformRT:
        """This arm's tool in the root frame, at the present state."""
        return self._kinematics[arm].root_from_tool()

    def compute(self, mode: str, time: float, target_dt: float, feedforward: Array | None = None) -> Outputs:
        """Run the sensors, this mode's controllers and the actuators. Raises `ComponentError` if one fails.

        `time` is since the start, and `target_dt` is the time over which the reference has changed, both in s.
        `feedforward` is added to the controllers' efforts.
        """
        inputs = self._inputs
        inputs.time, inputs.target_dt = time, target_dt
        self._sensors.run()
        outputs = {}
        signals: dict[str, Array] = {}
        servo_target = self._no_effort
        total = self._no_effort if feedforward is None else feedforward
        for slot in self.controllers[mode]:
            output = outputs[slot.label] = slot.compute()
            if slot.spec.drives_servo:
                servo_target = servo_target + output
            else:
                total = output if total is self._no_effort else total + output
            if not slot.spec.created.is_builtin:
                signals |= slot.signals()
        if not finite(total):
            joint = int(np.isfinite(total).argmin())
            label = max(outputs, key=lambda name: np.nan_to_num(abs(outputs[name][joint]), nan=np.inf))
            name = self._robot.joint_names[joint]
            raise ComponentError(f"controller {label!r} returned {outputs[label][joint]} for {name}")
        return Outputs(outputs, self._actuators.apply(total, inputs.position, inputs.velocity), servo_target, signals)

    def gains(self) -> dict[str, dict[str, Gain]]:
        """The params that are numbers, by controller. Another mode's own is labelled mode.controller."""
        return {label: slot.gains() for label, slot in self.slots.items()}

    def set_params(self, changes: Changes) -> None:
        """Apply all the changes, or none."""
        if strays := changes.keys() - self.slots.keys():
            raise InputError(unknown("controller", min(strays), self.slots), "gains")
        planned = [(self.slots[label], self.slots[label].changed_params(values)) for label, values in changes.items()]
        before = [(slot.spec.created, slot.spec.created.params) for slot, _ in planned]
        try:
            for slot, params in planned:
                with errors_at_key(f"gains.{slot.label}"):
                    slot.spec.created.set_params(params)
                    if (get_tool := slot.spec.created.hooks.get_tool) and get_tool() != slot.spec.tool:
                        raise InputError("the tool frame cannot change while the loop exists")
            for slots in self.controllers.values():
                check_gravity(self._robot, slots)
        except InputError:
            for created, params in before:
                created.set_params(params)
            raise

    @property
    def _default(self) -> list[ControllerSlot]:
        return self.controllers[DEFAULT_MODE]

    def _create_controllers(self, modes: Modes, factory: ComponentFactory) -> dict[str, list[ControllerSpec]]:
        """The controllers of each mode that has its own. Also makes `groups`, since a controller may bring a tool."""
        robot, default = self._robot, modes.settings[DEFAULT_MODE]
        entries = group_entries(default)
        self.groups = make_groups(robot, entries, default)
        specs: dict[str, list[ControllerSpec]] = {}
        for mode, settings in list(modes.settings.items()):
            if mode != DEFAULT_MODE and settings.controllers is default.controllers:
                continue
            with modes.building(mode):
                specs[mode] = [
                    create_controller(name, entry, robot, self.groups, factory)
                    for name, entry in settings.controllers.items()
                ]
                for spec in specs[mode]:
                    if spec.tool:
                        entries = with_tool_of(spec, self.arm_of(spec), entries, default)
                        self.groups = make_groups(robot, entries, default)
        return specs

    def _create_sensors(self, settings: Settings, factory: ComponentFactory) -> list[tuple[Created, Tick]]:
        """Each sensor, with the tick of the arm that carries its link, or else of the first arm."""
        named = [name for name in settings.sensors if name != settings.sim.position_from]
        pairs = []
        for sensor in factory.declared("sensor") + [factory.sensor(name, settings.sensors[name]) for name in named]:
            prefab = self._robot.prefab
            above = prefab.dofs_of(prefab.chain(sensor.link.link.name)) if sensor.link else []
            arms = [arm for arm in self.groups.arms if set(above).intersection(arm.joints)]
            pairs.append((sensor, self._ticks[arms[0].name] if arms else self.tick))
        return pairs

    def _bind(self, mode: str, specs: list[ControllerSpec], getters: dict[str, Getter]) -> list[ControllerSlot]:
        slots = []
        for spec in specs:
            arm, name = self.arm_of(spec), spec.created.name
            own = getters
            if spec.created.hooks.differentiates_target:
                own = getters | {"dt": lambda _: self._inputs.target_dt}
            label = name if mode == DEFAULT_MODE else f"{mode}.{name}"
            slot = ControllerSlot(
                label, spec, self._robot, self._actor, self._ticks[arm.name] if arm else self.tick, own
            )
            needed = slot.reads & TOOL_FIELDS | ({"root_from_ee"} if spec.created.hooks.gives_way else set())
            if arm is None and needed:  # the walls of an arm that gives way are around its tool
                if self.groups.arms:
                    raise InputError(f"it reads {min(needed)}, so it is for one arm. Give it a 'group'", spec.key)
                raise InputError(f"controller {name!r} reads {min(needed)}, so it needs a tool link", "tool")
            slots.append(slot)
        if mode != DEFAULT_MODE:
            covered = [joint for spec in specs for joint in spec.joints]
            fingers = np.setdiff1d(self.groups.fingers, covered)
            shares = [(slot, np.intersect1d(slot.spec.joints, fingers)) for slot in self._default]
            slots += [slot.narrowed(joints) for slot, joints in shares if len(joints)]
        check_coverage(self._robot, [slot.spec for slot in slots])
        check_gravity(self._robot, slots)
        self._try_builtins(slots)
        return slots

    def _try_builtins(self, slots: list[ControllerSlot]) -> None:
        """Refuse a built-in that cannot compute at the home pose. It has bad params: better to hear of it now."""
        self.set_motion(self._robot.home, self._no_effort)
        self.assume_no_contact()
        for slot in slots:
            try:
                if slot.spec.created.is_builtin:
                    slot.compute()
            except ComponentError as error:
                raise InputError(error.problem, slot.spec.key) from None


def _command_actuators(settings: Settings, factory: ComponentFactory) -> list[Created]:
    made = [factory.actuator(name, entry) for name, entry in settings.actuators.items() if entry.where == "command"]
    for actuator in made:
        if actuator.hooks.plant_only:
            raise InputError(
                f"{actuator.type_name} models what a real motor does by itself, so sending it would count it twice. "
                "Use 'where: plant'",
                f"actuators.{actuator.name}.where",
            )
    return made
