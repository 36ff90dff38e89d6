"""What an FR3's firmware enforces, and its description does not say.

The arm is known by its joints' names, so these limits hold for every config and every description of it.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from superdex_ros.arrays import Array
from superdex_ros.model.envelope import SpeedCurve, SpeedEnvelope
from superdex_ros.model.prefab import Joint

EFFORT_RATE = 1000.0  # N m/s, on every joint
# Franka does not publish its self-collision model. These are the figures of the simulator franka-sim.
_REFLEX_DISTANCE = 0.05  # m between two links
_REFLEX_JOINTS = 3  # between them, at least

_JOINT_NAME = re.compile(r"fr3(?:v2(?:_1)?)?_joint([1-7])$")
# From libfranka's rate_limiting.h.
_BEFORE_SYSTEM_5_9 = (
    SpeedCurve(-2.7501, 2.7501, 6.0, 0.30, 2.62),
    SpeedCurve(-1.7918, 1.7918, 2.585, 0.20, 2.62),
    SpeedCurve(-2.9065, 2.9065, 3.5, 0.20, 2.62),
    SpeedCurve(-3.0481, -0.1458, 4.0, 0.30, 2.62),
    SpeedCurve(-2.8101, 2.8101, 17.0, 0.35, 5.26),
    SpeedCurve(0.54092, 4.5205, 5.5, 0.35, 4.18),
    SpeedCurve(-3.0196, 3.0196, 17.0, 0.35, 5.26),
)
# Second-hand: public files that cite Franka's specification agree on these.
_FROM_SYSTEM_5_9 = (
    SpeedCurve(-2.9007, 2.9007, 6.0, 0.6599, 2.62),
    SpeedCurve(-1.8361, 1.8361, 2.585, 0.2517, 2.62),
    SpeedCurve(-2.9007, 2.9007, 3.5, 0.2000, 2.62),
    SpeedCurve(-3.0770, -0.1169, 4.0, 0.3533, 2.62),
    SpeedCurve(-2.8763, 2.8763, 17.0, 0.5757, 5.26),
    SpeedCurve(0.4398, 4.6216, 5.5, 0.4878, 4.18),
    SpeedCurve(-3.0508, 3.0508, 17.0, 0.4628, 5.26),
)


def is_fr3_joint(joint: Joint) -> bool:
    return bool(_JOINT_NAME.search(joint.name))


def reflex_distances(joints: Sequence[Joint], between: NDArray[np.bool_]) -> Array:
    """How near two parts of the robot may come before a self-collision reflex, in m.

    `between` has a row for each pair of parts, which marks the DOFs on the way from one to the other.
    """
    count = between[:, [is_fr3_joint(joint) for joint in joints]].sum(axis=1)
    return np.where(count >= _REFLEX_JOINTS, _REFLEX_DISTANCE, 0.0)


def speed_envelope(joints: Sequence[Joint]) -> SpeedEnvelope | None:
    """The envelope of the FR3 joints among these DOFs, or None if there are none.

    The robot's system version is not known, so both versions' curves apply. Only a description whose
    range is wider than the older one shows that the system is 5.9 or later.
    """
    curves = {}
    for dof, joint in enumerate(joints):
        if match := _JOINT_NAME.search(joint.name):
            older, newer = _BEFORE_SYSTEM_5_9[int(match[1]) - 1], _FROM_SYSTEM_5_9[int(match[1]) - 1]
            has_newer_range = joint.upper is not None and joint.upper > older.upper
            curves[dof] = [newer] if has_newer_range else [older, newer]
    return SpeedEnvelope(len(joints), curves) if curves else None
