"""A config's params for a component, with each per-joint array spread over all of the robot's DOFs."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.components.params import checked_values, field_name, is_array, is_per_joint, to_json
from superdex_ros.errors import InputError
from superdex_ros.model.robot import RobotModel
from superdex_ros.settings.parse import NOT_NEGATIVE, convert, field_types
from superdex_ros.settings.per_joint import expand, untied
from superdex_ros.settings.values import Params, PerJoint

Gain = float | list[float]

_GAIN = re.compile(r"(^|_)(k_?[pdiv]|stiffness|damping)($|_)")


def is_gain(name: str) -> bool:
    """Whether a param's name is that of a gain, which cannot be negative."""
    return bool(_GAIN.search(name.lower()))


class JointParams:
    """Converts the params of one component, whose lists have a value for each of `joints`."""

    def __init__(self, robot: RobotModel, joints: Indices, *, is_builtin: bool) -> None:
        self._robot, self._joints, self._is_builtin = robot, joints, is_builtin

    def as_dataclass(self, kind: type, given: Mapping[str, Any], present: Any = None) -> Any:
        """New params of the dataclass `kind`: `given`, over the `present` ones if there are any."""
        values = self._spread(kind, given, present)
        if present is None:
            return kind(**checked_values(kind, values))
        return dataclasses.replace(present, **checked_values(kind, values, partial=True))

    def as_json(self, kind: type | None, given: Params) -> str:
        """The params as SuperDex's `param_args`, under the keys as they were typed."""
        if isinstance(given, str):
            return given
        if kind and dataclasses.is_dataclass(kind) and field_types(kind):
            values = self._spread(kind, given, None)
            checked_values(kind, values)
        else:
            values = {name: untied(value) for name, value in given.items()}
        return to_json({name: value for name, value in values.items() if value is not None})

    def numbers(self, params: Any) -> dict[str, Gain]:
        """The params that are numbers or flat lists of them. A per-joint one is cut to the component's joints."""
        kind: type = type(params)
        hints, numbers = field_types(kind), dict[str, Gain]()
        for name, value in vars(params).items():
            if isinstance(value, float) or (type(value) is int and hints.get(name) is float):
                numbers[name] = float(value)
            elif (
                isinstance(value, np.ndarray | list | tuple) and len(value) and all(isinstance(x, float) for x in value)
            ):
                has_all_dofs = len(value) == self._robot.size and is_per_joint(hints.get(name))
                numbers[name] = (np.array(value)[self._joints] if has_all_dofs else np.array(value)).tolist()
        return numbers

    def _spread(self, kind: type, given: Mapping[str, Any], present: Any) -> dict[str, Any]:
        values = {}
        for key, value in given.items():
            name = field_name(kind, key)
            hint = field_types(kind)[name]
            is_matrix = isinstance(value, list | tuple) and any(isinstance(row, list | tuple) for row in value)
            if is_gain(name) and isinstance(value, int | float | Sequence | Mapping) and not is_matrix:
                convert(PerJoint, value, key, NOT_NEGATIVE)
            if is_matrix or not is_array(hint):
                values[key] = untied(value)
                continue
            before = np.asarray(_present_value(kind, present, name), dtype=np.float64)
            has_own_size = before.ndim > 0 and before.shape not in ((0,), (self._robot.size,))
            if is_per_joint(hint) and not has_own_size:
                values[key] = self._per_joint(value, before, key)
            else:
                values[key] = _of_own_size(untied(value), before, key)
        return values

    def _per_joint(self, value: Any, before: Array, key: str) -> Any:
        """One number, a mapping by name or a list for the component's joints, as an array for all DOFs."""
        robot, joints = self._robot, self._joints
        # A user's list of another length is for something else, such as the six axes of the tool.
        may_have_any_length = not self._is_builtin and before.size <= 1
        if (
            isinstance(value, Sequence)
            and len(value) != len(joints)
            and (may_have_any_length or len(value) == robot.size)
        ):
            return value
        array = np.array(np.broadcast_to(before, robot.size)) if before.size else np.zeros(robot.size)
        default = array[joints] if before.size else np.nan
        array[joints] = expand(convert(PerJoint, value, key), robot.names(joints), key, default)
        return array


def _of_own_size(value: Any, before: Array, key: str) -> Any:
    """An array that is not per joint. It keeps the size that it has, and one number stands for all its values."""
    if before.ndim == 0 or before.size == 0:
        return value
    if isinstance(value, int | float):
        return np.full(before.shape, value)
    if not isinstance(value, Sequence) or len(value) != len(before):
        raise InputError(f"expected a list of {len(before)} numbers, not {value}", key)
    return value


def _present_value(kind: type, params: Any, name: str) -> Any:
    """What the param is now, or else its default, or else nothing."""
    field = next(field for field in dataclasses.fields(kind) if field.name == name)
    default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    value = getattr(params, name, default)
    return () if value is None or value is dataclasses.MISSING else value
