"""The `policy` node. It is a process of its own, so that a slow network never delays a control step."""

import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from superdex_ros.errors import InputError, Refused, blaming
from superdex_ros.goals.goal import Action
from superdex_ros.loop.cadence import Cadence
from superdex_ros.loop.state import StateAssembler
from superdex_ros.model.robot import Robot
from superdex_ros.nodes import process
from superdex_ros.nodes.cdr import StateDecoder
from superdex_ros.nodes.lockstep import from_frame
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.nodes.messages import LATEST, RELIABLE, from_input, status
from superdex_ros.policy.policy import Policy
from superdex_ros.settings.schema import Settings


class PolicyNode(ManagedNode):
    policy: Policy

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("policy", {}, settings, **options)

    def configure(self) -> None:
        settings, entities = self.read_settings(), self.entities
        with blaming(settings.origins):
            robot = Robot(settings)
        self.policy = Policy(robot)
        self._assembler, self._decoder = StateAssembler(robot, wrenches=False), StateDecoder()
        self._cadence = Cadence(settings.rates.goal)
        self._episode: int | None = None  # of a simulator in lockstep
        self._stamps: dict[tuple[str, ...], int] = {}
        self.actions, self._problem, self._inference_ms = 0, "", 0.0
        self._publisher = entities.publisher(Float64MultiArray, "controller/action", RELIABLE)
        entities.subscribe(JointState, settings.state.topic, self._on_state, LATEST, raw=True)
        for name, term in self.policy.topic_terms.items():
            entities.subscribe(Float64MultiArray, str(term.topic), partial(self._on_topic, name), LATEST)
        entities.every(1 / settings.rates.goal, lambda: self._act() if self._episode is None else None)
        process.freeze_garbage(self)

    def activate(self) -> None:
        self.policy.reset()

    def deactivate(self) -> None:
        self._problem = ""

    def diagnose(self) -> list[Any]:
        level = DiagnosticStatus.WARN if self._problem else DiagnosticStatus.OK
        values = {"actions": self.actions, "last inference (ms)": self._inference_ms}
        return [status(level, f"{self.label}: inference", self._problem or "ready", values)]

    def _on_state(self, data: bytes) -> None:
        try:
            stamp_ns, frame, names, values = self._decoder.decode(data)
            if stamp_ns and self._stamps.get(names) == stamp_ns:
                return
            self._stamps = {names: stamp_ns}
            self._assembler.update(time.monotonic_ns(), names, values)
        except (InputError, RuntimeError) as error:
            self.warn("state", f"dropped a state: {error}")
            return
        # A simulator in lockstep has its own pace, so there the state's stamp is the timer.
        episode, _ = from_frame(frame) or (None, 0)
        if self._episode not in (None, episode):
            self.policy.reset()
        self._episode = episode
        if episode is not None and self._cadence.take(stamp_ns):
            self._act()

    def _on_topic(self, name: str, message: Any) -> None:
        try:
            self.policy.receive(time.monotonic_ns(), name, message.data[message.layout.data_offset :])
        except InputError as error:
            self.warn(name, f"dropped a message: {error}")

    def _act(self) -> None:
        if self.phase != "active":
            return
        started_ns = time.monotonic_ns()
        try:
            action = self.policy.act(started_ns, self._assembler.state())
        except Refused as error:
            self._problem = f"no action: {error}"
            self.warn("inputs", self._problem)
            return
        self._publisher.publish(from_input(Action(tuple(action.tolist()))))
        self.actions, self._problem, self._inference_ms = self.actions + 1, "", (time.monotonic_ns() - started_ns) / 1e6


def main() -> None:
    process.run(PolicyNode)


if __name__ == "__main__":
    main()
