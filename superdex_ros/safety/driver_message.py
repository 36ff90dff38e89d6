"""A command, the message that carries it to a driver, and how a trajectory controller interpolates it."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from superdex_ros.arrays import Array

POSITION, VELOCITY, EFFORT = range(3)  # the rows of a point


class Command(NamedTuple):
    """What one control step asks of the robot, with a value for every DOF.

    An effort joint has its measured position and velocity. A position joint has no effort.
    """

    position: Array
    velocity: Array
    effort: Array


class DriverMessage(NamedTuple):
    """Timed points for one driver's joints, in that driver's order. A forward controller takes a single point."""

    times_ns: tuple[int, ...]  # from the message's arrival, increasing
    points: Array  # points x 3 x joints: positions, velocities and efforts. What a driver does not take is zero
    has_velocities: bool = True

    @classmethod
    def single(cls, row: int, values: Array) -> "DriverMessage":
        """One point, due at once, that has only positions or only efforts."""
        points = np.zeros((1, 3, len(values)))
        points[0, row] = values
        return cls((0,), points)

    def sample(self, time_ns: int) -> Array:
        """The point at this time, which must not be before the first one's. After the last point, that point holds.

        As in joint_trajectory_controller, efforts are linear in time, and positions are cubic where
        there are velocities and linear where there are none.
        """
        after = bisect_right(self.times_ns, time_ns)
        if after == len(self.times_ns):
            last: Array = self.points[-1]
            return last
        span = (self.times_ns[after] - self.times_ns[after - 1]) / 1e9
        share = (time_ns - self.times_ns[after - 1]) / 1e9 / span
        rest = 1 - share
        # Each row weighs the earlier point's position, velocity and effort, and then the later point's.
        if self.has_velocities:
            rise, slope = share * share * (1 + 2 * rest), 6 * share * rest / span
            position = (1 - rise, span * share * rest * rest, 0.0, rise, -span * share * share * rest, 0.0)
            velocity = (-slope, rest * (1 - 3 * share), 0.0, slope, share * (1 - 3 * rest), 0.0)
        else:
            position = (rest, 0.0, 0.0, share, 0.0, 0.0)
            velocity = (-1 / span, 0.0, 0.0, 1 / span, 0.0, 0.0)
        weights = np.array((position, velocity, (0.0, 0.0, rest, 0.0, 0.0, share)))
        point: Array = weights.dot(self.points[after - 1 : after + 1].reshape(6, -1))
        return point
