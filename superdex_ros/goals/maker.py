"""Checking what arrives, and turning it into the next goal."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from superdex_ros.arrays import Array, Indices
from superdex_ros.errors import InputError, unknown
from superdex_ros.goals.goal import Action, Goal, Input, JointGoal, PoseGoal
from superdex_ros.goals.parts import ActionLayout, Measured
from superdex_ros.goals.reference import Reference
from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.robot import Robot
from superdex_ros.model.spec import parent_from_link
from superdex_ros.model.transform import NO_ROTATION, TransformRT, from_pose, normalized, subtract
from superdex_ros.settings.schema import Box, Vector

MAX_MAGNITUDE = 1e6
_MAX_UNSTATED_TURN = 0.5  # rad


class BadTarget(InputError):
    """An input that was understood, and asks for a place where the arm may not go."""


class GoalMaker:
    def __init__(self, robot: Robot, tool: Tool | None, arm: Indices, following: Indices) -> None:
        """`arm` is the driven joints that move the tool, and `following` those that go where a goal says."""
        self.layout = ActionLayout(robot)
        self._robot, self._arm, self._following = robot, arm, set(following.tolist())
        self._kinematics = Kinematics(robot.prefab, tool) if tool else None
        self._reach = _reach(robot, tool) if tool else ((0.0, 0.0, 0.0), math.inf)
        self._frames = robot.fixed_frames()
        self._endless = [
            joint for joint in robot.continuous if np.isinf([robot.lower[joint], robot.upper[joint]]).all()
        ]
        self._joint_index = {name: robot.joint_names.index(name) for name in robot.driven_names}
        self._joint_index |= {robot.settings.prefix + name: index for name, index in self._joint_index.items()}

    def at_rest(self, position: Array) -> Goal:
        return Goal(position.copy(), np.zeros(len(position)), np.zeros(len(position)), self._pose_at(position)).seal()

    def check(self, sent: Input) -> None:
        """Refuse what is wrong whatever state the robot is in."""
        if isinstance(sent, JointGoal):
            self._check_followed(self._joints(sent))
        elif isinstance(sent, PoseGoal):
            pose, (shoulder, reach) = self._pose(sent), self._reach
            self._check_followed(self._arm)
            self._check_workspace(pose)
            if (distance := math.dist(pose.p, shoulder)) > reach:
                raise BadTarget(f"the goal is {distance:.3g} m from the first joint; the arm reaches {reach:.3g} m")
        elif not self.layout.width:
            raise InputError("this config takes no actions. Describe them under 'actions', or send a goal")
        elif len(sent.values) != self.layout.width:
            raise InputError(f"the action has {len(sent.values)} values, where {self.layout.width} are needed")
        else:
            _check_numbers(sent.values, "the action")

    def next_goal(self, sent: Input, previous: Goal, measured: Measured, now: Reference) -> Goal:
        goal, reference = previous.draft(), now.position
        # Only a policy's actions may be steps. A goal may be far away, so its reference is always limited.
        goal.interpolation = self._robot.settings.actions.interpolation if isinstance(sent, Action) else "limited"
        if previous.interpolation == "limited" != goal.interpolation:
            # What is left of the way to the earlier goal must not become a step too.
            goal.position[:] = reference
            goal.pose = now.pose if goal.pose_leads and now.pose else self._pose_at(reference)
        for joints in (previous.velocity_joints, previous.live_joints):
            if joints is not None:
                goal.position[joints] = reference[joints]
        if isinstance(sent, Action):
            moved = np.concatenate([part.joints for part in self.layout.parts.values()])
        else:
            moved = self._joints(sent) if isinstance(sent, JointGoal) else self._arm[:0]
        if goal.pose_leads and np.isin(moved, self._arm).any():
            # The joint goal from before the pose goals no longer says where the arm is.
            goal.position[self._arm], goal.pose_leads = measured.position[self._arm], False
        if isinstance(sent, Action):
            self.layout.apply(np.array(sent.values), goal, measured)
        elif isinstance(sent, JointGoal):
            goal.position[moved] = sent.positions
        else:
            goal.pose, goal.pose_leads = self._pose(sent), True
            _check_orientation_was_meant(sent, goal.pose.distance_to(measured.root_from_tool)[1])
        for joint in np.intersect1d(self._endless, moved) if self._endless else ():
            # Drivers report these wrapped, so a goal is taken to mean the nearest turn.
            goal.position[joint] += 2 * np.pi * np.round((reference[joint] - goal.position[joint]) / (2 * np.pi))
        if not goal.pose_leads:
            goal.pose = self._pose_at(goal.position)
        if goal.pose is not None:
            self._check_workspace(goal.pose)
        return goal.seal()

    def _joints(self, sent: JointGoal) -> Indices:
        if not sent.names or len(sent.names) != len(sent.positions):
            raise InputError(
                f"the goal has {len(sent.names)} names and {len(sent.positions)} positions. Give a position "
                "for each name"
            )
        _check_numbers(sent.positions, "the goal")
        robot, joints = self._robot, []
        for name, position in zip(sent.names, sent.positions, strict=True):
            if (joint := self._joint_index.get(name)) is None:
                if name in robot.joint_names:
                    raise InputError(f"joint {name!r} is not driven. Choose from: {', '.join(robot.driven_names)}")
                raise InputError(unknown("joint", name, robot.driven_names))
            if joint in joints:
                raise InputError(f"the goal names {name!r} twice")
            if not robot.lower[joint] <= position <= robot.upper[joint]:
                raise BadTarget(f"the goal {robot.describe_range(joint, position)}")
            joints.append(joint)
        return np.array(joints)

    def _pose(self, sent: PoseGoal) -> TransformRT:
        if self._kinematics is None:
            raise InputError("a pose goal needs a tool frame. Set tool.link in the config")
        _check_numbers((*sent.translation, *sent.rotation), "the pose")
        if abs(math.hypot(*sent.rotation) - 1) > 0.01:
            raise BadTarget(f"the orientation {list(sent.rotation)} is not a unit quaternion [x, y, z, w]")
        pose = TransformRT(normalized(sent.rotation), sent.translation)
        frame = sent.frame.removeprefix(self._robot.settings.prefix) if sent.frame not in self._frames else sent.frame
        if frame and frame not in self._frames:
            raise InputError(f"a pose goal's frame must be fixed to the base: {', '.join(self._frames)}; not {frame!r}")
        return self._frames[frame] * pose if frame else pose

    def _pose_at(self, position: Array) -> TransformRT | None:
        return self._kinematics.root_from_tool_at(position) if self._kinematics else None

    def _check_followed(self, joints: Indices) -> None:
        if deaf := self._robot.names(joint for joint in joints.tolist() if joint not in self._following):
            raise InputError(f"no controller of {deaf[0]} reads the reference, so this goal would do nothing")

    def _check_workspace(self, pose: TransformRT) -> None:
        if (box := self._robot.settings.limits.workspace) and distance_outside(box, pose.p):
            raise BadTarget(f"the goal puts the tool at {describe_outside(box, pose.p)}")


def _reach(robot: Robot, tool: Tool) -> tuple[Vector, float]:
    """The first joint's place in the root frame, and a distance from it that the tool cannot exceed."""
    pose, anchors, travel = TransformRT(), [], 0.0
    for link in robot.prefab.chain(tool.link):
        if link.joint.num_dofs:
            anchors.append((pose * from_pose(link.joint.parent_link_from_joint)).p)
        if link.joint.type == "Prismatic":
            dof = robot.joint_names.index(link.joint.name)
            travel += max(abs(robot.lower[dof]), abs(robot.upper[dof]))
        pose = pose * parent_from_link(link)
    anchors.append((pose * tool.link_from_tool).p)
    return anchors[0], travel + sum(math.dist(*pair) for pair in pairwise(anchors)) + 1e-6


def distance_outside(box: Box, point: Vector) -> float:
    return max(0.0, *subtract(box.min, point), *subtract(point, box.max))


def describe_outside(box: Box, point: Vector) -> str:
    return f"{[round(value, 3) for value in point]} m, outside the workspace {list(box.min)} to {list(box.max)}"


def _check_orientation_was_meant(sent: PoseGoal, turn: float) -> None:
    """A message whose orientation was left out has no rotation, which would flip a tool that points down."""
    if tuple(sent.rotation) == NO_ROTATION and turn > _MAX_UNSTATED_TURN:
        raise BadTarget(
            f"the orientation is [0, 0, 0, 1], as in a message that leaves it out, and would turn the tool by "
            f"{math.degrees(turn):.0f} degrees. Give the orientation; if you mean this one, write it with w = -1"
        )


def _check_numbers(values: Sequence[float], what: str) -> None:
    for index, value in enumerate(values):
        if not abs(value) <= MAX_MAGNITUDE:
            raise InputError(
                f"value {index + 1} of {what} is {value:g}; it must be finite and within {MAX_MAGNITUDE:g}"
            )
