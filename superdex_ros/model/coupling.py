"""How joints that have no motor of their own follow the others: as mimics, or through a closed loop of links."""

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.prefab import BotPrefab, Cycle
from superdex_ros.model.transform import TransformRT, subtract

_RANK_TOLERANCE = 1e-6


def coupling_matrix(prefab: BotPrefab, kinematics: Kinematics, position: Array, leaders: Indices) -> Array | None:
    """The n x n matrix whose columns are the motion of every DOF for a unit motion of one. None if none follows.

    A follower's own column is zero. A closed loop is taken at `position`, and `leaders` are the DOFs that move it.
    """
    joints = prefab.dof_joints
    if not (prefab.cycles or any(joint.mimic for joint in joints)):
        return None
    names, coupling = [joint.name for joint in joints], np.eye(len(joints))
    for dof, joint in enumerate(joints):
        if joint.mimic:
            coupling[dof] = joint.mimic.multiplier * np.eye(len(joints))[names.index(joint.mimic.joint)]
    if not prefab.cycles:
        return coupling

    kinematics.set_state(position)
    gaps = np.vstack([_gap_jacobian(prefab, kinematics, cycle) for cycle in prefab.cycles]) @ coupling
    followers = np.setdiff1d(np.flatnonzero(abs(gaps).max(axis=0) > _RANK_TOLERANCE), leaders)
    closing = np.eye(len(joints))
    closing[followers] = -np.linalg.pinv(gaps[:, followers], _RANK_TOLERANCE) @ gaps
    closing[:, followers] = 0.0
    return coupling @ closing


def _gap_jacobian(prefab: BotPrefab, kinematics: Kinematics, cycle: Cycle) -> Array:
    """How fast each DOF would pull the two halves of the loop's ball joint apart, 3 x n."""
    anchor = (kinematics.world_from_link(cycle.child) * TransformRT(translation=cycle.anchor)).p

    def at_anchor(link: str) -> Array:
        centre = (kinematics.world_from_link(link) * TransformRT(translation=prefab.link(link).center_of_mass)).p
        jacobian = kinematics.link_jacobian(link)
        return np.asarray(jacobian[:3] + np.cross(jacobian[3:].T, subtract(anchor, centre)).T)

    return at_anchor(cycle.child) - at_anchor(cycle.parent)
