"""Actuators in a row, in the command path or in the plant."""

import math
from collections.abc import Sequence
from operator import attrgetter
from types import SimpleNamespace

from superdex_ros.arrays import Array
from superdex_ros.components.binding import Binding
from superdex_ros.components.contract import ComponentError, Created, errors_at_key
from superdex_ros.errors import InputError

_GETTERS = {name: attrgetter(name) for name in ("joint_position", "joint_velocity", "dt", "effort")}


class ActuatorChain:
    """Runs each actuator on its joint's effort. Several on one joint run in the order given."""

    def __init__(self, actuators: Sequence[Created], dt: float) -> None:
        self.actuators = list(actuators)
        self._source = SimpleNamespace(dt=dt)
        self._stages = []
        for actuator in actuators:
            assert actuator.link
            with errors_at_key(f"actuators.{actuator.name}"):
                if actuator.link.dof is None:
                    raise InputError(f"the link {actuator.link.link.name!r} has no movable joint")
                binding = Binding(actuator.instance, "compute_effort", _GETTERS)
            self._stages.append((actuator.name, actuator.link.dof, binding))

    def apply(self, efforts: Array, position: Array, velocity: Array) -> Array:
        """The efforts that the actuators deliver, for every DOF. Raises `ComponentError` if one fails."""
        if not self._stages:
            return efforts
        efforts, source = efforts.copy(), self._source
        for name, dof, compute in self._stages:
            source.joint_position, source.joint_velocity = position.item(dof), velocity.item(dof)
            source.effort = efforts.item(dof)
            try:
                efforts[dof] = effort = float(compute(source))
            except (Exception, SystemExit) as error:
                raise ComponentError.raised_by(f"actuator {name!r}", error) from None
            if not math.isfinite(effort):
                raise ComponentError(f"actuator {name!r} returned {effort}")
        return efforts
