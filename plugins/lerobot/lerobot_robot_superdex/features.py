"""An arm's state as LeRobot's flat features: each joint in rad or m, and each gripper from 0 (closed) to 1 (open)."""

from superdex_ros import Arm

SUFFIX = ".pos"  # lerobot-rollout drops a feature that has another


def joints_of(arm: Arm) -> list[str]:
    """The driven joints that belong to no gripper."""
    return [name for group in arm.groups if group not in arm.grippers for name in arm[group].joint_names]


def position_features(arm: Arm) -> dict[str, type]:
    return {name + SUFFIX: float for name in (*joints_of(arm), *arm.grippers)}


def read_positions(arm: Arm, position: dict[str, float]) -> dict[str, float]:
    """The features' values, for this position of the arm's joints."""
    joints = {name + SUFFIX: position[name] for name in joints_of(arm)}
    return joints | {name + SUFFIX: min(max(arm[name].opening, 0.0), 1.0) for name in arm.grippers}
