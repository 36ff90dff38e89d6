"""The `sim` node: MuJoCo behind the topics and parameters that ros2_control would offer."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Int64MultiArray
from std_srvs.srv import SetBool, Trigger

from superdex_ros.drivers.grippers import FingerCommand
from superdex_ros.errors import InputError, Refused, errors_at_lines, unknown
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import wrench_sensors
from superdex_ros.nodes.common import process
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import (
    ACKNOWLEDGEMENT_TOPIC,
    LATEST,
    RELIABLE,
    diagnostic,
    joint_state,
    stamp,
    wrench_stamped,
)
from superdex_ros.nodes.common.scheduling import SIMULATOR_PRIORITY, schedule
from superdex_ros.nodes.sim.cameras import Cameras
from superdex_ros.nodes.sim.grippers import GripperTopics
from superdex_ros.nodes.sim.mock_controllers import MockControllerNodes
from superdex_ros.runtime.lockstep import to_frame
from superdex_ros.settings.driver_keys import ProcessSettings
from superdex_ros.settings.schema import Settings
from superdex_ros.sim.hardware_interface import deliver_hardware_command
from superdex_ros.sim.pace import LockstepLeader, RealTime, SimulatorPace
from superdex_ros.sim.robot import SimulatedRobot
from superdex_ros.sim.viewer import Viewer

_PARAMETERS = {
    "lockstep": (False, "Wait for the controller after every state"),
    "lockstep_timeout": (30.0, "How long to wait for it, in s of wall time, before the run fails"),
    "speed": (1.0, "In lockstep, the most simulated seconds to a second; 0 is as fast as possible"),
    "scene": ("", "A shipped scene's name or an MJCF file, in place of the config's sim.scene"),
    "viewer": (False, "Show MuJoCo's window"),
    "commands": ("drivers", "'drivers', or 'joint_state' to sit under a real controller manager"),
}
# joint_state_topic_hardware_interface's own defaults
RAW_COMMAND_TOPIC, RAW_STATE_TOPIC = "robot_joint_commands", "robot_joint_states"


class SimNode(ManagedNode):
    """Runs one simulated robot, from configure to cleanup."""

    sim: SimulatedRobot
    pace: SimulatorPace

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        super().__init__("sim", _PARAMETERS, settings, **options)
        self.paused = False

    def configure(self) -> None:
        scene = self.option("scene")
        settings, entities = self.read_settings(sim={"scene": scene} if scene else None), self.entities
        self._lockstep, raw = self.option("lockstep"), self._is_under_a_manager()
        rate = settings.rates.control if self._lockstep else settings.state_rate
        # Free-running, a command answers a state that waited for the controller, and then waits for our next tick.
        transport_s = 0.0 if self._lockstep else 1 / rate + 0.5 / settings.rates.control
        with errors_at_lines(settings.origins):
            robot = RobotModel(settings)
        self.sim = sim = SimulatedRobot(settings, robot, rate, raw=raw, transport_s=transport_s)
        self.failure, self._dropped = "", 0
        self._state = entities.publisher(JointState, RAW_STATE_TOPIC if raw else settings.state.topic, RELIABLE)
        self._clock_publisher = entities.publisher(Clock, "clock", LATEST)
        sensors = [settings.sensors[name] for name in wrench_sensors(settings)]
        self._wrenches = [
            (entities.publisher(WrenchStamped, str(one.topic), RELIABLE), f"{settings.prefix}{one.link}")
            for one in sensors
        ]
        self._grippers = GripperTopics(entities, sim, self._on_gripper_goal, is_under_a_manager=raw)
        self.cameras = Cameras(self, sim)
        self._mock_controllers = None
        if raw:
            entities.subscribe(JointState, RAW_COMMAND_TOPIC, self._on_raw_command, LATEST)
        else:
            self._mock_controllers = MockControllerNodes(
                self, sim.drivers, settings.controller_manager, self._on_command
            )
        self.pace = self._lead_lockstep() if self._lockstep else RealTime(sim, self._publish)
        entities.serve(Trigger, "~/reset", self._on_reset)
        entities.serve(SetBool, "~/pause", self._on_pause)
        entities.every(self.pace.timer_period_s, self._on_timer)
        if self.option("viewer"):
            entities.on_destroy(Viewer(sim.plant).close)
        process.freeze_garbage(self)
        if not self._lockstep and settings.process.priority != 0:  # the config's own figures are the controller's
            schedule(self, ProcessSettings(), SIMULATOR_PRIORITY)

    def activate(self) -> None:
        self.failure = ""
        self.pace.forget_controller()
        self.pace.set_running(not self.paused)

    def deactivate(self) -> None:
        self.pace.set_running(False)

    def robot_time_ns(self) -> int:
        return self.sim.now_ns

    def diagnose(self) -> list[Any]:
        reflex = self.sim.reflex.reason and f"reflex: {self.sim.reflex.reason}"
        problem = self.failure or self.cameras.failure or reflex
        values = {"time (s)": self.sim.now_ns / 1e9, "episode": self.sim.episode, "commands dropped": self._dropped}
        level = DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK
        pace = "in lockstep" if self._lockstep else "free-running"
        activity = [self._mock_controllers.activity()] if self._mock_controllers else []
        physics = diagnostic(level, f"{self.label}: physics", problem or ("paused" if self.paused else pace), values)
        return [physics, *activity]

    def _is_under_a_manager(self) -> bool:
        if self.option("commands") not in ("drivers", "joint_state"):
            raise InputError(unknown("value", self.option("commands"), ("drivers", "joint_state")), "commands")
        if self.option("commands") == "joint_state" and self.option("lockstep"):
            raise InputError("a real controller manager cannot run in lockstep", "commands")
        return bool(self.option("commands") == "joint_state")

    def _lead_lockstep(self) -> LockstepLeader:
        leader = LockstepLeader(self.sim, self._publish, self.option("speed"), self.option("lockstep_timeout"))
        self.entities.subscribe(
            Int64MultiArray, ACKNOWLEDGEMENT_TOPIC, lambda message: leader.on_acknowledgement(message.data), RELIABLE
        )
        return leader

    def _on_timer(self) -> None:
        try:
            if self.phase == "active":
                self.pace.on_timer()
        except Refused as error:
            self.failure = str(error)
            self.get_logger().error(self.failure)
            self.trigger_deactivate()

    def _publish(self) -> None:
        sim, report = self.sim, self.sim.report
        if self._clock_publisher.get_subscription_count():
            self._clock_publisher.publish(Clock(clock=stamp(sim.now_ns)))
        if report:
            for (publisher, frame), values in zip(self._wrenches, report.wrenches.tolist(), strict=True):
                publisher.publish(wrench_stamped(sim.now_ns, frame, values))
            if not self._lockstep:  # in lockstep, the state carries all that the grippers tell
                report = self._grippers.publish(report)
            message = joint_state(report.names, sim.now_ns, report.position, report.velocity, report.effort)
        else:
            message = joint_state((), sim.now_ns, None, None, None)
        if self._lockstep:
            message.header.frame_id = to_frame(sim.offer()[0])
        if report or self._lockstep:
            self._state.publish(message)
        self.cameras.offer()

    def _on_command(self, driver: int, message: Any) -> None:
        try:
            self.sim.deliver(driver, self.sim.drivers[driver].from_ros(message))
        except InputError as error:
            self._drop(error)
        else:
            self.pace.on_command(driver)

    def _on_gripper_goal(self, driver: int, message: Any) -> None:
        try:
            self.sim.deliver_to_gripper(driver, FingerCommand.of(message.data))
        except InputError as error:
            self._drop(error)
        else:
            self.pace.on_command(len(self.sim.drivers) + driver)

    def _on_raw_command(self, message: Any) -> None:
        try:
            deliver_hardware_command(self.sim, message.name, message.position, message.effort)
        except InputError as error:
            self._drop(error)

    def _drop(self, error: InputError) -> None:
        self._dropped += 1
        self.warn("command", f"dropped a command: {error}")

    def _on_reset(self, _: Any) -> str:
        self.pace.reset()
        return "the arm is at home, and time starts again"

    def _on_pause(self, request: Any) -> str:
        self.paused = request.data
        self.pace.set_running(self.phase == "active" and not self.paused)
        return "paused" if self.paused else "running"
