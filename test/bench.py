"""Real nodes on a private domain, and a probe that talks to them as a user's node would."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support import search_path

from superdex_ros.isolation import private_domain
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.process import make_executor, spin_until
from superdex_ros.settings.merge import merge

# Rates and timeouts that hold under emulation, on half a core that stalls for up to 2 s. Nothing asserts on timing.
SLOW = {
    "extends": "fr3",
    "rates": {"goal": 4, "control": 16},
    "state": {"rate": 32, "timeout": 2.5},
    "limits": {"tracking_time": 3, "tracking_error": 0.5, "stall_time": 2.5},
    "reference": {"velocity": 0.3},
    "sim": {"timestep": 0.008},
    "process": {"priority": 0},  # an emulated node would starve the other tests
    "modes": {"impedance": None, "guide": None},  # under emulation, each takes long to build and to check
}
# Changes to it, for an arm that has other modes than the FR3.
POSITION_ARM = {"extends": "ur5e_position", "modes": None}
# A steady torque on the one driver whose stop is a message.
FORWARD = {
    "drivers": {"superdex_arm": {"type": "forward_command_controller", "accept_latched_torque": True}},
    "controllers": {"arm": {"type": "support:Steady"}},
}
PATIENCE_S = 120


class Bench:
    def __init__(self, folder):
        self.folder, self.stack, self.logs = folder, ExitStack(), {}
        self.stack.enter_context(private_domain())
        # A shell's background job ignores Ctrl-C, and so would every process that a test starts from it.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.stack.callback(self.context.try_shutdown)
        self.executor = make_executor(self.context)
        self.stack.callback(self.executor.shutdown)
        self.probe = rclpy.create_node("probe", context=self.context)
        self.stack.callback(self.probe.destroy_node)
        self.executor.add_node(self.probe)
        self.errors, self.statuses, self._made = [], {}, {}
        self.entities = Entities(self.probe, self.errors.append)
        self.stack.callback(self.entities.destroy)
        self.entities.subscribe(
            DiagnosticArray,
            "/diagnostics",
            lambda array: self.statuses.update((one.name, one) for one in array.status),
            50,
        )

    def close(self):
        self.stack.close()
        for path in self.logs.values():
            print(path.read_text()[-4000:])  # shown if the test failed
        assert not self.errors

    def config(self, base=SLOW, **changes):
        path = self.folder / f"config_{len(list(self.folder.glob('config_*')))}.yaml"
        path.write_text(json.dumps(merge(base, changes)))
        return str(path)

    def node(self, kind, namespace="", **parameters):
        """In this process, on the probe's executor."""
        overrides = [
            Parameter(name, value=value) for name, value in ({"autostart_timeout": PATIENCE_S} | parameters).items()
        ]
        node = kind(context=self.context, namespace=namespace, parameter_overrides=overrides)
        self.executor.add_node(node)
        self.stack.callback(node.close)
        return node

    def process(self, *command, stdin=None):
        environment = os.environ | {"PYTHONPATH": search_path()}
        path = self.folder / f"process_{len(self.logs)}.log"
        with path.open("w") as log:
            process = subprocess.Popen(
                command, stdin=stdin, stdout=log, stderr=subprocess.STDOUT, env=environment, start_new_session=True
            )
        self.logs[process] = path
        self.stack.callback(_end, process)
        return process

    def node_process(self, name, **parameters):
        pairs = ({"autostart_timeout": PATIENCE_S} | parameters).items()
        arguments = [part for key, value in pairs for part in ("-p", f"{key}:={json.dumps(value)}")]
        return self.process(sys.executable, "-m", f"superdex_ros.nodes.{name}", "--ros-args", *arguments)

    def finish(self, process):
        """Its exit status and its output."""
        self.wait(lambda: process.poll() is not None)
        return process.returncode, self.logs[process].read_text()

    def wait(self, condition):
        __tracebackhide__ = True
        summary = spin_until(self.executor, condition, PATIENCE_S) or {
            name: one.message for name, one in self.statuses.items()
        }
        assert summary is True, f"it never happened. The diagnostics say: {summary}"

    def idle(self, seconds):
        until = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > until)

    def message_of(self, name):
        return self.statuses[name].message if name in self.statuses else ""

    def wait_until_running(self, controller="controller"):
        self.statuses.pop(f"{controller}: loop", None)
        self.wait(lambda: self.message_of(f"{controller}: loop").startswith("running"))

    def listen(self, kind, topic, qos=qos_profile_sensor_data):
        messages = []
        subscription = self.entities.subscribe(kind, topic, messages.append, qos)
        self.wait(lambda: self.probe.count_publishers(subscription.topic_name))
        return messages

    def positions(self, topic="franka/joint_states"):
        """Always the latest, by name."""
        latest = {}
        self.entities.subscribe(
            JointState,
            topic,
            lambda state: latest.update(zip(state.name, state.position, strict=False)),
            qos_profile_sensor_data,
        )
        self.wait(lambda: latest)
        return latest

    def publish(self, topic, message):
        if topic not in self._made:
            self._made[topic] = self.entities.publisher(type(message), topic, 10)
        self.wait(self._made[topic].get_subscription_count)
        self._made[topic].publish(message)

    def goal(self, controller="controller", **positions):
        self.publish(
            f"{controller}/joint_goal",
            JointState(name=list(positions), position=[float(one) for one in positions.values()]),
        )

    def call(self, name, kind=Trigger, request=None):
        if name not in self._made:
            self._made[name] = self.entities.client(kind, name)
        self.wait(self.entities.readiness(self._made[name]))
        future = self._made[name].call_async(request or kind.Request())
        self.wait(future.done)
        return future.result()

    def transition(self, node, which):
        request = ChangeState.Request()
        setattr(request.transition, "id" if isinstance(which, int) else "label", which)
        return self.call(f"{node}/change_state", ChangeState, request).success

    def state_of(self, node):
        return self.call(f"{node}/get_state", GetState).current_state.label

    def activate(self, controller="controller"):
        self.statuses.pop(f"{controller}: checks", None)
        self.wait(lambda: self.message_of(f"{controller}: checks") == "all pass")
        assert self.transition(controller, "activate")
        self.wait_until_running(controller)


def _end(process):
    """It leads a process group of its own, which holds whatever it launched."""
    for number in (signal.SIGCONT, signal.SIGINT, signal.SIGKILL):
        try:
            os.killpg(process.pid, number)
            process.wait(0 if number == signal.SIGCONT else 20)
        except subprocess.TimeoutExpired:
            continue
        except ProcessLookupError:
            break
    process.wait()
