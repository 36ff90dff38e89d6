"""A smooth curve through timed points, with the polynomials that ros2_control's trajectory controller uses."""

import numpy as np

from superdex_ros.arrays import Array, clamp

_POWERS = np.arange(6)
# From the position, velocity and acceleration at both ends of a segment of length 1, to its coefficients.
_QUINTIC = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0.5, 0, 0, 0],
        [-10, -6, -1.5, 10, -4, 0.5],
        [15, 8, 1.5, -15, 7, -1],
        [-6, -3, -0.5, 6, -3, 0.5],
    ]
)
_CUBIC = np.array(
    [[1, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [-3, -2, 0, 3, -1, 0], [2, 1, 0, -2, 1, 0], [0] * 6, [0] * 6], dtype=float
)


class Spline:
    """It is quintic if accelerations are given, and cubic otherwise. Before and after its points it stands still."""

    def __init__(self, times: Array, positions: Array, velocities: Array, accelerations: Array | None) -> None:
        """`times` are in s, and at least two. The other arrays have a row for each time."""
        self.times, self.end = times, np.array(positions[-1])
        self._lengths = np.diff(times)
        given = [positions, velocities, np.zeros(positions.shape) if accelerations is None else accelerations]
        points, scales = np.stack(given, axis=1), self._lengths[:, None, None] ** np.arange(3)[:, None]
        ends = np.concatenate([points[:-1] * scales, points[1:] * scales], axis=1)
        self._coefficients = (_CUBIC if accelerations is None else _QUINTIC) @ ends

    def at(self, time: float) -> Array:
        """The position at one time. It is quicker than `at_each`."""
        if time >= self.times[-1]:
            return self.end
        segment = max(int(self.times.searchsorted(time)) - 1, 0)
        share = max(time - self.times[segment], 0.0) / self._lengths[segment]
        position: Array = (share**_POWERS).dot(self._coefficients[segment])
        return position

    def at_each(self, times: Array) -> Array:
        """The positions at these times, with a row for each."""
        segments = (self.times.searchsorted(times) - 1).clip(0, len(self._lengths) - 1)
        shares = ((times - self.times[segments]) / self._lengths[segments]).clip(0.0, 1.0)
        positions: Array = np.einsum("tp,tpj->tj", shares[:, None] ** _POWERS, self._coefficients[segments])
        return positions


def natural_velocities(times: Array, positions: Array) -> Array:
    """Velocities for points that have none: zero at both ends, and such that no joint swings past a point.

    Each is the slope of the parabola through three points, within Fritsch and Carlson's bound for a monotone cubic.
    """
    lengths = np.diff(times)[:, None]
    slopes = np.diff(positions, axis=0) / lengths
    before, after = slopes[:-1], slopes[1:]
    parabola = (before * lengths[1:] + after * lengths[:-1]) / (lengths[:-1] + lengths[1:])
    bound = 3 * np.minimum(abs(before), abs(after)) * (before * after > 0)
    velocities = np.zeros(positions.shape)
    velocities[1:-1] = clamp(parabola, -bound, bound)
    return velocities
