"""No position, velocity or wrench may be NaN or infinite."""

import numpy as np

from superdex_ros.arrays import finite
from superdex_ros.safety.fault import Fault
from superdex_ros.safety.guards.base import Guard, GuardSetup, Measurement


class FiniteStateGuard(Guard):
    """Latches a fault that names the first value which is not a number."""

    def __init__(self, setup: GuardSetup) -> None:
        super().__init__(setup)
        self._wrench_sensors, self._optional_rows = setup.sources.wrench_sensors, setup.sources.optional_rows

    def check_start(self, measurement: Measurement) -> None:
        self.check_state(measurement)

    def check_state(self, measurement: Measurement) -> None:
        motion, wrenches = measurement.motion, measurement.state.wrenches
        if len(wrenches) and not finite(wrenches):
            for row, (sensor, wrench) in enumerate(zip(self._wrench_sensors, wrenches, strict=True)):
                is_unheard = row in self._optional_rows and np.isnan(wrench).all()
                if not (is_unheard or finite(wrench)):
                    raise Fault("state", f"the wrench of {sensor} is not finite")
        if finite(motion):
            return
        row, joint = np.argwhere(~np.isfinite(motion))[0].tolist()
        problem = f"of {self.robot.joint_names[joint]} is {motion[row, joint]}"
        if row == 0:
            raise Fault("state", f"the position {problem}")
        remedy = "If the driver reports none, estimate it with state.velocity_from"
        raise Fault("state", f"the velocity {problem}. {remedy}")
