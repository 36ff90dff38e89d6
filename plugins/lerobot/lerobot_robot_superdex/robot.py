"""Our arms as LeRobot robots. An action is a position for each joint and an opening for each gripper."""

import logging
import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lerobot.robots import Robot, RobotConfig
from lerobot.utils.errors import DeviceNotConnectedError

from lerobot_robot_superdex.features import SUFFIX, joints_of, position_features, read_positions
from superdex_ros import Arm, Faulted, Rig, connect
from superdex_ros.errors import InputError, unknown

_NEAR = 0.05  # rad or m. The arm goes to a first action that is further away before it takes the next
_MOST_REFUSALS = 30  # in a row

log = logging.getLogger(__name__)


class _ArmRobot(Robot):
    """What a simulated and a connected arm share."""

    supports_position_hold = True
    record_sent_action = True

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.config = config
        self._is_connected = False
        self._sent: dict[str, float] = {}  # the last action that the arm took
        self._refusals = 0

    @cached_property
    def arm(self) -> Arm:
        """It is opened at first use, since LeRobot reads the features before it connects. That moves nothing."""
        return self._open()

    @property
    def cameras(self) -> dict[str, tuple[int, int, int]]:
        return self.arm.cameras

    @property
    def action_features(self) -> dict[str, type]:
        return position_features(self.arm)

    @property
    def observation_features(self) -> dict[str, Any]:
        return {**position_features(self.arm), **self.cameras}

    @property
    def is_connected(self) -> bool:
        return self._is_connected

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibrate(self) -> None:
        """Do nothing: the vendor's driver reports calibrated positions."""

    def configure(self) -> None:
        """Do nothing: the gains and the limits are the config's."""

    def connect(self, calibrate: bool = True) -> None:
        self._require_no_fault()
        self._is_connected, self._sent = True, {}

    def disconnect(self) -> None:
        self._is_connected = False
        if arm := self.__dict__.pop("arm", None):
            arm.close()

    def get_observation(self) -> dict[str, Any]:
        self._require_connection()
        observation = self.arm.observe(self.cameras)
        return {**read_positions(self.arm, observation.position), **observation.images}

    def send_action(self, action: dict[str, Any]) -> dict[str, float]:
        """Send the action, clipped to the limits, and return what the arm has taken. Features left out keep their goal.

        Raises `Faulted` if the arm has stopped, so that no more is recorded as if it moved.
        """
        self._require_connection()
        self._require_no_fault()
        earlier = self._sent or read_positions(self.arm, self.arm.position)
        wanted = self._within_limits(action)
        try:
            self._send(wanted, earlier)
            self._sent, self._refusals = earlier | wanted, 0
        except InputError as error:
            # A leader that strays out of the workspace for a moment should not cost the episode.
            self._refusals += 1
            if not self._sent or self._refusals > _MOST_REFUSALS:
                raise
            log.warning("the arm keeps its last goal: %s", error)
        self._finish_frame()
        return dict(self._sent)

    @abstractmethod
    def _open(self) -> Arm: ...

    def _finish_frame(self) -> None:
        """Let the time of one frame pass, where it does not pass by itself."""

    def _within_limits(self, action: dict[str, Any]) -> dict[str, float]:
        clipped, features = {}, self.action_features
        for key, value in action.items():
            if key not in features:
                raise InputError(unknown("action feature", key, features))
            if not math.isfinite(number := float(value)):  # replay gives tensors
                raise InputError(f"the action's {key} is {number}")
            name = key.removesuffix(SUFFIX)
            low, high = (0.0, 1.0) if name in self.arm.grippers else self.arm.joint_limits[name]
            clipped[key] = min(max(number, low), high)
        return clipped

    def _send(self, wanted: dict[str, float], earlier: dict[str, float]) -> None:
        arm = self.arm
        if joints := {name: wanted[name + SUFFIX] for name in joints_of(arm) if name + SUFFIX in wanted}:
            goal = arm.send_joint_goal(joints)
            # LeRobot does not approach an episode's first pose, so the arm would cut across the episode's beginning.
            if not self._sent and any(abs(joints[name] - earlier[name + SUFFIX]) > _NEAR for name in joints):
                goal.wait()
        for gripper in arm.grippers:
            key = gripper + SUFFIX
            if key in wanted and wanted[key] != self._sent.get(key):
                arm[gripper].send_gripper_goal(wanted[key])

    def _require_connection(self) -> None:
        if not self._is_connected:
            raise DeviceNotConnectedError(f"{self} is not connected")

    def _require_no_fault(self) -> None:
        if fault := self.arm.fault:
            raise Faulted(f"the arm is stopped, because {fault}. Once it is safe to move, run: superdex-ros recover")


@RobotConfig.register_subclass("superdex")
@dataclass(kw_only=True)
class SuperdexConfig(RobotConfig):
    namespace: str = ""  # of the controller node


class Superdex(_ArmRobot):
    """The arm of a running controller node, real or simulated."""

    config_class = SuperdexConfig
    name = "superdex"

    def _open(self) -> Arm:
        return connect(self.config.namespace)


@RobotConfig.register_subclass("superdex_sim")
@dataclass(kw_only=True)
class SuperdexSimConfig(RobotConfig):
    config: str  # a profile, a config or a description
    fps: float = 30.0  # it must be LeRobot's own
    trace: Path | None = None  # a new file for every control step


class SuperdexSim(_ArmRobot):
    """A rig in this process. Each action is one frame of simulated time, however long that takes to compute."""

    config_class = SuperdexSimConfig
    name = "superdex_sim"
    _overshoot_s = 0.0  # of the last frame, which ended on a control step

    def _open(self) -> Arm:
        if not 0 < self.config.fps <= 1000:
            raise InputError(f"--robot.fps must be above 0 and at most 1000, not {self.config.fps:g}")
        return Rig(self.config.config, trace=self.config.trace)

    def _finish_frame(self) -> None:
        end = self.arm.time - self._overshoot_s + 1 / self.config.fps
        self.arm.advance(max(end - self.arm.time, 0.0))
        self._overshoot_s = self.arm.time - end
