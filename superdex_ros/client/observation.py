"""An arm at one instant."""

from dataclasses import dataclass

from superdex_ros.arrays import Array, Pixels
from superdex_ros.model.transform import TransformRT


@dataclass(frozen=True)
class Observation:
    """Values are by joint name, in rad and N m, or m and N for a prismatic joint."""

    time: float  # s, on the robot's clock
    position: dict[str, float]
    velocity: dict[str, float]
    effort: dict[str, float]  # as the driver reports it. NaN if it reports none
    tool_poses: dict[str, TransformRT]  # in the root frame, by arm
    wrenches: dict[str, Array]  # on the tool in the root frame's axes, for each arm that measures it
    holding: bool
    mode: str
    fault: str | None
    images: dict[str, Pixels]  # by camera, for those that were asked for
    image_times: dict[str, float]  # when each was taken, on the same clock as `time`

    @property
    def tool_pose(self) -> TransformRT | None:
        """The tool's pose in the root frame, if there is exactly one arm."""
        return next(iter(self.tool_poses.values())) if len(self.tool_poses) == 1 else None

    @property
    def wrench(self) -> Array | None:
        """The force in N and the torque in N m on the tool, if there is exactly one arm and it measures them."""
        return next(iter(self.wrenches.values()), None) if len(self.tool_poses) == 1 else None
