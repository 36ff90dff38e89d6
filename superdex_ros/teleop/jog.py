"""Sending twists for an operator."""

from collections.abc import Sequence

from superdex_ros.client.arm import Arm
from superdex_ros.client.goal_handle import GoalHandle
from superdex_ros.errors import InputError
from superdex_ros.motion.base import TOOL_FRAME

SLOWEST, FASTEST = 0.005, 0.4  # m/s
_TURN_PER_SPEED = 4.0  # rad/s for each m/s
_SPEED_STEP = 1.5


class Jog:
    """The speed and the axes that the operator has chosen, and what became of the last twist."""

    def __init__(self, arm: Arm, speed: float, frame: str) -> None:
        """`speed` is in m/s. `frame` is `root` or `tool`."""
        if not SLOWEST <= speed <= FASTEST:
            raise InputError(f"--speed {speed:g} must be from {SLOWEST:g} to {FASTEST:g} m/s")
        self.speed, self.frame, self.remark = speed, frame, ""
        self._arm = arm
        self._goal: GoalHandle | None = None
        self._is_moving = False

    def move(self, shares: Sequence[float]) -> None:
        """Send a twist: along x, y and z, and then about them, as shares of the speed from -1 to 1."""
        linear = [self.speed * share for share in shares[:3]]
        angular = [self.speed * _TURN_PER_SPEED * share for share in shares[3:]]
        self._is_moving, frame = any(shares), TOOL_FRAME if self.frame == TOOL_FRAME else ""
        try:
            self._goal, self.remark = self._arm.send_twist(linear, angular, frame), ""
        except InputError as error:  # it may be stopped, or follow another sender. The operator can wait for that
            self.remark = str(error)

    def halt(self) -> None:
        """End the twist now, and not when it lapses."""
        if self._is_moving and self._goal and self._goal.status == "active":
            self.move([0.0] * 6)

    def change_speed(self, *, faster: bool) -> None:
        self.speed = min(max(self.speed * (_SPEED_STEP if faster else 1 / _SPEED_STEP), SLOWEST), FASTEST)

    def switch_frame(self) -> None:
        self.frame = "root" if self.frame == TOOL_FRAME else TOOL_FRAME

    @property
    def trouble(self) -> str:
        """Why the arm has not done as the operator asked, or nothing."""
        is_held_up = self._goal and self._goal.status in ("blocked", "refused")
        return self.remark or (self._goal.reason if self._goal and is_held_up else "")

    def __str__(self) -> str:
        position = ", ".join(f"{value:.3f}" for value in self._arm.tool_pose.p)
        return f"[{position}] m, {self.speed * 1e3:.0f} mm/s in the {self.frame}'s axes"
