"""What the surroundings exert on each arm's tool: from a wrist sensor, or estimated from the joints' torques.

A wrench is the force in N and then the torque in N m about the tool's origin, along the root frame's axes.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from superdex_ros.arrays import Array, finite, frozen, largest, selector
from superdex_ros.model.cholesky import solve_positive_definite
from superdex_ros.model.groups import Group, Groups
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.spec import GRAVITY
from superdex_ros.model.state import NEVER, State, wrench_sensors
from superdex_ros.model.transform import TransformRT, from_pose, turned_pair
from superdex_ros.settings.component_keys import SensorSettings
from superdex_ros.settings.schema import Settings

LEVER = 0.25  # m, by which a torque counts as a force
_SENSOR_PERIOD_S, _ESTIMATE_PERIOD_S = 0.004, 0.008
_SMOOTHING_PERIODS = 4  # of the estimate, which differentiates a measured velocity
_LEAST_WEIGHT = 2.0  # N m
_LONGEST_GAP = 2  # estimates' periods
_SKIPPED_AFTER_A_STALL = 2
_STILL = 1e-3  # rad/s or m/s: an arm this slow may well report the same values twice
_ROW_WEIGHTS = np.array([1.0, 1.0, 1.0, LEVER, LEVER, LEVER])
_REGULARISATION = 0.005**2 * np.eye(6)  # m^2: at a singularity the torques say nothing of one direction


class WrenchSource(ABC):
    """One arm's wrench. Arrays have a value for every DOF."""

    why_not: str  # there may be no wrench, in words

    def __init__(self, robot: RobotModel, arm: Group, period_s: float) -> None:
        self.wrench: Array | None = None  # None while it is not measured
        self._kinematics = Kinematics(robot.prefab, arm.tool)
        self._periods = robot.periods_in(period_s)
        self._periods_left = 0

    def restart(self) -> None:
        """Take the next state as the first."""
        self._periods_left = 0

    def forget_zero(self) -> None:
        """Zero the sensor again at its next reading."""

    @abstractmethod
    def update(self, now_ns: int, state: State, position: Array, velocity: Array) -> None:
        """Take one control step's state."""

    def _is_due(self) -> bool:
        self._periods_left = (self._periods_left or self._periods) - 1
        return self._periods_left == self._periods - 1


class WristSensor(WrenchSource):
    """A sensor's reading, less its offset and the weight of what it carries."""

    def __init__(self, robot: RobotModel, arm: Group, row: int, settings: SensorSettings) -> None:
        super().__init__(robot, arm, _SENSOR_PERIOD_S)
        self.why_not = f"nothing has arrived on {settings.topic}"
        self._row, self._zero = row, None if _is_zeroed_at_the_start(settings) else np.zeros(6)
        self._is_zeroed_by_us = self._zero is None
        kinematics, prefab = self._kinematics, robot.prefab
        kinematics.set_state(robot.home)
        tool_from_world = kinematics.world_from_tool().inverse()
        sensor = tool_from_world * kinematics.world_from_link(str(settings.link)) * from_pose(settings.pose)
        rotation = sensor.rotation_matrix()
        self._to_tool = np.block([[rotation, np.zeros((3, 3))], [_cross_matrix(sensor.p) @ rotation, rotation]])

        # The weight's wrench in the tool's axes is this matrix times gravity in those axes.
        self._weight = np.zeros((6, 3))
        for link in prefab.links:
            if settings.reads_weight and any(above.name == settings.link for above in prefab.chain(link.name)):
                centre = kinematics.world_from_link(link.name) * TransformRT(translation=link.center_of_mass)
                self._weight += link.mass * np.vstack([np.eye(3), _cross_matrix((tool_from_world * centre).p)])
        self._gravity = robot.down * abs(GRAVITY[2])

    def forget_zero(self) -> None:
        if self._is_zeroed_by_us:
            self._zero = None

    def update(self, now_ns: int, state: State, position: Array, velocity: Array) -> None:
        if not self._is_due():
            return
        if self._row >= len(state.wrenches) or not (finite(state.wrenches[self._row]) and finite(position)):
            self.wrench = None
            return
        rotation = self._kinematics.root_from_tool_at(position).rotation_matrix()
        on_tool = self._to_tool.dot(state.wrenches[self._row]) - self._weight.dot(self._gravity.dot(rotation))
        if self._zero is None:  # only once, since a later start may be in contact
            self._zero = on_tool
        self.wrench = frozen(turned_pair(rotation, on_tool - self._zero))


class TorqueEstimate(WrenchSource):
    """The wrench that explains what the joints' torque sensors read beyond the links' weight and inertia."""

    why_not = "the efforts in the state are not measured torques"

    def __init__(self, robot: RobotModel, arm: Group) -> None:
        super().__init__(robot, arm, _ESTIMATE_PERIOD_S)
        self._dofs, self._smoothing_s = selector(arm.dofs), _SMOOTHING_PERIODS * robot.dt
        self._armature = np.array([joint.armature for joint in robot.joints])  # the motor's, which is before the sensor
        self._earlier_ns, self._earlier_velocity = NEVER, np.zeros(robot.size)
        self._longest_gap_ns = _LONGEST_GAP * self._periods * robot.dt * 1e9
        self._has_seen_weight = False
        self._skipped = 0  # estimates in a row
        self._efforts: list[Array] = []  # since the last estimate
        self._last_values = b""

    def restart(self) -> None:
        super().restart()
        self._earlier_ns, self._efforts, self.wrench = NEVER, [], None
        self._last_values = b""

    def update(self, now_ns: int, state: State, position: Array, velocity: Array) -> None:
        if state.effort is None:
            return
        if self._is_repeated(position, velocity, state.effort):
            # The velocity would seem to stand still and then to jump. An estimate that is due waits for a new state.
            self._periods_left = max(self._periods_left - 1, 0)
            return
        self._efforts.append(state.effort)
        if not self._is_due():
            return
        # The mean over the time in which the velocity has changed, by the trapezoidal rule.
        efforts = self._efforts * 2 if len(self._efforts) == 1 else self._efforts
        measured = (np.add.reduce(efforts) - (efforts[0] + efforts[-1]) / 2)[self._dofs] / (len(efforts) - 1)
        elapsed_ns, change = now_ns - self._earlier_ns, velocity - self._earlier_velocity
        is_first = self._earlier_ns == NEVER
        self._earlier_ns, self._earlier_velocity, self._efforts = now_ns, velocity, [state.effort]
        if not (finite(measured) and finite(position) and finite(velocity)):
            self.wrench, self._earlier_ns = None, NEVER
            return
        goes_on = self.wrench is not None and elapsed_ns > 0
        # The efforts in a stall were not seen, and the first state after it may still be from before it. So two
        # estimates are skipped, and no more, since a loop may always be slow.
        is_spoilt = self._skipped > 0 or elapsed_ns > self._longest_gap_ns
        if goes_on and is_spoilt and self._skipped < _SKIPPED_AFTER_A_STALL:
            self._skipped += 1
            return
        self._skipped = 0
        acceleration = change * (1e9 / elapsed_ns) if goes_on else np.zeros(len(velocity))

        kinematics = self._kinematics
        kinematics.set_state(position, velocity)
        needed = kinematics.mass_matrix().dot(acceleration) - self._armature * acceleration
        bias = kinematics.bias(gravity=True)[self._dofs]
        # Mock hardware and some simulators report the commanded efforts, which lack the arm's weight.
        self._has_seen_weight = self._has_seen_weight or (is_first and _carries(measured, bias))
        if not self._has_seen_weight:
            self.wrench = None
            return
        external = needed[self._dofs] + bias - measured
        jacobian = kinematics.root_jacobian()[:, self._dofs] * _ROW_WEIGHTS[:, None]
        square = jacobian.dot(jacobian.T) + _REGULARISATION
        wrench = _ROW_WEIGHTS * solve_positive_definite(square, jacobian.dot(external))
        if self.wrench is not None:
            wrench += (self.wrench - wrench) * math.exp(-elapsed_ns / 1e9 / self._smoothing_s)
        self.wrench = frozen(wrench)

    def _is_repeated(self, position: Array, velocity: Array, effort: Array) -> bool:
        """Whether a moving arm's state is the last step's: none has arrived, or a broadcaster has sent it again."""
        earlier, self._last_values = self._last_values, position[self._dofs].tobytes() + effort[self._dofs].tobytes()
        return self._last_values == earlier and largest(abs(velocity[self._dofs])) > _STILL


def wrench_sources(robot: RobotModel, groups: Groups, settings: Settings) -> dict[str, WrenchSource]:
    """The source of each arm that has one. A sensor counts if no joint is between it and the tool."""
    prefab, sources = robot.prefab, dict[str, WrenchSource]()
    for arm in groups.arms:
        if settings.state.measures_torque:
            sources[arm.name] = TorqueEstimate(robot, arm)
        for row, name in enumerate(wrench_sensors(settings)):
            sensor = settings.sensors[name]
            if sensor.link and prefab.dofs_of(prefab.chain(sensor.link)) == prefab.dofs_of(prefab.chain(arm.tool_link)):
                sources[arm.name] = WristSensor(robot, arm, row, sensor)
    return sources


def _is_zeroed_at_the_start(settings: SensorSettings) -> bool:
    return isinstance(settings.params, str) or bool(settings.params.get("zero_on_reset", True))


def _carries(measured: Array, weight: Array) -> bool:
    """Whether these efforts are nearer to those of the arm's weight than to none. An upright arm does not tell."""
    return bool(weight.dot(weight) < _LEAST_WEIGHT**2 or 2 * measured.dot(weight) >= weight.dot(weight))


def _cross_matrix(point: tuple[float, float, float]) -> Array:
    x, y, z = point
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
