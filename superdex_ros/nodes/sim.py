"""The `sim` node: MuJoCo behind the topics and parameters that ros2_control would offer."""

import time
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Int64MultiArray
from std_srvs.srv import SetBool, Trigger

from superdex_ros.errors import InputError, blaming, unknown
from superdex_ros.loop.state import wrench_sensors
from superdex_ros.loop.trajectory import EFFORT, POSITION, Trajectory
from superdex_ros.model.robot import Robot
from superdex_ros.nodes import process
from superdex_ros.nodes.cameras import Cameras
from superdex_ros.nodes.lockstep import to_frame
from superdex_ros.nodes.managed import ManagedNode
from superdex_ros.nodes.messages import (
    ACKNOWLEDGEMENT_TOPIC,
    LATEST,
    RELIABLE,
    joint_state,
    stamp,
    status,
    to_trajectory,
)
from superdex_ros.nodes.stand_ins import StandInNodes
from superdex_ros.settings.schema import ProcessSettings, Settings
from superdex_ros.sim.robot import SimulatedRobot
from superdex_ros.sim.viewer import Viewer

_PARAMETERS = {
    "lockstep": (False, "Wait for the controller after every state"),
    "lockstep_timeout": (30.0, "How long to wait for it, in s of wall time, before the run fails"),
    "speed": (1.0, "In lockstep, the most simulated seconds to a second; 0 is as fast as possible"),
    "viewer": (False, "Show MuJoCo's window"),
    "commands": ("drivers", "'drivers', or 'joint_state' to sit under a real controller manager"),
}
# joint_state_topic_hardware_interface's own defaults
RAW_COMMAND_TOPIC, RAW_STATE_TOPIC = "robot_joint_commands", "robot_joint_states"
_MAX_CATCH_UP = 5  # periods in one tick; beyond that, simulated time falls behind
_RESEND_S = 0.2


class SimNode(ManagedNode):
    sim: SimulatedRobot

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("sim", _PARAMETERS, settings, **options)
        self.paused = False

    def configure(self) -> None:
        settings, entities = self.read_settings(), self.entities
        self._lockstep, self._speed = self.option("lockstep"), self.option("speed")
        if self.option("commands") not in ("drivers", "joint_state"):
            raise InputError(unknown("value", self.option("commands"), ("drivers", "joint_state")), "commands")
        raw = self.option("commands") == "joint_state"
        if raw and self._lockstep:
            raise InputError("a real controller manager cannot run in lockstep", "commands")
        rate = settings.rates.control if self._lockstep else settings.state_rate
        # Free-running, a command answers a state that waited for the controller, and then waits for our next tick.
        transport_s = 0.0 if self._lockstep else 1 / rate + 0.5 / settings.rates.control
        with blaming(settings.origins):
            self.sim = sim = SimulatedRobot(Robot(settings), rate, raw=raw, transport_s=transport_s)
        self.failure, self._dropped, self._reset_due = "", 0, False
        self._offered: float | None = None  # when the outstanding state was first sent
        self._sent = self._anchor = self._anchor_ns = 0.0
        self._answer: list[int] | None = None  # which drivers the controller says that it commanded
        self._has_controller = False
        self._state = entities.publisher(JointState, RAW_STATE_TOPIC if raw else settings.state.topic, RELIABLE)
        self._clock_publisher = entities.publisher(Clock, "/clock", LATEST)
        sensors = [settings.sensors[name] for name in wrench_sensors(sim.robot)]
        self._wrenches = [
            (entities.publisher(WrenchStamped, str(one.topic), RELIABLE), f"{settings.prefix}{one.link}")
            for one in sensors
        ]
        self.cameras = Cameras(self, sim)
        self._stand_ins = (
            None if raw else StandInNodes(self, sim.drivers, settings.controller_manager, self._on_command)
        )
        if raw:
            entities.subscribe(JointState, RAW_COMMAND_TOPIC, self._on_raw_command, LATEST)
        if self._lockstep:
            entities.subscribe(Int64MultiArray, ACKNOWLEDGEMENT_TOPIC, self._on_acknowledgement, RELIABLE)
        entities.serve(Trigger, "~/reset", self._on_reset)
        entities.serve(SetBool, "~/pause", self._on_pause)
        entities.every(_RESEND_S / 4 if self._lockstep and not self._speed else 1 / rate, self._on_timer)
        if self.option("viewer"):
            entities.on_destroy(Viewer(sim.plant).close)
        process.freeze_garbage(self)
        if not self._lockstep and settings.process.priority != 0:  # the config's own figures are the controller's
            process.schedule(self, ProcessSettings(), process.SIMULATOR_PRIORITY)

    def activate(self) -> None:
        self.failure, self._has_controller = "", False
        self._anchor_time()

    def diagnose(self) -> list[Any]:
        reflex = self.sim.reflex.reason and f"reflex: {self.sim.reflex.reason}"
        problem = self.failure or self.cameras.failure or reflex
        values = {"time (s)": self.sim.now_ns / 1e9, "episode": self.sim.episode, "commands dropped": self._dropped}
        level = DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK
        mode = "paused" if self.paused else "in lockstep" if self._lockstep else "free-running"
        activity = [self._stand_ins.activity()] if self._stand_ins else []
        return [status(level, f"{self.label}: physics", problem or mode, values), *activity]

    def offer_state(self) -> None:
        """In lockstep: begin one step, which ends when the controller has answered."""
        if self.sim.controller_is_stalled:
            self.sim.advance()
            return
        self._offered, self._answer, self._received = time.monotonic(), None, [0] * len(self.sim.drivers)
        self._publish()

    def _anchor_time(self) -> None:
        self._anchor, self._anchor_ns = time.monotonic(), self.sim.now_ns

    def _lag_s(self) -> float:
        """How far simulated time is behind the pace."""
        speed = self._speed if self._lockstep else 1.0
        return float((time.monotonic() - self._anchor) * speed - (self.sim.now_ns - self._anchor_ns) / 1e9)

    def _on_timer(self) -> None:
        if self.phase != "active":
            return
        if self._lockstep:
            self._continue_lockstep()
        elif not self.paused:
            period_s = self.sim.cadence.time_ns(1) / 1e9
            due = round(self._lag_s() / period_s)
            for _ in range(min(max(due, 1), _MAX_CATCH_UP)):
                self.sim.advance()
            if due > 4 * _MAX_CATCH_UP:
                self._anchor_time()
            if not self.sim.controller_is_stalled:
                self._publish()

    def _continue_lockstep(self) -> None:
        now = time.monotonic()
        if self._offered is None:
            if self._lag_s() > 0.1:
                self._anchor_time()  # no rush to make up for a wait
            if not self.paused and (not self._speed or self._lag_s() >= 0):
                self.offer_state()
        elif self._has_controller and now - self._offered > self.option("lockstep_timeout"):
            self.failure = f"the controller did not answer within {self.option('lockstep_timeout'):g} s"
            self.get_logger().error(self.failure)
            self.trigger_deactivate()
        elif now - self._sent > _RESEND_S:
            self._publish()  # the controller may not have been there, or been discovered, the first time

    def _publish(self) -> None:
        sim, report, when = self.sim, self.sim.report, stamp(self.sim.now_ns)
        self._sent = time.monotonic()
        if self._clock_publisher.get_subscription_count():
            self._clock_publisher.publish(Clock(clock=when))
        if report:
            for (publisher, frame), values in zip(self._wrenches, report.wrenches.tolist(), strict=True):
                wrench = WrenchStamped()
                force, torque = wrench.wrench.force, wrench.wrench.torque
                force.x, force.y, force.z, torque.x, torque.y, torque.z = values
                wrench.header.stamp, wrench.header.frame_id = when, frame
                publisher.publish(wrench)
        if report or self._lockstep:
            if report:
                message = joint_state(report.names, when, report.position, report.velocity, report.effort)
            else:
                message = joint_state((), when, None, None, None)
            if self._lockstep:
                message.header.frame_id = to_frame(sim.episode, sim.now_ns - report.measured_ns if report else 0)
            self._state.publish(message)
        self.cameras.offer()

    def _on_command(self, driver: int, message: Any) -> None:
        try:
            self.sim.deliver(driver, to_trajectory(self.sim.drivers[driver], message))
        except InputError as error:
            self._drop(error)
            return
        if self._offered is not None:
            self._received[driver] += 1
            self._finish_step()

    def _on_raw_command(self, message: Any) -> None:
        """Each array has a value for every name, or only for the names that are on its interface."""
        for index, driver in enumerate(self.sim.drivers):
            values = message.effort if driver.on_effort else message.position
            alike = [name for one in self.sim.drivers if one.on_effort == driver.on_effort for name in one.wire_names]
            names = (
                message.name if len(values) == len(message.name) else [name for name in message.name if name in alike]
            )
            if len(names) != len(values) or not set(driver.wire_names) <= set(names):
                self._drop(
                    InputError(f"it needs a {driver.settings.interface} for each of {', '.join(driver.wire_names)}")
                )
                continue
            chosen = np.array([values[names.index(name)] for name in driver.wire_names])
            if np.isfinite(chosen).all():  # they are NaN until a controller is active
                self.sim.deliver(index, Trajectory.single(EFFORT if driver.on_effort else POSITION, chosen))

    def _drop(self, error: InputError) -> None:
        self._dropped += 1
        self.warn("command", f"dropped a command: {error}")

    def _on_acknowledgement(self, message: Any) -> None:
        if self._offered is not None and list(message.data[:2]) == [self.sim.episode, self.sim.now_ns]:
            self._answer = list(message.data[2:])
            self._has_controller = True
            self._finish_step()

    def _finish_step(self) -> None:
        if self._answer is None or any(got < sent for got, sent in zip(self._received, self._answer, strict=False)):
            return
        self._offered = None
        self.sim.advance()
        if self._reset_due:
            self._on_reset(None)
        if self.phase == "active":
            self._continue_lockstep()

    def _on_reset(self, _: Any) -> tuple[bool, str]:
        # Not within a step, or a command for the old episode could land in the new one.
        self._reset_due = self._offered is not None and self._has_controller
        if not self._reset_due:
            self.sim.reset(self.sim.seed + 1)
            if self._stand_ins and not self._lockstep:
                self.sim.distrust_commands()
            self._offered = None
            self._anchor_time()
        return True, "the arm is at home, and time starts again"

    def _on_pause(self, request: Any) -> tuple[bool, str]:
        self.paused = request.data
        self._anchor_time()
        return True, "paused" if self.paused else "running"


def main() -> None:
    process.run(SimNode)


if __name__ == "__main__":
    main()
