"""Choosing a home pose for an arm whose description has none."""

import math

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.collision.model import CollisionModel
from superdex_ros.model.groups import Group, GroupKinematics, reach
from superdex_ros.model.ik import nearest_solution, row_weights, singular_values
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import ZERO, TransformRT, moved, vector
from superdex_ros.settings.values import Vector

_WELL_CONDITIONED = 0.05  # the Jacobian's least singular value, over its greatest
_LIMIT_MARGIN = 0.1  # of a joint's range, and at most this many rad or m
_CLEARANCE = 0.03  # m
_ROOM = 0.06  # of the arm's reach, which the tool should be able to move along each axis
_LEAST_RISE = 0.6  # the height of each joint and of the tool, over its distance from the shoulder along the ground
_TILT_COST = 3.0  # rad of bending that it is worth to have the tool point down, and not sideways
_TRIES, _IK_TRIES = 1000, 20


def good_home(robot: RobotModel, arm: Group, collisions: CollisionModel, position: Array) -> Array:
    """This position of every DOF, with the arm bent if it is singular, at a limit or in the table there.

    The new pose is well conditioned, inside the limits and clear of everything. If it can, it has the arm well above
    the base, with the tool pointing down and room to move every way.
    """
    judge, start = _Judge(robot, arm, collisions, position), position[arm.dofs]
    if len(start) < 3 or (judge.is_regular(start, _WELL_CONDITIONED / 2) and not judge.is_in_the_table(start)):
        return position
    random = np.random.default_rng(0)
    # Most joints stay, so that the result is a pose that a person might have chosen.
    bends = random.uniform(-1.6, 1.6, (_TRIES, len(start))) * (random.random((_TRIES, len(start))) < 0.5)
    poses = sorted(judge.within_limits(np.round(start + bends, 1)), key=judge.cost)
    for is_good in (judge.is_roomy, judge.is_usable):
        if (pose := next(filter(is_good, poses), None)) is None:
            continue
        for joint in range(len(start)):  # take back each bend that the pose can do without
            straighter = judge.within_limits(np.where(np.arange(len(start)) == joint, start, pose))
            if judge.cost(straighter) < judge.cost(pose) and is_good(straighter):
                pose = straighter
        return judge.whole(pose)
    return position


class _Judge:
    """Judges poses of one arm's joints, with the robot's other joints at `position`."""

    def __init__(self, robot: RobotModel, arm: Group, collisions: CollisionModel, position: Array) -> None:
        assert arm.tool
        self._robot, self._arm, self._collisions, self._position = robot, arm, collisions, position
        self._kinematics = GroupKinematics(robot.prefab, arm)
        margin = _LIMIT_MARGIN * np.minimum(robot.upper - robot.lower, 1.0)
        self._low, self._high = (robot.lower + margin)[arm.dofs], (robot.upper - margin)[arm.dofs]
        self._pairs = np.arange(len(collisions))
        self._least_distances = np.minimum(collisions.distances(position, self._pairs), _CLEARANCE) - 1e-6
        self._links = Kinematics(robot.prefab, arm.tool)
        self._chain = [link.name for link in robot.prefab.chain(arm.tool_link) if link.joint.num_dofs]
        self._shoulder, length = reach(robot, arm.tool)
        self._moves = _ROOM * length * np.vstack([np.eye(3), -np.eye(3)])

    def within_limits(self, poses: Array) -> Array:
        """The nearest poses inside the margins, in round numbers."""
        return np.clip(poses, np.ceil(100 * self._low) / 100, np.floor(100 * self._high) / 100)

    def whole(self, pose: Array) -> Array:
        """The position of every DOF."""
        position = self._position.copy()
        position[self._arm.dofs] = pose
        return self._robot.with_mimics(position)

    def cost(self, pose: Array) -> tuple[bool, float]:
        """Whether the arm lies low, and then how far its joints are bent and its tool's z is from pointing down."""
        tool, origins = self._tool_and_joint_origins(pose)
        points = [tool.p, *origins]
        is_low = any(point[2] < _LEAST_RISE * math.dist(point[:2], self._shoulder[:2]) - _CLEARANCE for point in points)
        tilt = 1 + tool.rotation_matrix()[2, 2]
        return is_low, float(abs(pose - self._position[self._arm.dofs]).sum() + _TILT_COST * tilt)

    def is_in_the_table(self, pose: Array) -> bool:
        """Whether the tool is on or under the mounting plane, though the arm stands on that plane and does not hang."""
        tool, origins = self._tool_and_joint_origins(pose)
        return tool.p[2] < _CLEARANCE and all(origin[2] >= 0 for origin in origins)

    def is_regular(self, pose: Array, conditioning: float) -> bool:
        """Whether it is inside the limits and away from singularities."""
        self._kinematics.set_position(pose)
        values = singular_values(self._arm, self._kinematics.jacobian() * row_weights(self._arm)[:, None])
        return bool(values[-1] >= conditioning * values[0] and (self._low <= pose).all() and (pose <= self._high).all())

    def is_usable(self, pose: Array) -> bool:
        """Whether it is regular, and no nearer to a collision than it has to be."""
        if not self.is_regular(pose, _WELL_CONDITIONED):
            return False
        return bool((self._collisions.distances(self.whole(pose), self._pairs) >= self._least_distances).all())

    def is_roomy(self, pose: Array) -> bool:
        """Whether it is usable, and the tool can go some way along each axis."""
        if not self.is_usable(pose):
            return False
        tool, limits = self._kinematics.pose_at(pose), (self._low, self._high)
        for move in self._moves:
            goal = moved(tool, vector(move), ZERO)
            solution, shortfall = nearest_solution(self._arm, self._kinematics, pose, goal, limits, _IK_TRIES)
            if shortfall > 0.001 or not self.is_usable(solution):
                return False
        return True

    def _tool_and_joint_origins(self, pose: Array) -> tuple[TransformRT, list[Vector]]:
        """The tool's pose and each joint's origin, in m in the root frame."""
        tool = self._links.root_from_tool_at(self.whole(pose))
        return tool, [(self._robot.root_from_world * self._links.world_from_link(link)).p for link in self._chain]
