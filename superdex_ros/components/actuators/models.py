"""Units are N m and rad/s, or N and m/s on a prismatic joint."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Annotated

from superdex_ros.components.base import BuiltinActuator
from superdex_ros.components.params import Ceiling, Params
from superdex_ros.errors import InputError
from superdex_ros.settings.parse import Range
from superdex_ros.settings.values import NotNegative, Positive


@dataclass
class ActuatorObsv:
    joint_velocity: float = 0.0
    dt: float = 0.0  # s


@dataclass
class ActuatorTarget:
    effort: float = 0.0


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)  # in this order NaN comes through, to be caught by the caller


@dataclass
class GearRatioParams(Params):
    ratio: Positive = 1.0
    effort_limit: Ceiling = math.inf  # at the output


class GearRatio(BuiltinActuator[GearRatioParams]):
    """Delivers the effort times a ratio, clipped."""

    Params = GearRatioParams

    def compute_effort(self, obsv: ActuatorObsv, target: ActuatorTarget) -> float:
        return _clip(self.params.ratio * target.effort, -self.params.effort_limit, self.params.effort_limit)


@dataclass
class DcMotorParams(Params):
    stall_effort: Positive
    no_load_velocity: Positive
    effort_limit: Ceiling = math.inf


class DcMotor(BuiltinActuator[DcMotorParams]):
    """The linear torque-speed curve in all four quadrants, as mjlab and Isaac Lab have it."""

    Params = DcMotorParams

    def compute_effort(self, obsv: ActuatorObsv, target: ActuatorTarget) -> float:
        stall, limit = self.params.stall_effort, self.params.effort_limit
        corner = 1 + limit / stall
        speed = _clip(obsv.joint_velocity / self.params.no_load_velocity, -corner, corner)
        return _clip(target.effort, max(-limit, stall * (-1 - speed)), min(limit, stall * (1 - speed)))


@dataclass
class FrictionParams(Params):
    coulomb: NotNegative = 0.0
    viscous: NotNegative = 0.0  # N m s/rad
    smoothing_velocity: Positive = 0.05  # a sharp sign change would chatter at the physics rate


class Friction(BuiltinActuator[FrictionParams]):
    """Delivers the effort less dry and viscous friction."""

    Params = FrictionParams
    plant_only = True

    def compute_effort(self, obsv: ActuatorObsv, target: ActuatorTarget) -> float:
        params, velocity = self.params, obsv.joint_velocity
        dry = params.coulomb * math.tanh(velocity / params.smoothing_velocity)
        return target.effort - dry - params.viscous * velocity


@dataclass
class LagParams(Params):
    time_constant: NotNegative = 0.0  # s
    delay: Annotated[float, Range(0, 10)] = 0.0  # s, rounded to whole steps


class Lag(BuiltinActuator[LagParams]):
    """A pure delay, then a first-order lag. It starts from no effort."""

    Params = LagParams
    plant_only = True

    def reset(self) -> None:
        self._waiting: deque[float] = deque()
        self._arrived = self._effort = 0.0

    def compute_effort(self, obsv: ActuatorObsv, target: ActuatorTarget) -> float:
        self._waiting.append(target.effort)
        while len(self._waiting) > round(self.params.delay / obsv.dt):
            self._arrived = self._waiting.popleft()
        kept = math.exp(-obsv.dt / self.params.time_constant) if self.params.time_constant else 0.0
        self._effort = kept * self._effort + (1 - kept) * self._arrived
        return self._effort


@dataclass
class ThermalParams(Params):
    continuous_effort: Positive
    peak_effort: Positive
    time_constant: Positive  # s
    derate_from: NotNegative = 0.8  # the heat at which the limit starts to fall

    def __post_init__(self) -> None:
        if self.peak_effort < self.continuous_effort or self.derate_from >= 1:
            raise InputError("peak_effort must be at least continuous_effort, and derate_from below 1")


class Thermal(BuiltinActuator[ThermalParams]):
    """Heat follows (effort / continuous_effort)^2. As it nears 1, the limit falls from peak to continuous."""

    Params = ThermalParams

    def reset(self) -> None:
        self.heat = 0.0

    def compute_effort(self, obsv: ActuatorObsv, target: ActuatorTarget) -> float:
        params = self.params
        derating = _clip((self.heat - params.derate_from) / (1 - params.derate_from), 0.0, 1.0)
        limit = params.peak_effort + derating * (params.continuous_effort - params.peak_effort)
        effort = _clip(target.effort, -limit, limit)
        load = (effort / params.continuous_effort) ** 2
        self.heat = load + (self.heat - load) * math.exp(-obsv.dt / params.time_constant)
        return effort
