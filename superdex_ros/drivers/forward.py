"""forward_command_controller: an array with no names, applied until the next one comes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.drivers.base import Driver, MockController
from superdex_ros.errors import InputError
from superdex_ros.finding import Finding
from superdex_ros.safety.driver_message import EFFORT, POSITION, DriverMessage
from superdex_ros.settings.schema import Settings


class ForwardDriver(Driver):
    """Sends only the present position or effort."""

    plugins = (
        "forward_command_controller/ForwardCommandController",
        "position_controllers/JointGroupPositionController",
        "effort_controllers/JointGroupEffortController",
    )
    topic_name = "commands"
    message_type = "std_msgs/msg/Float64MultiArray"
    plays_trajectories = False

    def __init__(self, name: str, settings: Settings, joints: Sequence[str]) -> None:
        super().__init__(name, settings, joints)
        if self.on_effort and not self.settings.accept_latched_torque:
            raise InputError(
                "forward_command_controller has no timeout: if this process dies or hangs, the last torque stays "
                "applied and the arm runs until it hits something. Use joint_trajectory_controller, which stops it, "
                "or set 'accept_latched_torque: true' if something else will",
                self.key,
            )
        if self.on_effort and settings.gravity == "loop":
            raise InputError(
                "this driver stops by sending zeros, and with 'gravity: loop' the arm would then fall. "
                "Use joint_trajectory_controller",
                self.key,
            )

    def to_fields(self, message: DriverMessage) -> dict[str, Any]:
        return {"data": message.points[0, EFFORT if self.on_effort else POSITION].tolist()}

    def from_ros(self, message: Any) -> DriverMessage:
        if len(message.data) != len(self.joints):
            raise InputError(f"it has {len(message.data)} values for {len(self.joints)} joints")
        return DriverMessage.single(EFFORT if self.on_effort else POSITION, np.array(message.data))

    def parameters(self) -> dict[str, Any]:
        return {"joints": self.wire_names, "interface_name": self.settings.interface}

    def parameter_requests(self) -> list[list[str]]:
        return [list(self.parameters())]

    def preflight(self, actual: Mapping[str, Any]) -> list[Finding]:
        # The message has no names, so the order has to be the same.
        return [self._compare("joints", actual, ["joints"]), self._compare("interface", actual, ["interface_name"])]

    def mock_controller(self, cycle_ns: int) -> MockController:
        return MockForwardController(on_effort=self.on_effort)


class MockForwardController(MockController):
    """Applies the last message until the next one comes."""

    def __init__(self, *, on_effort: bool) -> None:
        self._row = EFFORT if on_effort else POSITION
        self._values: Array = np.zeros(0)

    def reset(self, position: Array, effort: Array) -> None:
        self._values = (effort if self._row == EFFORT else position).copy()

    def receive(self, now_ns: int, message: DriverMessage) -> None:
        self._values = message.points[0, self._row]

    def output(self, now_ns: int, position: Array, velocity: Array) -> Array:
        return self._values
