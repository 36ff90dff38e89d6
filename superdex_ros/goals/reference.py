"""The reference: where the controllers are asked to be at this step, on the way to the goal."""

import math

import numpy as np

from superdex_ros.arrays import Array, Indices, frozen
from superdex_ros.errors import InputError
from superdex_ros.goals.goal import Goal
from superdex_ros.goals.limited import LimitedJoints, LimitedVector
from superdex_ros.goals.tool_speed import ToolSpeedLimit
from superdex_ros.model.ik import InverseKinematics
from superdex_ros.model.kinematics import Kinematics, Tool
from superdex_ros.model.robot import Robot
from superdex_ros.model.transform import (
    ZERO,
    TransformRT,
    add,
    from_rotation_vector,
    multiply,
    normalized,
    scaled,
    subtract,
    transform,
    turn,
)
from superdex_ros.settings.schema import Settings, Vector

DEFAULT_VELOCITY = (1.0, 0.25)  # rad/s, m/s; or half the joint's limit if that is less
DEFAULT_ACCELERATION = (3.0, 1.0)  # rad/s^2, m/s^2
_ARRIVED = 1e-12  # m or rad


def limited_joints(robot: Robot) -> LimitedJoints:
    return LimitedJoints(
        robot.reachable_lower,
        robot.reachable_upper,
        _cruise(robot),
        reference_acceleration(robot),
        1 / robot.settings.rates.control,
        robot.speed_envelope,
    )


def reference_acceleration(robot: Robot) -> Array:
    given = robot.settings.reference.acceleration
    return robot.per_joint(given, "reference.acceleration", robot.by_kind(DEFAULT_ACCELERATION))


def _cruise(robot: Robot) -> Array:
    usual = np.minimum(robot.by_kind(DEFAULT_VELOCITY), robot.velocity_limit / 2)
    velocity = robot.per_joint(robot.settings.reference.velocity, "reference.velocity", usual)
    for joint in np.flatnonzero(velocity > robot.velocity_limit):
        limit = f"{robot.joint_names[joint]}'s velocity limit, {robot.velocity_limit[joint]:g}"
        raise InputError(f"{velocity[joint]:g} must be at most {limit}", "reference.velocity")
    return velocity


def _moved(pose: TransformRT, translation: Vector, rotation: Vector) -> TransformRT:
    return transform(normalized(multiply(from_rotation_vector(rotation), pose.q)), add(pose.p, translation))


class _PoseReference:
    def __init__(self, settings: Settings) -> None:
        limits, dt = settings.reference, 1 / settings.rates.control
        self._linear = LimitedVector(limits.linear_velocity, limits.linear_acceleration, dt)
        self._angular = LimitedVector(limits.angular_velocity, limits.angular_acceleration, dt)
        self.pose = TransformRT()

    def start(self, pose: TransformRT, before: TransformRT) -> None:
        """`before` is the pose one period earlier, which gives the velocity."""
        self.pose = pose
        self._linear.step, self._angular.step = subtract(pose.p, before.p), turn(before.q, pose.q)

    def approach(self, goal: TransformRT) -> None:
        if self.pose is goal:
            return
        way, arc = subtract(goal.p, self.pose.p), turn(self.pose.q, goal.q)
        translation, rotation = self._linear.approach(way), self._angular.approach(arc)
        if math.hypot(*way, *arc, *translation, *rotation) < _ARRIVED:
            self.start(goal, goal)
        else:
            self.pose = _moved(self.pose, translation, rotation)

    def ramp(self, start: TransformRT, goal: TransformRT, share: float) -> None:
        self._linear.step = self._angular.step = ZERO
        if share == 1:
            self.pose = goal
        else:
            self.pose = _moved(start, scaled(subtract(goal.p, start.p), share), scaled(turn(start.q, goal.q), share))


class Reference:
    """`position` and `velocity` for every DOF, and `pose` (root_from_tool) while something follows one.

    A controller that takes a pose gets one for joint goals too, through forward kinematics. Where no
    controller does, a pose goal moves the joint reference through inverse kinematics.
    """

    def __init__(self, robot: Robot, tool: Tool | None, arm: Indices, *, takes_pose: bool) -> None:
        settings = robot.settings
        self._dt, self._arm, self._takes_pose = 1 / settings.rates.control, arm, takes_pose
        self._on_position = np.isin(np.arange(robot.size), robot.on_position)
        self._ramp_steps = math.ceil(settings.actions.ramp_ratio * settings.rates.control / settings.rates.goal - 1e-9)
        self._joints, self._tool = limited_joints(robot), _PoseReference(settings)
        self._kinematics = Kinematics(robot.prefab, tool)
        self._pose_at = self._kinematics.root_from_tool_at
        self._ik = InverseKinematics(
            self._kinematics, arm, robot.reachable_lower, robot.reachable_upper, _cruise(robot) * self._dt
        )
        self._tool_speed = ToolSpeedLimit(robot, self._kinematics)
        self._at_rest = frozen(np.zeros(robot.size))
        self.position = self.velocity = self._at_rest
        self.pose: TransformRT | None = None

    def reset(self, goal: Goal) -> None:
        """Start at rest on this goal."""
        self._joints.jump(goal.position)
        self.position, self.velocity = goal.position, self._at_rest
        self.pose = goal.pose if self._takes_pose else None
        self._goal = goal
        self.set_goal(goal, goal.position)

    def set_goal(self, goal: Goal, measured: Array) -> None:
        joints, previous = self._joints, self._goal
        if goal.pose_leads and not previous.pose_leads:
            self._tool.start(self._pose_at(joints.position), self._pose_at(joints.position - joints.step))
            self._solution = joints.position
        if previous.pose_leads and not goal.pose_leads and self._takes_pose:
            # While the pose led, the arm's joint reference was only a posture.
            position = joints.position.copy()
            position[self._arm], joints.step[self._arm] = measured[self._arm], 0.0
            joints.position = frozen(position)
        self._goal, self._aim = goal, joints.within_limits(goal.position)
        self._start, self._start_pose, self._steps = joints.position, self._tool.pose, 0
        self._arrived = False
        self._tool_speed.restart()

    def advance(self, measured: Array) -> None:
        """By one nominal period."""
        goal = self._goal
        self._steps += 1
        share = min(self._steps / self._ramp_steps, 1.0) if goal.interpolation == "linear" else 1.0
        if goal.pose_leads:
            assert goal.pose is not None
            if goal.interpolation == "limited":
                self._tool.approach(goal.pose)
            else:
                self._tool.ramp(self._start_pose, goal.pose, share)
            self.pose = self._tool.pose
        if self._arrived:
            return
        if goal.pose_leads and not self._takes_pose:
            self._follow_pose()
        elif goal.interpolation != "limited":
            self._ramp_joints(measured, share)
        elif goal.velocity_joints is None and goal.live_joints is None:
            self._approach()
            self._arrived = not np.count_nonzero(self._joints.step) and np.array_equal(self._joints.position, self._aim)
        else:
            self._joints.follow(*self._moving_aim(self._aim, measured))
        self.position = self._joints.position
        if goal.interpolation == "limited" or (goal.pose_leads and not self._takes_pose):
            self.velocity = self._joints.velocity
            self.velocity.setflags(write=False)
        if not goal.pose_leads:
            self.pose = self._pose_at(self.position) if self._takes_pose else None

    def resume(self, position: Array, velocity: Array, joints: Indices) -> None:
        """Move these joints' reference to this state, after a stall in which the drivers braked. The goal stays.

        A joint whose reference was at rest keeps it, since an error there is what carries its load.
        """
        goal = self._goal
        follows_pose = goal.pose_leads and bool(np.isin(self._arm, joints).any())
        if goal.interpolation != "limited" and not (follows_pose and not self._takes_pose):
            return  # a step or a ramp does not depend on where the arm is
        moved = np.isin(np.arange(len(position)), joints) & (self._joints.step != 0)
        if follows_pose and self._tool.pose is not goal.pose:
            self._tool.start(self._pose_at(position), self._pose_at(position - velocity * self._dt))
            moved[self._arm] = not self._takes_pose  # beside a law that follows the pose, they are only a posture
        self._joints.jump(
            frozen(np.where(moved, position, self._joints.position)), np.where(moved, velocity, self._joints.velocity)
        )
        if follows_pose and moved[self._arm].any():
            self._solution = self._joints.position

    def _approach(self) -> None:
        joints = self._joints
        wanted = joints.fastest_step(self._aim)
        joints.take(self._tool_speed.step(joints, wanted) if len(self._arm) else joints.nearest_step(wanted))

    def _follow_pose(self) -> None:
        solution = self._ik.step(self._solution, self._tool.pose)
        aim = self._aim.copy()
        aim[self._arm] = solution[self._arm]
        self._joints.follow(aim, solution - self._solution)
        self._solution = solution

    def _ramp_joints(self, measured: Array, share: float) -> None:
        goal, before = self._goal, self._joints.position
        position = goal.position if share == 1 else self._start + share * (goal.position - self._start)
        position, _ = self._moving_aim(position, measured)
        # Policies are trained with targets past the limits, which only ask for more torque. A servo would go there.
        position = np.where(self._on_position, self._joints.within_limits(position), position)
        self._joints.jump(frozen(position))
        self.velocity = frozen((position - before) / self._dt) if goal.interpolation == "linear" else goal.velocity
        steady = goal.velocity_joints is None and goal.live_joints is None
        self._arrived = steady and share == 1 and not np.count_nonzero(self.velocity)

    def _moving_aim(self, aim: Array, measured: Array) -> tuple[Array, Array]:
        goal, aim = self._goal, aim.copy()
        step = goal.velocity * self._dt
        if (joints := goal.velocity_joints) is not None:
            aim[joints] = (self._joints.position + step)[joints]
        if (joints := goal.live_joints) is not None and goal.live_offset is not None:
            aim[joints] = measured[joints] + goal.live_offset
        return aim, step
