"""SENSOR_CAMERA: params and a pose for a renderer. It has no signal."""

from dataclasses import dataclass
from typing import Annotated

from superdex_ros.components.base import BuiltinSensor
from superdex_ros.components.params import Params
from superdex_ros.model.transform import ZERO
from superdex_ros.settings.parse import Range
from superdex_ros.settings.values import NotNegative, Vector

Pixels = Annotated[int, Range(0, 8192)]


@dataclass
class CameraSensorParams(Params):
    """Zero leaves the choice to the renderer."""

    name: str = ""
    image_width: Pixels = 0
    image_height: Pixels = 0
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
