"""The `policy` node. It is a process of its own, so that a slow network never delays a control step."""

import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from superdex_ros.errors import InputError, Refused, errors_at_lines
from superdex_ros.model.groups import Groups
from superdex_ros.model.robot import RobotModel
from superdex_ros.nodes.common import process
from superdex_ros.nodes.common.inputs import action_message
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import LATEST, RELIABLE, diagnostic, to_sample
from superdex_ros.policy.policy import Policy, policy_settings
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.settings.schema import Settings

_ROBOT_INFO = "controller/robot_info"
_NO_CONTROLLER = f"nothing has come on {_ROBOT_INFO}. Is the controller node configured?"


class PolicyNode(ManagedNode):
    """Answers each of the controller's observations with an action. It takes the robot's model from there too."""

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("policy", {}, settings, **options)
        self.policy: Policy | None = None
        self._built_from: str | None = None  # the robot_info

    def waiting_to_configure(self) -> str:
        return "" if self.latched_text(_ROBOT_INFO) else _NO_CONTROLLER

    def configure(self) -> None:
        self._settings, entities = self.read_settings(), self.entities
        observations = policy_settings(self._settings).observations
        self.policy, self._built_from = None, None
        self.actions, self._inference_ms = 0, 0.0
        self._stamp_ns: int | None = None
        self._follow_controller()
        self._problem = "" if self.policy else _NO_CONTROLLER
        self._publisher = entities.publisher(Float64MultiArray, "controller/action", RELIABLE)
        entities.subscribe(JointState, "controller/observation", self._on_observation, LATEST)
        for name, term in observations.items():
            if term.source == "topic":
                entities.subscribe(Float64MultiArray, str(term.topic), partial(self._on_topic, name), LATEST)
        process.freeze_garbage(self)

    def activate(self) -> None:
        self._follow_controller()
        if self.policy:
            self.policy.reset()

    def deactivate(self) -> None:
        self._problem = ""

    def robot_time_ns(self) -> int | None:
        return self._stamp_ns

    def diagnose(self) -> list[Any]:
        level = DiagnosticStatus.WARN if self._problem else DiagnosticStatus.OK
        values = {"actions": self.actions, "last inference (ms)": self._inference_ms}
        return [diagnostic(level, f"{self.label}: inference", self._problem or "ready", values)]

    def _follow_controller(self) -> None:
        """Build the policy for the controller's robot, if that is new. Raises `InputError` if they do not fit."""
        text = self.latched_text(_ROBOT_INFO)
        if text is None or text is self._built_from:
            return
        self.policy, info = None, RobotInfo.from_json(text)
        with errors_at_lines(self._settings.origins):
            robot = RobotModel(self._settings, info.description)
        self.policy, self._built_from = Policy(self._settings, robot, Groups(info.groups)), text

    def _on_topic(self, name: str, message: Any) -> None:
        try:
            if self.policy:
                self.policy.receive(time.monotonic_ns(), name, message.data[message.layout.data_offset :])
        except InputError as error:
            self.warn(name, f"dropped a message: {error}")

    def _on_observation(self, message: Any) -> None:
        sample, label = to_sample(message), message.header.frame_id
        self._stamp_ns = sample.stamp_ns
        if self.phase != "active":
            return
        started_ns = time.monotonic_ns()
        try:
            self._follow_controller()
            if self.policy is None:
                raise Refused(_NO_CONTROLLER)
            action = self.policy.act(started_ns, label, sample.position, sample.velocity)
        except (InputError, Refused) as error:
            self._problem = f"no action: {error}"
            self.warn("inputs", self._problem)
            return
        self._publisher.publish(action_message(action.tolist(), label))
        self.actions, self._problem, self._inference_ms = self.actions + 1, "", (time.monotonic_ns() - started_ns) / 1e6
