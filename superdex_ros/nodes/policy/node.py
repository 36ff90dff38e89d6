"""The `policy` node. It is a process of its own, so that a slow network never delays a control step."""

import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from superdex_ros.arrays import Pixels
from superdex_ros.client.images import CameraFeed
from superdex_ros.errors import InputError
from superdex_ros.motion.action import Action
from superdex_ros.motion.chunk import Chunk
from superdex_ros.nodes.common import process
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.images import ImageSubscriptions
from superdex_ros.nodes.common.inputs import actions_message, input_topics
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import LATEST, RELIABLE, array_values, diagnostic, stamp_ns, to_sample
from superdex_ros.policy.observations import ImageTerm
from superdex_ros.policy.policy import Policy, policy_settings
from superdex_ros.policy.scheduler import Scheduler, in_background
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.settings.schema import Settings

_ROBOT_INFO = "controller/robot_info"
_NO_CONTROLLER = f"nothing has come on {_ROBOT_INFO}. Is the controller node configured?"


class PolicyNode(ManagedNode):
    """Answers the controller's observations with actions or chunks. It takes the robot's model from there too."""

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("policy", {}, settings, **options)
        self.scheduler: Scheduler | None = None
        self._built_from: str | None = None  # the robot_info
        self._for_this_robot = Entities(self, self.on_exception)

    def waiting_to_configure(self) -> str:
        return "" if self.latched_text(_ROBOT_INFO) else _NO_CONTROLLER

    def configure(self) -> None:
        self._settings, entities = self.read_settings(), self.entities
        own = policy_settings(self._settings)
        self._prompt, self._label, self._problem = own.prompt, "", ""
        self._stamp_ns: int | None = None
        self._follow_controller()
        topics = input_topics(())
        self._inputs = {
            name: entities.publisher(topics[name].message_type, f"controller/{name}", RELIABLE)
            for name in ("action", "action_chunk")
        }
        entities.subscribe(JointState, "controller/observation", self._on_observation, LATEST)
        entities.subscribe(String, "~/prompt", self._on_prompt, RELIABLE)
        for name, term in own.observations.items():
            if term.source == "topic":
                entities.subscribe(Float64MultiArray, str(term.topic), partial(self._on_topic, name), LATEST)
        process.freeze_garbage(self)

    def activate(self) -> None:
        self._follow_controller()
        if self.scheduler:
            self.scheduler.policy.observer.forget_topics()
            self.scheduler.reset()

    def deactivate(self) -> None:
        if self.scheduler:
            if self.scheduler.has_sent_chunks:
                self._publish(Chunk(()))
            self.scheduler.reset()

    def release(self) -> None:
        self._for_this_robot.destroy()
        self.scheduler = self._built_from = None

    def robot_time_ns(self) -> int | None:
        return self._stamp_ns

    def diagnose(self) -> list[Any]:
        name, scheduler = f"{self.label}: inference", self.scheduler
        if scheduler is None:
            return [diagnostic(DiagnosticStatus.WARN, name, self._problem or _NO_CONTROLLER, {})]
        level = DiagnosticStatus.WARN if scheduler.problem else DiagnosticStatus.OK
        values = {"answers": scheduler.answers, "latency (ms)": 1e3 * scheduler.latency_s}
        summary = _summary(scheduler) or "ready"
        return [diagnostic(DiagnosticStatus.ERROR if scheduler.has_stopped else level, name, summary, values)]

    def _follow_controller(self) -> None:
        """Build the policy for the controller's robot, if that is new. Raises `InputError` if they do not fit."""
        text = self.latched_text(_ROBOT_INFO)
        if text is None or text is self._built_from:
            return
        self.release()
        info = RobotInfo.from_json(text)
        policy = Policy(self._settings, info, self._read_image)
        policy.prompt = self._prompt
        self._for_this_robot = entities = Entities(self, self.on_exception)
        entities.on_destroy(policy.model.close)
        cameras = {term.camera for term in policy.observer.terms if isinstance(term, ImageTerm)}
        self._feeds = {name: CameraFeed(name, info.cameras[name]) for name in cameras}
        images = ImageSubscriptions(self, entities)
        for name, feed in self._feeds.items():
            images.add(info.cameras[name].topic, partial(self._on_image, feed))
        self.scheduler, self._built_from = Scheduler(policy, in_background), text

    def _on_image(self, feed: CameraFeed, message: Any) -> None:
        feed.receive(self._stamp_ns or 0, stamp_ns(message), message)

    def _read_image(self, camera: str, max_age_s: float) -> Pixels:
        return self._feeds[camera].frame(self._stamp_ns or 0, max_age_s).pixels

    def _on_prompt(self, message: Any) -> None:
        self._prompt = message.data
        if self.scheduler:
            self.scheduler.policy.prompt = self._prompt

    def _on_topic(self, name: str, message: Any) -> None:
        try:
            if self.scheduler:
                self.scheduler.policy.observer.receive(time.monotonic_ns(), name, array_values(message))
        except InputError as error:
            self.warn(name, f"dropped a message: {error}")

    def _on_observation(self, message: Any) -> None:
        sample, self._label = to_sample(message), message.header.frame_id
        self._stamp_ns = sample.stamp_ns
        if self.phase != "active":
            return
        try:
            self._follow_controller()
        except InputError as error:
            self._problem = f"no action: {error}"
            self.warn("inputs", self._problem)
        if (scheduler := self.scheduler) is None:
            return
        had_stopped = scheduler.has_stopped
        if sent := scheduler.on_observation(time.monotonic_ns(), self._label, sample):
            self._publish(sent)
        if scheduler.has_stopped and not had_stopped:
            self.get_logger().error(_summary(scheduler))
        elif scheduler.problem and not scheduler.has_stopped:
            self.warn("inputs", _summary(scheduler))

    def _publish(self, sent: Action | Chunk) -> None:
        topic, message = actions_message(sent, self._label)
        self._inputs[topic].publish(message)


def _summary(scheduler: Scheduler) -> str:
    if scheduler.has_stopped:
        return f"the policy has stopped, because {scheduler.problem}. To go on, deactivate and activate this node"
    return scheduler.problem and f"no action: {scheduler.problem}"
