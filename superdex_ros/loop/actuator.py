"""Actuators in a row, in the command path or in the plant."""

import math
from collections.abc import Sequence
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError
from superdex_ros.loop.binding import Binding
from superdex_ros.loop.configure import instance_of, under
from superdex_ros.loop.controller import component_fault
from superdex_ros.loop.records import Fault

_GETTERS = {name: attrgetter(name) for name in ("joint_position", "joint_velocity", "dt", "effort")}


class ActuatorChain:
    """Several on one joint run in the order given."""

    def __init__(self, actuators: Sequence[Any], dt: float) -> None:
        self.components = list(actuators)
        self._source = SimpleNamespace(dt=dt)
        self._stages = []
        for actuator in actuators:
            with under(f"actuators.{actuator.name}"):
                if actuator.actor.dof is None:
                    raise InputError(f"the link {actuator.actor.link.name!r} has no movable joint")
                binding = Binding(instance_of(actuator), "compute_effort", _GETTERS)
            self._stages.append((actuator.name, actuator.actor.dof, binding))

    def apply(self, efforts: Array, position: Array, velocity: Array) -> Array:
        if not self._stages:
            return efforts
        efforts, source = efforts.copy(), self._source
        for name, dof, compute in self._stages:
            source.joint_position, source.joint_velocity = position.item(dof), velocity.item(dof)
            source.effort = efforts.item(dof)
            try:
                efforts[dof] = effort = float(compute(source))
            except (Exception, SystemExit) as error:
                raise component_fault(f"actuator {name!r}", error) from None
            if not math.isfinite(effort):
                raise Fault("component", f"actuator {name!r} returned {effort}")
        return efforts
