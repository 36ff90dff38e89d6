"""A second arm, moved by hand, as a LeRobot teleoperator."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lerobot.teleoperators import Teleoperator, TeleoperatorConfig
from lerobot.utils.errors import DeviceNotConnectedError

from lerobot_robot_superdex.features import SUFFIX, position_features, read_positions
from superdex_ros import Arm, Faulted, connect


@TeleoperatorConfig.register_subclass("superdex_leader")
@dataclass(kw_only=True)
class SuperdexLeaderConfig(TeleoperatorConfig):
    namespace: str = "leader"  # of the leader's controller node
    mode: str = "guide"


class SuperdexLeader(Teleoperator):
    """While it is connected the leader floats, and its joint positions are the actions."""

    config_class = SuperdexLeaderConfig
    name = "superdex_leader"

    def __init__(self, config: SuperdexLeaderConfig, arm: Arm | None = None) -> None:
        """`arm` takes the place of the one in the config's namespace."""
        super().__init__(config)
        self.config, self._given = config, arm
        self._undo: ExitStack | None = None

    @cached_property
    def arm(self) -> Arm:
        return self._given or connect(self.config.namespace)

    @property
    def action_features(self) -> dict[str, type]:
        return position_features(self.arm)

    @property
    def feedback_features(self) -> dict[str, type]:
        return {}

    @property
    def is_connected(self) -> bool:
        return self._undo is not None

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibrate(self) -> None:
        """Do nothing: the vendor's driver reports calibrated positions."""

    def configure(self) -> None:
        """Do nothing: the gains and the limits are the config's."""

    def send_feedback(self, feedback: dict[str, Any]) -> None:
        """Do nothing: the leader does not feel what the follower does."""

    def connect(self, calibrate: bool = True) -> None:
        self._require_no_fault()
        with ExitStack() as undo:
            undo.callback(self.__dict__.pop, "arm")
            undo.callback(self.arm.close)
            self.arm.set_mode(self.config.mode)
            undo.callback(self.arm.set_mode, "default")
            self._undo = undo.pop_all()

    def disconnect(self) -> None:
        undo, self._undo = self._undo, None
        if undo:
            undo.close()

    def get_action(self) -> dict[str, float]:
        if not self.is_connected:
            raise DeviceNotConnectedError(f"{self} is not connected")
        self._require_no_fault()
        action = read_positions(self.arm, self.arm.position)
        # Fingers that are stopped by an object are meant to grip, and a follower would only match their width.
        return action | {gripper + SUFFIX: 0.0 for gripper in self.arm.grippers if self.arm[gripper].holding}

    def _require_no_fault(self) -> None:
        if fault := self.arm.fault:
            raise Faulted(f"the leader is stopped, because {fault}")
