"""The GripperCommand and ParallelGripperCommand action servers, through which MoveIt drives a gripper."""

from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future

from superdex_ros.errors import InputError, Refused
from superdex_ros.model.groups import Group
from superdex_ros.motion.gripper_goal import GripperGoal
from superdex_ros.motion.status import GoalStatus
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.managed import ManagedNode
from superdex_ros.nodes.common.messages import group_topic, interface, message_of
from superdex_ros.runtime.gripper_action import gripper_goal, gripper_result
from superdex_ros.runtime.intake import OnArrival
from superdex_ros.runtime.pace import Pace

_ACTIONS = {"gripper_cmd": "GripperCommand", "parallel_gripper_cmd": "ParallelGripperCommand"}


def serve_grippers(node: ManagedNode, entities: Entities, pace: Pace, on_arrival: OnArrival) -> None:
    """Serve each action that the installed control_msgs has, for each gripper."""
    grippers = pace.runtime.loop.groups.grippers
    for name, kind in _ACTIONS.items() if grippers else ():
        try:
            action = interface(f"control_msgs/action/{kind}")
        except Refused as error:
            node.get_logger().info(f"there is no ~/{name} action, because {error}")
            continue
        for gripper in grippers:
            topic = f"~/{group_topic(name, gripper.name, len(grippers))}"
            _GripperServer(node, action, pace, gripper, on_arrival).serve(entities, topic)


class _GripperServer:
    def __init__(self, node: ManagedNode, action: Any, pace: Pace, gripper: Group, on_arrival: OnArrival) -> None:
        self._node, self._action, self._pace, self._gripper, self._on_arrival = node, action, pace, gripper, on_arrival
        self._is_parallel = hasattr(action.Result(), "state")
        # The goal's id and the future of its status, until it has a handle.
        self._accepted: tuple[int, Any] | None = None
        self._ending: dict[int, Any] = {}  # those futures, by the goal's id
        self._goals: dict[bytes, tuple[int, Any]] = {}  # by the id of their handle

    def serve(self, entities: Entities, name: str) -> None:
        """Take goals on the action of this name, until the entities are destroyed."""
        server = ActionServer(
            self._node,
            self._action,
            name,
            callback_group=entities.group,
            goal_callback=entities.guard(self._on_goal, GoalResponse.REJECT),
            handle_accepted_callback=self._on_accepted,
            execute_callback=self._result_of,
            cancel_callback=entities.guard(self._on_cancel, CancelResponse.REJECT),
        )
        entities.on_destroy(server.destroy)
        self._pace.runtime.loop.journal.status_observers.append(self._on_status)

    def _on_goal(self, request: Any) -> Any:
        pace = self._pace
        try:
            record = pace.submit(gripper_goal(pace.runtime, self._gripper, *self._read(request.command)))
        except InputError as error:
            record = pace.runtime.loop.inputs.refuse(pace.now_ns, GripperGoal, str(error))
        self._on_arrival(record)  # a rejection cannot carry its reason, so that goes to the log and to ~/status
        if record.refusal:
            return GoalResponse.REJECT
        self._ending[record.id] = Future(executor=self._node.executor)
        self._accepted = (record.id, self._ending[record.id])
        return GoalResponse.ACCEPT

    def _read(self, command: Any) -> tuple[float, float]:
        """The position of the gripper's first joint, and the force."""
        if not self._is_parallel:
            return command.position, command.max_effort
        names = [name.removeprefix(self._pace.runtime.loop.settings.prefix) for name in command.name]
        joint = self._pace.runtime.loop.robot.joint_names[self._gripper.joints[0]]
        if (joint not in names or len(names) != len(command.position)) if names else len(command.position) != 1:
            raise InputError(f"the goal needs a position for {joint}")
        index = names.index(joint) if names else 0
        return command.position[index], command.effort[index] if index < len(command.effort) else 0.0

    def _on_accepted(self, handle: Any) -> None:
        assert self._accepted
        self._goals[bytes(handle.goal_id.uuid)], self._accepted = self._accepted, None
        handle.execute()

    def _on_cancel(self, handle: Any) -> Any:
        if goal := self._goals.get(bytes(handle.goal_id.uuid)):
            self._pace.cancel(goal[0])
        return CancelResponse.ACCEPT

    def _on_status(self, status: GoalStatus) -> None:
        if ending := self._ending.pop(status.id, None):
            ending.set_result(status)

    async def _result_of(self, handle: Any) -> Any:
        status = await self._goals[bytes(handle.goal_id.uuid)][1]
        del self._goals[bytes(handle.goal_id.uuid)]
        runtime = self._pace.runtime
        result = gripper_result(runtime, self._gripper, status, is_cancelled=handle.is_cancel_requested)
        {"succeeded": handle.succeed, "aborted": handle.abort, "canceled": handle.canceled}[result.state]()
        fields: dict[str, Any] = {"position": result.position, "effort": result.effort}
        if self._is_parallel:
            name = runtime.loop.sources.names[self._gripper.joints[0]]
            fields = {"state": {"name": [name], "position": [result.position], "effort": [result.effort]}}
        return message_of(
            self._action.Result, fields | {"stalled": result.stalled, "reached_goal": result.reached_goal}
        )
