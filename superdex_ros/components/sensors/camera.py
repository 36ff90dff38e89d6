"""SENSOR_CAMERA: params and a pose for a renderer. It has no signal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from superdex_ros.components.base import BuiltinSensor
from superdex_ros.components.contract import Created
from superdex_ros.components.params import Params
from superdex_ros.model.transform import ZERO
from superdex_ros.settings.parse import Range
from superdex_ros.settings.schema import Settings
from superdex_ros.settings.values import NotNegative, Vector

PixelCount = Annotated[int, Range(0, 8192)]


@dataclass
class CameraSensorParams(Params):
    """Zero leaves the choice to the renderer."""

    name: str = ""
    image_width: PixelCount = 0
    image_height: PixelCount = 0
    fov_vertical_deg: Annotated[float, Range(0, 179)] = 0.0
    near_clip: NotNegative = 0.0  # m
    far_clip: NotNegative = 0.0  # m
    look_at: Vector = ZERO  # m in the world frame, for a camera on no link
    offset_local: Vector = ZERO  # m in the sensor's frame; get_world_transform leaves it out
    forward_axis: Vector = ZERO
    up_axis_local: Vector = ZERO
    look_distance: NotNegative = 0.0  # m


class CameraSensor(BuiltinSensor[CameraSensorParams]):
    Params = CameraSensorParams


# Where a camera's params say zero. The axes make the sensor's frame a ROS optical frame.
_DEFAULTS = CameraSensorParams(
    image_width=640,
    image_height=480,
    fov_vertical_deg=45.0,
    near_clip=0.01,
    far_clip=20.0,
    forward_axis=(0.0, 0.0, 1.0),
    up_axis_local=(0.0, -1.0, 0.0),
)


def with_defaults(params: CameraSensorParams) -> CameraSensorParams:
    return CameraSensorParams(
        **{
            name: value if np.any(value) else getattr(_DEFAULTS, name)
            for name, value in vars(params).items()
            if name != "name"
        }
    )


@dataclass(frozen=True)
class Camera:
    """Where a camera's pictures come, and their size in pixels."""

    topic: str
    width: int
    height: int

    @classmethod
    def of(cls, name: str, sensor: CameraSensor, settings: Settings) -> "Camera":
        entry, params = settings.sensors.get(name), with_defaults(sensor.params)
        topic = entry.topic if entry and entry.topic else f"{name}/image_raw"
        return cls(topic, params.image_width, params.image_height)


def cameras_among(sensors: Sequence[Created]) -> dict[str, CameraSensor]:
    """The cameras by name. One that a bot file leaves without a name is named by its place."""
    return {
        sensor.name or f"camera_{index}": sensor.instance
        for index, sensor in enumerate(sensors)
        if isinstance(sensor.instance, CameraSensor)
    }
