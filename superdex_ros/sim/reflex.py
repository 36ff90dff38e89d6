"""The stop that an arm's firmware makes by itself when a joint leaves its speed envelope."""

from superdex_ros.arrays import clamp
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.state import NEVER
from superdex_ros.safety.stop_plan import SETTLING_NS, horizon_ns
from superdex_ros.sim.plant import Plant

_MARGIN = 0.1  # rad/s past the envelope. Franka does not publish its own


class Reflex:
    """During a reflex the joints are braked, and commands have no effect.

    A real arm needs its vendor's recovery afterwards. This one recovers when commands begin again after
    a silence, which is when the controller's fault has been reset.
    """

    def __init__(self, plant: Plant, robot: RobotModel, *, enabled: bool) -> None:
        self.enabled = enabled
        self.reason = ""  # empty while there is no reflex
        self._plant, self._robot = plant, robot
        self._friction = plant.friction
        self._silence_ns = max(SETTLING_NS // 2, horizon_ns(robot.control_rate))
        self._commanded_ns = NEVER

    def check(self) -> None:
        """Begin a reflex if a joint is too fast for where it is."""
        plant, robot = self._plant, self._robot
        if self.reason or not self.enabled or robot.speed_envelope is None:
            return
        velocity = plant.velocity
        excess = abs(velocity - clamp(velocity, *robot.speed_envelope.velocity_range(plant.position)))
        if excess.max() > _MARGIN:
            self.reason = f"{robot.joint_names[int(excess.argmax())]} left its speed envelope"
            self._friction = plant.friction
            plant.friction = self._friction + robot.motor_effort.clip(None, 1e6)

    def ends_with_command(self, now_ns: int) -> bool:
        """Note that a command has come, and return whether it has ended a reflex."""
        recovers = bool(self.reason) and now_ns - self._commanded_ns > self._silence_ns
        if recovers:
            self.clear()
        self._commanded_ns = now_ns
        return recovers

    def clear(self) -> None:
        if self.reason:
            self._plant.friction = self._friction
        self.reason, self._commanded_ns = "", NEVER
