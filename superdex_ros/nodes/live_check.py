"""`check --live`: looking at a running robot without sending it anything."""

import os
import time

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from superdex_ros.drivers.base import Finding
from superdex_ros.errors import InputError
from superdex_ros.host import Host
from superdex_ros.model.load import load_bot_prefab_from_urdf_text
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.nodes.entities import Entities
from superdex_ros.nodes.messages import LATCHED
from superdex_ros.nodes.process import make_executor, spin_until
from superdex_ros.nodes.state_feed import listen_to_state
from superdex_ros.nodes.watch import DriverWatch

_LEAST_S = 1.5  # for discovery: a pass before then might have missed a second commander


class Listener:
    def __init__(self, namespace: str, timeout_s: float) -> None:
        self._timeout_s, self._context = timeout_s, rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        try:
            self._node = rclpy.create_node(f"superdex_check_{os.getpid()}", namespace=namespace, context=self._context)
        except InvalidNamespaceException as error:
            self._context.try_shutdown()
            raise InputError(f"--namespace {namespace!r}: {str(error).splitlines()[0]}") from None
        self._executor = make_executor(self._context)
        self._executor.add_node(self._node)
        self._errors: list[BaseException] = []
        self._entities = Entities(self._node, self._errors.append)

    def description(self, topic: str, prefix: str) -> BotPrefab:
        texts: list[str] = []
        self._entities.subscribe(String, topic, lambda message: texts.append(message.data), LATCHED)
        if not spin_until(self._executor, lambda: texts, self._timeout_s):
            raise InputError(f"no description arrived on {topic}. Is robot_state_publisher running?")
        return load_bot_prefab_from_urdf_text(texts[0], topic, prefix)

    def findings(self, host: Host) -> list[Finding]:
        """Listens until everything passes, or the time is up."""
        listen_to_state(self._entities, host)
        watch = DriverWatch(self._node, self._entities, host, self._node.resolve_topic_name("controller"), lambda: None)
        spin_until(self._executor, lambda: False, _LEAST_S)
        deadline = time.monotonic() + self._timeout_s - _LEAST_S
        findings = watch.findings()
        while not all(finding.passed for finding in findings) and time.monotonic() < deadline:
            spin_until(self._executor, lambda: False, 0.25)
            findings = watch.findings()
        if self._errors:
            raise self._errors[0]
        return findings

    def close(self) -> None:
        self._entities.destroy()
        self._node.destroy_node()
        self._executor.shutdown()
        self._context.try_shutdown()
