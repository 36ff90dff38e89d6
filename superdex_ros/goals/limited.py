"""Moving toward an aim as fast as velocity and acceleration limits allow, one period at a time."""

import math

import numpy as np

from superdex_ros.arrays import Array, clamp, within
from superdex_ros.model.envelope import SpeedEnvelope
from superdex_ros.model.transform import ZERO
from superdex_ros.settings.schema import Vector

_FAR = 1e9  # stands in for an unlimited joint's limit
# Of the arm's speed envelope. The rest is for the arm, which runs ahead of a reference that is braking.
_ENVELOPE_SHARE = 0.6


class LimitedJoints:
    """A joint position that obeys velocity and acceleration limits, and can always stop before a position limit."""

    def __init__(
        self,
        lower: Array,
        upper: Array,
        velocity: Array,
        acceleration: Array,
        dt: float,
        envelope: SpeedEnvelope | None,
    ) -> None:
        self._lower, self._upper = np.maximum(lower, -_FAR), np.minimum(upper, _FAR)
        # Velocities are kept as the distance covered in one period.
        self._max_step, self._max_change, self._dt = velocity * dt, acceleration * dt * dt, dt
        self._envelope = envelope
        if envelope:
            self._full_speed_range = envelope.position_range(velocity / _ENVELOPE_SHARE)
        self.jump(np.zeros(len(lower)))

    def jump(self, position: Array, velocity: Array | None = None) -> None:
        """Be there at once: at rest, or as near to this velocity as its limit allows."""
        self.position = position
        self.step: Array = np.zeros(len(position))
        if velocity is not None:
            self.step = clamp(velocity * self._dt, -self._max_step, self._max_step)

    @property
    def velocity(self) -> Array:
        return self.step / self._dt

    def within_limits(self, aim: Array) -> Array:
        """A joint that starts just past a limit may stay there, and go no further."""
        return clamp(aim, np.minimum(self._lower, self.position), np.maximum(self._upper, self.position))

    def fastest_step(self, aim: Array) -> Array:
        """Toward an aim that is at rest and within the limits. Neither it nor any share of it overshoots."""
        error = aim - self.position
        return np.copysign(np.minimum(self._braking_step(abs(error)), self._max_step), error)

    def follow(self, aim: Array, aim_step: Array) -> None:
        """After an aim that moved by `aim_step` in this period, without lagging behind it."""
        error = aim - aim_step - self.position
        wanted = aim_step + np.copysign(self._braking_step(np.minimum(abs(error), _FAR)), error)
        up = np.minimum(self._braking_step(np.maximum(self._upper - self.position, 0.0)), self._max_step)
        down = np.minimum(self._braking_step(np.maximum(self.position - self._lower, 0.0)), self._max_step)
        self.take(self.nearest_step(clamp(wanted, -down, up)))

    def _braking_step(self, distance: Array) -> Array:
        """The longest step after which full braking ends exactly at `distance`.

        In units of the largest change, a step of m + f (m whole, 0 <= f < 1) and the braking steps
        after it cover m (m + 1) / 2 + (m + 1) f.
        """
        count = np.floor(np.sqrt(2.0 * distance / self._max_change + 0.25) + 0.5)  # m + 1
        step: Array = distance / count + (count - 1.0) * (0.5 * self._max_change)
        return step

    def nearest_step(self, wanted: Array) -> Array:
        """The step that is as near to this one as the speed envelope and the acceleration limit allow."""
        if self._envelope and not within(self._full_speed_range[0], self.position, self._full_speed_range[1]):
            low, high = self._envelope.velocity_range(self.position)
            wanted = clamp(wanted, low * (_ENVELOPE_SHARE * self._dt), high * (_ENVELOPE_SHARE * self._dt))
        return clamp(wanted, self.step - self._max_change, self.step + self._max_change)

    def slowed_step(self) -> Array:
        """The last step in the same direction, shortened as far as the acceleration limit allows."""
        periods_to_stop = max((abs(self.step) / self._max_change).tolist())
        return self.step * (1 - 1 / max(periods_to_stop, 1.0))

    def take(self, step: Array) -> None:
        """Move by a step that is within the limits."""
        self.step = step
        self.position = self.position + step
        self.position.setflags(write=False)


class LimitedVector:
    """The same law along a straight line in space, for a translation or a rotation vector."""

    def __init__(self, velocity: float, acceleration: float, dt: float) -> None:
        self._max_step, self._max_change = velocity * dt, acceleration * dt * dt
        self.step = ZERO

    def approach(self, error: Vector) -> Vector:
        """The step to take now, given what is left of the way."""
        distance, (x, y, z), limit = math.hypot(*error), self.step, self._max_change
        count = math.floor(math.sqrt(2 * distance / limit + 0.25) + 0.5)
        share = min(distance / count + (count - 1) * limit / 2, self._max_step) / distance if distance else 0.0
        dx, dy, dz = error[0] * share - x, error[1] * share - y, error[2] * share - z
        change = math.hypot(dx, dy, dz)
        share = limit / change if change > limit else 1.0
        self.step = (x + dx * share, y + dy * share, z + dz * share)
        return self.step
