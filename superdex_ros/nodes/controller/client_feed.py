"""What the controller publishes for its clients, its policy and its peers."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from superdex_ros.loop.records import ArrivalRecord
from superdex_ros.model.urdf_export import frame_name
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import (
    EVERY,
    LATCHED,
    RELIABLE,
    group_topic,
    joint_state,
    status_message,
    wrench_stamped,
)
from superdex_ros.runtime.pace import Pace
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.runtime import JointSample
from superdex_ros.runtime.status import StatusBoard

# The least times between two messages, so that no stream of goals and no control rate makes them costly.
_STATUS_GAP_NS = 4_000_000
_STATE_GAP_NS = 9_500_000


class ClientFeed:
    """Publishes `~/robot_info`, `~/status`, `~/state`, `~/wrench` and `~/observation`. Unheard ones cost no time."""

    def __init__(self, entities: Entities, pace: Pace, will_start: Callable[[], bool]) -> None:
        loop = pace.runtime.loop
        self._board = StatusBoard(loop)
        self._pace, self._runtime, self._will_start = pace, pace.runtime, will_start
        self._names = [loop.settings.prefix + name for name in loop.robot.joint_names]
        self._status = entities.publisher(DiagnosticArray, "~/status", EVERY)
        self._state = entities.publisher(JointState, "~/state", RELIABLE)
        self._observation = entities.publisher(JointState, "~/observation", RELIABLE)
        self._root = frame_name(loop.settings.prefix, loop.robot.prefab.links[0].name)
        self._wrenches = {
            arm: entities.publisher(WrenchStamped, f"~/{group_topic('wrench', arm, len(loop.groups.arms))}", RELIABLE)
            for arm in loop.assembly.wrenches
        }
        self._status_ns = self._state_ns = 0  # when each was last due
        info = RobotInfo.of(loop, is_lockstep=pace.is_lockstep)
        entities.publisher(String, "~/robot_info", LATCHED).publish(String(data=info.to_json()))

    def note_arrival(self, record: ArrivalRecord, tag: str = "") -> None:
        """Tell the clients that the loop has accepted or refused an input."""
        self._board.note_arrival(record, tag)
        self.publish_news()

    def publish_news(self) -> None:
        """Publish the state if it is due, and the status if it has changed. Call it after each control step."""
        now_ns = time.monotonic_ns()
        if now_ns - self._state_ns > _STATE_GAP_NS:
            self._state_ns = now_ns
            self._publish_wrenches()
            if self._state.get_subscription_count() and (sample := self._runtime.sample(self._pace.now_ns)):
                self._state.publish(self._joint_state(sample))
        if now_ns - self._status_ns > _STATUS_GAP_NS and self._board.has_news:
            self.publish_status()

    def publish_status(self) -> None:
        self._status_ns = time.monotonic_ns()
        status = self._board.take(will_start=self._will_start())
        if self._status.get_subscription_count():
            self._status.publish(status_message(status, self._runtime.stamp_ns))

    def beat(self) -> None:
        """Show that this node is alive, and notice a policy that has come or gone. Call it at a steady rate."""
        self.publish_status()
        self.publish_news()
        self._pace.show_policy = self._show_policy if self._observation.get_subscription_count() else None

    def _publish_wrenches(self) -> None:
        for arm, publisher in self._wrenches.items():
            if (
                publisher.get_subscription_count()
                and (wrench := self._runtime.wrench(self._pace.now_ns, arm)) is not None
            ):
                publisher.publish(wrench_stamped(self._runtime.stamp_ns, self._root, wrench.tolist()))

    def _show_policy(self, sample: JointSample) -> None:
        message = self._joint_state(sample)
        message.header.frame_id = self._pace.observation_label
        self._observation.publish(message)

    def _joint_state(self, sample: JointSample) -> Any:
        return joint_state(self._names, *sample)
