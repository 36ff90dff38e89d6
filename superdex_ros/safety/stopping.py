"""What the drivers are doing while the loop gives no commands."""

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.safety.driver_message import EFFORT, VELOCITY, Command
from superdex_ros.safety.stalls import StallMonitor
from superdex_ros.safety.stop_plan import SETTLING_NS, StopPlanner


class Stopping:
    """Follows the stop plan of the last command, so that the loop can take over again without a jump."""

    def __init__(self, planners: list[StopPlanner], stalls: StallMonitor, control_rate: float) -> None:
        self.planners = planners  # one for each driver
        self.last_command: Command | None = None
        self._stalls = stalls
        self._period_ns = round(1e9 / control_rate)

    def rest_time_ns(self) -> int:
        """When the arm will have come to rest after the last command, on the loop's clock."""
        if self.last_command is None:
            return self._stalls.commanded_ns
        braking_ns = max(planner.plan(self.last_command).times_ns[-1] for planner in self.planners)
        return self._stalls.commanded_ns + braking_ns + SETTLING_NS

    def point(self, planner: StopPlanner, now_ns: int) -> Array:
        """The position, velocity and effort that this planner's driver is giving the arm, 3 x joints.

        A trajectory controller plays the plan by itself. On a forward controller we play it, one period
        in each control step, and the command stands still for good if this process stalls.
        """
        assert self.last_command is not None
        stalls = self._stalls
        if planner.driver_plays_it:
            return planner.plan(self.last_command).sample(now_ns - stalls.commanded_ns)
        point = planner.immediate_plan(self.last_command, 0).sample(stalls.idle_steps * self._period_ns).copy()
        if stalls.is_interrupted(now_ns):
            point[VELOCITY] = 0.0
        if stalls.idle_steps:
            point[EFFORT] = 0.0  # a forward controller on effort is sent zeros
        return point

    def present_command(self, now_ns: int, position: Array, velocity: Array) -> Command:
        """What all the drivers are giving the arm. Effort joints have this measured position and velocity."""
        present = np.array([position, velocity, np.zeros(len(position))])
        for planner in self.planners:
            if planner.on_effort:
                present[EFFORT, planner.dofs] = self.point(planner, now_ns)[EFFORT]
            else:  # the step then advances by a period, to where a plan that is being played has got by now
                lead_ns = self._period_ns if planner.driver_plays_it else 0
                # Timers are uneven, so a stall of the state can begin and end within a period of the last command.
                present[:, planner.dofs] = self.point(planner, max(now_ns - lead_ns, self._stalls.commanded_ns))
        return Command(*present)
