"""One controller in the loop: its joints, its binding and its gains."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array, Indices, finite, frozen, selector
from superdex_ros.components.base import PythonComponent
from superdex_ros.errors import InputError
from superdex_ros.loop.binding import Binding, Getter
from superdex_ros.loop.configure import Workshop, current_params, instance_of, under
from superdex_ros.loop.records import Fault
from superdex_ros.loop.tick import Tick
from superdex_ros.model.kinematics import Tool
from superdex_ros.model.robot import Robot

Gain = float | list[float]

_OUR_FOLDER = f"{Path(__file__).parents[1]}/"


def component_fault(what: str, error: BaseException) -> Fault:
    """It names the last line that ran in the user's file."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    theirs = [(file, line) for file, line in places if not file.startswith(_OUR_FOLDER)]
    place = [f" ({Path(file).name}:{line})" for file, line in theirs if file == theirs[0][0]]
    return Fault("component", f"{what} raised {type(error).__name__}: {error}{place[-1] if place else ''}")


class _TickView:
    """The tick without some of its gravity fields."""

    def __init__(self, tick: Tick, withheld: set[str]) -> None:
        self._tick, self._withheld = tick, withheld

    def __getattr__(self, name: str) -> Any:
        if name in self._withheld:
            raise InputError(
                f"it reads {name}, so gravity could be added twice. List that field in the class's 'reads', so "
                "that the config is checked for who owns gravity"
            )
        return getattr(self._tick, name)


class Controller:
    """On effort joints it returns efforts. On position joints it hands the servo a pose through its actor."""

    def __init__(self, name: str, robot: Robot, workshop: Workshop) -> None:
        self.name, self.key = name, f"controllers.{name}"
        self.settings = robot.settings.controllers[name]
        self._robot, self._workshop = robot, workshop
        if self.settings.joints is None:
            self.joints = robot.on_effort if len(robot.on_effort) else robot.on_position
        else:
            self.joints = robot.driven_indices(self.settings.joints, f"{self.key}.joints")
        self.component = workshop.controller(name, self.joints)
        self.instance = instance_of(self.component)
        self.is_builtin = not isinstance(self.component, PythonComponent)
        with under(self.key):
            if self.settings.joints is None and hasattr(self.instance, "get_controlled_dofs"):
                self.joints = robot.driven_indices(robot.names(self.instance.get_controlled_dofs()), "init")
            self.tool: Tool | None = self.instance.get_tool() if hasattr(self.instance, "get_tool") else None
        on_position = np.isin(self.joints, robot.on_position)
        if on_position.any() != on_position.all():
            raise InputError("these joints mix effort and position drivers. Use a controller for each", self.key)
        self.drives_servo = bool(on_position.any())
        self._mask = None if len(self.joints) == robot.size else np.isin(np.arange(robot.size), self.joints)
        self._shape = (robot.size,)
        self._no_effort = frozen(np.zeros(robot.size))
        self.servo_target: Array = robot.home

    def bind(self, getters: Mapping[str, Getter]) -> None:
        dofs: slice | Indices = selector(np.sort(self.joints))
        own: dict[str, Getter] = {"controlled_dofs": lambda _: dofs}
        if getattr(self.instance, "differentiates_target", False):
            own["dt"] = getters["target_dt"]
        with under(f"{self.key}.type"):
            self._call = Binding(self.instance, "compute_output", {**getters, **own})
        # A hand-written binding could read anything, so it says what it reads, or is taken to follow joint goals.
        self.reads = (
            set(getattr(self.instance, "reads", {"target_pose"})) if self._call.is_hand_written else self._call.fields
        )
        self._withheld = self._undeclared_gravity_fields() if self._call.is_hand_written else set()

    @property
    def compensates_gravity(self) -> bool:
        default = bool({"gravity_effort", "bias_effort"} & self.reads)
        return bool(getattr(self.instance, "compensates_gravity", default))

    def compute(self, tick: Tick) -> Array:
        """Its efforts, copied, and zero on joints that are not its own."""
        try:
            result = self._call(_TickView(tick, self._withheld) if self._withheld else tick)
            efforts = np.array(() if result is None else result, dtype=np.float64)
        except (Exception, SystemExit) as error:
            raise component_fault(f"controller {self.name!r}", error) from None
        if self.drives_servo:
            return self._take_servo_target(efforts)
        if efforts.shape != self._shape:
            remedy = "" if efforts.size else ". One that hands over a pose needs a position driver"
            raise self._fault(f"returned efforts of shape {efforts.shape} for {self._shape[0]} DOFs{remedy}")
        return efforts if self._mask is None else np.where(self._mask, efforts, 0.0)

    def gains(self) -> dict[str, Gain]:
        """The params that are numbers. One that has a value for each DOF is cut to this controller's joints."""
        gains: dict[str, Gain] = {}
        for name, value in vars(params).items() if (params := current_params(self.instance)) else ():
            if isinstance(value, float) or (
                type(value) is int and params.__annotations__.get(name) in (float, "float")
            ):
                gains[name] = float(value)
            elif (
                isinstance(value, np.ndarray | list | tuple) and len(value) and all(isinstance(x, float) for x in value)
            ):
                per_dof = len(value) == self._robot.size and not isinstance(value, tuple)
                gains[name] = (np.array(value)[self.joints] if per_dof else np.array(value)).tolist()
        return gains

    def changed_params(self, changes: Mapping[str, Any]) -> Any:
        with under(f"gains.{self.name}"):
            if (params := current_params(self.instance)) is None:
                raise InputError("this controller keeps no params dataclass")
            return self._workshop.changed_params(type(params), params, changes, self.joints)

    def _undeclared_gravity_fields(self) -> set[str]:
        """The check on who owns gravity goes by what a controller declares, so it may not read these."""
        if self._robot.settings.gravity == "firmware":
            return {"gravity_effort"} - self.reads  # bias_effort has no gravity in it on such an arm
        is_declared = self.compensates_gravity or hasattr(self.instance, "compensates_gravity")
        return set() if is_declared else {"gravity_effort", "bias_effort"}

    def _take_servo_target(self, efforts: Array) -> Array:
        actor = self._workshop.actor
        target, actor.servo_target = actor.servo_target, None
        if efforts.size or target is None:
            raise self._fault(
                "is on position joints, so it must call actor.set_articulated_target_pose and return no efforts"
            )
        if target.shape != self._shape or not finite(target[self.joints]):
            raise self._fault("gave the servo a pose that is not finite")
        self.servo_target = target
        return self._no_effort

    def _fault(self, problem: str) -> Fault:
        return Fault("component", f"controller {self.name!r} {problem}")
