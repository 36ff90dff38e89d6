"""Bumpless changes of gains and of mode."""

import math

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.robot import RobotModel

_LEAST_FADE_S = 1.0
_EFFORT_LIMITS_PER_S = 0.5


class EffortFade:
    """Cancels the jump in effort that new gains or controllers make, and then lets that correction fade out.

    A stiffer law meets the error that a softer one has left. Without the fade, the arm would lunge.
    """

    def __init__(self, robot: RobotModel) -> None:
        rate = robot.control_rate
        self._least_steps = _LEAST_FADE_S * rate
        self._max_change = _EFFORT_LIMITS_PER_S * robot.effort_limit / rate
        self._change: Array = np.zeros(robot.size)
        self._previous: Array | None = None
        self._gains_changed = False
        self._steps_left = 0

    def reset(self) -> None:
        self._previous, self._gains_changed, self._steps_left = None, False, 0

    def note_gain_change(self) -> None:
        self._gains_changed = True

    def apply(self, effort: Array) -> Array:
        """The controllers' efforts, less what is left of the jump. Call it once in each control step."""
        if self._gains_changed and self._previous is not None:
            jump = effort - self._previous
            self._steps_left = math.ceil(max(self._least_steps, float(np.max(abs(jump) / self._max_change))))
            self._change = jump / self._steps_left
        if self._steps_left:
            effort = effort - self._steps_left * self._change
            self._steps_left -= 1
        self._previous, self._gains_changed = effort, False
        return effort
