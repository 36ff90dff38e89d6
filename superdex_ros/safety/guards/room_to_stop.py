"""A pose that is given directly to a controller knows nothing of the joints' limits."""

from superdex_ros.motion.coordinator import MotionCoordinator
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import MOVING, Effect, Guard, GuardSetup, Measurement

_STOPPING_S = 0.1  # after a stop a joint goes about as far as it would have in this time
_EVERY_NS = 20_000_000


class RoomToStopGuard(Guard):
    """Latches a fault while there is still room to stop, if a held or ramped pose is driving a joint into a limit."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self._closing = setup.robot.by_kind(MOVING) / 5
        self._checked_ns = 0

    def start(self, measurement: Measurement) -> None:
        self._checked_ns = measurement.now_ns

    def check_effect(self, measurement: Measurement, motions: MotionCoordinator, effect: Effect) -> None:
        if measurement.now_ns - self._checked_ns < _EVERY_NS:
            return
        self._checked_ns = measurement.now_ns
        for reference in motions.reference.groups.values():
            if reference.direct_pose:
                self._check_joints(reference.group.joints, measurement)

    def _check_joints(self, joints: tuple[int, ...], measurement: Measurement) -> None:
        robot, (position, velocity) = self.robot, measurement.motion
        ahead = position + velocity * (_STOPPING_S + _EVERY_NS / 1e9)
        passes_upper = (ahead > robot.upper) & (velocity > self._closing)
        passes_lower = (ahead < robot.lower) & (velocity < -self._closing)
        if names := robot.names(joint for joint in joints if passes_upper[joint] or passes_lower[joint]):
            raise Fault("limit", f"the pose goal is driving {names[0]} into its position limit")
