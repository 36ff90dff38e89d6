"""A session through the two real nodes in lockstep, on a private domain."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import rclpy
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import LoggingSeverity
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from superdex_ros.errors import InputError, Refused
from superdex_ros.goals.goal import Input
from superdex_ros.isolation import private_domain
from superdex_ros.nodes.controller import ControllerNode
from superdex_ros.nodes.lockstep import Lockstep
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.nodes.messages import INPUT_TOPICS, RELIABLE, from_input
from superdex_ros.nodes.process import make_executor, spin_until
from superdex_ros.nodes.sim import SimNode
from superdex_ros.settings.load import as_data, settings_from
from superdex_ros.settings.schema import Settings
from superdex_ros.sim.session import Session
from superdex_ros.trace.recorder import Save

TIMEOUT_S = 60.0


class RosSession(Session):
    """Goals, states, commands and requests all cross DDS. Both nodes live in this process, so that an
    input can be scheduled for an exact step, and so that nothing is left running afterwards.
    """

    def save_fault_trace(self) -> Save:
        self.controller.follow_up()
        return self.controller.traces.latest or super().save_fault_trace()

    def activate(self) -> None:
        # A latched fault or a wrong config will not go away by waiting; discovery will.
        spin_until(self.executor, lambda: self.loop.fault or not self.controller.obstacle(), TIMEOUT_S)
        self._transition("activate")

    def deactivate(self) -> None:
        if self.controller.phase == "active":
            self._transition("deactivate")

    def stop(self) -> None:
        self._call(Trigger, "stop", Trigger.Request())

    def reset_fault(self) -> None:
        if not (response := self._call(Trigger, "reset_fault", Trigger.Request())).success:
            raise Refused(response.message)

    def _set_gains(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        values = {
            f"gains.{name}.{key}": np.asarray(value, dtype=float).tolist()
            for name, gains in changes.items()
            for key, value in gains.items()
        }
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        if not (result := self._call(SetParametersAtomically, "set_parameters_atomically", request).result).successful:
            raise InputError(result.reason)

    def _connect(self) -> None:
        context = rclpy.Context()
        domain = self._cleanup.enter_context(private_domain())
        rclpy.init(args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
        self._cleanup.callback(context.try_shutdown)
        self.executor = make_executor(context)
        self._cleanup.callback(self.executor.shutdown)
        # The namespace keeps us apart even from a robot on this machine that happens to use our domain.
        options = {"context": context, "namespace": f"run_{uuid.uuid4().hex[:8]}", "enable_rosout": False}
        lockstep, unpaced = Parameter("lockstep", value=True), Parameter("speed", value=0.0)
        settings = _confined(self.settings)
        self.sim_node = SimNode(settings, parameter_overrides=[lockstep, unpaced], **options)
        self.controller = ControllerNode(settings, parameter_overrides=[lockstep], **options)
        self.sim_node.paused = True  # it steps only when told to
        for node in (self.sim_node, self.controller):
            self._start(node)
        self.sim_node.trigger_activate()
        self.sim, self.host = self.sim_node.sim, self.controller.host
        entities = self.sim_node.permanent
        self._inputs = {
            kind: entities.publisher(message, f"controller/{topic}", RELIABLE)
            for kind, (message, topic) in INPUT_TOPICS.items()
        }
        self._clients: dict[str, Any] = {}

    def _start(self, node: ManagedNode) -> None:
        # The caller is given each failure, as an exception or a fault.
        node.get_logger().set_level(LoggingSeverity.FATAL)
        self.executor.add_node(node)
        self._cleanup.callback(node.close)
        if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            raise InputError(node.last_failure.removeprefix("cannot configure: "))

    def _submit(self, sent: Input) -> None:
        publisher, arrivals = self._inputs[type(sent)], self.loop.arrivals
        self._wait(publisher.get_subscription_count, "the goal topic to connect")
        publisher.publish(from_input(sent))
        self._wait(lambda: self.loop.arrivals > arrivals, "the controller to receive an input")

    def _step(self) -> None:
        ticks = self.sim.ticks
        self.sim_node.offer_state()
        self._wait(lambda: self.sim.ticks > ticks, "the controller to answer a state")

    def _reset(self, seed: int) -> None:
        self.sim.reset(seed)
        assert isinstance(self.controller.pace, Lockstep)
        self.controller.pace.begin_episode(self.sim.episode)  # now, so that goals sent before the first step count

    def _transition(self, label: str) -> None:
        request = ChangeState.Request()
        request.transition.label = label
        if not self._call(ChangeState, "change_state", request).success:
            raise Refused(self.controller.last_failure or f"cannot {label} while {self.controller.phase}")

    def _call(self, kind: Any, name: str, request: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self.sim_node.permanent.client(kind, f"controller/{name}")
        self._wait(self._clients[name].service_is_ready, f"the service {name}")
        future = self._clients[name].call_async(request)
        self._wait(future.done, f"an answer from {name}")
        return future.result()

    def _wait(self, condition: Callable[[], object], what: str) -> None:
        if not spin_until(self.executor, condition, TIMEOUT_S):
            raise Refused(f"waited {TIMEOUT_S:g} s for {what}")


def _confined(settings: Settings) -> Settings:
    """With every topic inside the namespace, and the description from its file."""
    data: dict[str, Any] = as_data(settings) | {
        "description_topic": None,
        "controller_manager": settings.controller_manager.lstrip("/"),
    }
    for owner in (data["state"], *data["sensors"].values()):
        owner["topic"] = owner["topic"] and owner["topic"].lstrip("/")
    return settings_from(data, settings.origins)
