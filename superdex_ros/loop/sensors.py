"""The loop's sensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from superdex_ros.arrays import Array, frozen
from superdex_ros.components.binding import Binding, Getter
from superdex_ros.components.contract import ComponentError, Created, errors_at_key
from superdex_ros.errors import InputError, unknown
from superdex_ros.loop.tick import StepInputs, Tick
from superdex_ros.model.state import wrench_sensors
from superdex_ros.settings.schema import Settings


class Sensors:
    """Runs the sensors that give a signal. The one that estimates the velocity runs before the others."""

    def __init__(
        self, sensors: list[tuple[Created, Tick]], settings: Settings, inputs: StepInputs, getters: dict[str, Getter]
    ) -> None:
        """Each sensor comes with the tick that it reads. Its signal is added to `getters`, under its name."""
        self._inputs, self._wrench_sensors = inputs, wrench_sensors(settings)
        estimator = settings.state.velocity_from
        sensors = [pair for pair in sensors if pair[0].hooks.compute_signal]
        self.all = [sensor for sensor, _ in sensors]
        if estimator not in (None, *(sensor.name for sensor in self.all)):
            raise InputError(unknown("sensor", estimator, (sensor.name for sensor in self.all)), "state.velocity_from")
        self._calls: list[tuple[str, Binding, Tick]] = []
        for sensor, tick in sorted(sensors, key=lambda pair: pair[0].name != estimator):
            self._calls.append((sensor.name, self._bind(sensor, getters), tick))
            getters[sensor.name] = _item(inputs.signals, sensor.name)
        self._estimator = self._calls.pop(0) if estimator else None

    @property
    def estimates_velocity(self) -> bool:
        return self._estimator is not None

    def estimate_velocity(self) -> Array:
        """Run the estimator, and return a velocity for every DOF."""
        assert self._estimator
        name, compute, tick = self._estimator
        try:
            signal = self._inputs.signals[name] = compute(tick)
            return frozen(signal).reshape(self._inputs.position.shape)
        except (Exception, SystemExit) as error:
            raise ComponentError.raised_by(f"sensor {name!r}", error) from None

    def run(self) -> None:
        """Run all but the estimator."""
        for name, compute, tick in self._calls:
            try:
                self._inputs.signals[name] = compute(tick)
            except (Exception, SystemExit) as error:
                raise ComponentError.raised_by(f"sensor {name!r}", error) from None

    def _bind(self, sensor: Created, getters: Mapping[str, Getter]) -> Binding:
        key, inputs = f"sensors.{sensor.name}", self._inputs
        if sensor.name in getters:
            raise InputError("a sensor needs a name that no other sensor or field of the tick has", key)
        row = self._wrench_sensors.index(sensor.name) if sensor.name in self._wrench_sensors else None
        own: dict[str, Getter] = {
            "wrench": lambda _: np.nan_to_num(inputs.wrenches[row]),
            "dt": lambda _: inputs.sensor_dt,
        }
        with errors_at_key(key):
            binding = Binding(sensor.instance, "compute_signal", {**getters, **own})
        if "wrench" in binding.fields and row is None:
            raise InputError("name the WrenchStamped topic that this sensor reads", f"{key}.topic")
        return binding


def _item(values: Mapping[str, Any], name: str) -> Getter:
    return lambda _: values[name]
