"""The FollowJointTrajectory action server, through which MoveIt drives the arm."""

from array import array
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectoryPoint

from superdex_ros.arrays import Array
from superdex_ros.errors import InputError, Refused
from superdex_ros.motion.following.trajectory import Trajectory
from superdex_ros.motion.status import GoalStatus
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.inputs import read_trajectory
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import duration, interface, seconds_of, stamp
from superdex_ros.runtime.intake import OnArrival
from superdex_ros.runtime.pace import Pace
from superdex_ros.runtime.trajectory_goal import JointTolerance, TrajectoryGoal

ACTION = "~/follow_joint_trajectory"


class TrajectoryServer:
    """Carries the messages of each `TrajectoryGoal`. There is no server where control_msgs is not installed."""

    def __init__(self, node: ManagedNode, entities: Entities, pace: Pace, on_arrival: OnArrival) -> None:
        self._node, self._entities, self._pace, self._on_arrival = node, entities, pace, on_arrival
        self._accepted: TrajectoryGoal | None = None  # until rclpy has made its handle
        self._running: dict[TrajectoryGoal, tuple[Any, Any]] = {}  # each with its handle, and the future of its end
        try:
            self._action = interface("control_msgs/action/FollowJointTrajectory")
        except Refused as error:
            node.get_logger().info(f"there is no {ACTION} action, because {error}")
            return
        server = ActionServer(
            node,
            self._action,
            ACTION,
            callback_group=entities.group,
            goal_callback=entities.guard(self._on_goal, GoalResponse.REJECT),
            handle_accepted_callback=self._on_accepted,
            execute_callback=self._result_of,
            cancel_callback=self._on_cancel,
        )
        entities.on_destroy(server.destroy)
        pace.runtime.loop.journal.status_observers.append(self._on_status)

    def update(self) -> None:
        """Judge the goals, and answer those that have ended. Call it after each control step."""
        for goal, (_, ended) in self._running.items():
            goal.update()
            if goal.outcome and not ended.done():
                ended.set_result(None)

    def publish_feedback(self) -> None:
        for goal, (handle, _) in self._running.items():
            if goal.feedback and not goal.outcome:
                time, desired, actual = goal.feedback
                points = [_point(time, values) for values in (desired, actual, desired - actual)]
                message = self._action.Feedback(joint_names=list(goal.trajectory.names))
                message.desired, message.actual, message.error = points
                message.header.stamp = stamp(self._pace.runtime.stamp_ns)
                handle.publish_feedback(message)

    def _on_goal(self, request: Any) -> Any:
        pace = self._pace
        try:
            if request.multi_dof_trajectory.points:
                raise InputError("a multi_dof_trajectory cannot be followed")
            tolerances = [
                [JointTolerance(one.name, one.position, one.velocity) for one in given]
                for given in (request.path_tolerance, request.goal_tolerance)
            ]
            trajectory = read_trajectory(request.trajectory, pace.runtime.stamp_ns)
            goal_time = seconds_of(request.goal_time_tolerance)
            self._accepted = TrajectoryGoal(pace, trajectory, tolerances[0], tolerances[1], goal_time)
        except InputError as error:  # a rejection cannot carry its reason, so that goes to the log and to ~/status
            self._on_arrival(pace.runtime.loop.inputs.refuse(pace.now_ns, Trajectory, str(error)))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: Any) -> None:
        goal, self._accepted = self._accepted, None
        assert goal
        self._running[goal] = (handle, Future(executor=self._node.executor))
        self._entities.guard(goal.start)(self._on_arrival)
        handle.execute()

    def _on_cancel(self, handle: Any) -> Any:
        for goal, (own, _) in self._running.items():
            if own is handle:
                self._entities.guard(goal.cancel)()
        return CancelResponse.ACCEPT

    def _on_status(self, status: GoalStatus) -> None:
        for goal in self._running:
            goal.note_status(status)

    async def _result_of(self, handle: Any) -> Any:
        goal, ended = next((goal, ended) for goal, (own, ended) in self._running.items() if own is handle)
        await ended
        del self._running[goal]
        assert goal.outcome
        state, code, message = goal.outcome
        {"succeeded": handle.succeed, "aborted": handle.abort, "canceled": handle.canceled}[state]()
        return self._action.Result(error_code=code, error_string=message)


def _point(time: float, values: Array) -> Any:
    positions, velocities = (array("d", row.tolist()) for row in values)
    return JointTrajectoryPoint(positions=positions, velocities=velocities, time_from_start=duration(time))
