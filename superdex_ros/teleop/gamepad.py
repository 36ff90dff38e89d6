"""Jogging by a gamepad, in the layout that the joy package's game_controller_node gives for every make."""

import math
from collections.abc import Sequence

from superdex_ros.teleop.jog import Jog

HELP = """\
Hold the left shoulder button to move. The left stick moves along x and y, and the right stick along z and about z.
With the right shoulder button held too, the left stick turns about x and y. Press Ctrl-C to quit."""

_RIGHT_SHOULDER = 10
_STICKS = 4  # axes: left and up on the left stick, then on the right one
_DEAD_ZONE = 0.1
_UNPLUGGED_S = 1.0  # of silence


class Gamepad:
    """The arm moves only while the dead-man button is held, and only once the sticks have been seen centred."""

    def __init__(self, jog: Jog, dead_man: int) -> None:
        self._jog, self._dead_man = jog, dead_man
        self._heard_at: float | None = None
        self._was_centred, self._needs_release = False, False

    def take(self, now: float, axes: Sequence[float], buttons: Sequence[int]) -> None:
        """Act on one Joy message, which came at this time in s."""
        if self._heard_at is not None and now - self._heard_at > _UNPLUGGED_S:
            # The node keeps the buttons of a gamepad that is unplugged, and reports them again when it is back.
            self._was_centred, self._needs_release = False, True
        self._heard_at = now
        if len(axes) < _STICKS or len(buttons) <= self._dead_man:
            needed = f"{_STICKS} axes and button {self._dead_man}"
            self._halt(f"the gamepad has {len(axes)} axes and {len(buttons)} buttons, and needs {needed}")
        elif not all(abs(value) <= 1.01 for value in axes[:_STICKS]):
            self._halt("the gamepad's axes must be from -1 to 1")
        else:
            self._steer([_past_dead_zone(value) for value in axes[:_STICKS]], buttons)

    def _steer(self, sticks: list[float], buttons: Sequence[int]) -> None:
        # An axis that rests off centre, such as a trigger in another layout, must not move the arm.
        self._was_centred |= not any(sticks)
        self._needs_release &= bool(buttons[self._dead_man])
        left, forward, turn, up = sticks
        has_shoulder = len(buttons) > _RIGHT_SHOULDER and self._dead_man != _RIGHT_SHOULDER
        if not self._was_centred:
            self._halt("centre the sticks. If they are, is this game_controller_node's layout?")
        elif self._needs_release:
            self._halt("the gamepad was away. Let go of the dead-man button, and press it again")
        elif not buttons[self._dead_man]:
            self._halt("")
        elif has_shoulder and buttons[_RIGHT_SHOULDER]:
            self._jog.move([0.0, 0.0, up, -left, forward, turn])
        else:
            self._jog.move([forward, left, up, 0.0, 0.0, turn])

    def _halt(self, remark: str) -> None:
        self._jog.halt()
        self._jog.remark = remark


def _past_dead_zone(value: float) -> float:
    return math.copysign(max(abs(value) - _DEAD_ZONE, 0.0) / (1 - _DEAD_ZONE), value)
