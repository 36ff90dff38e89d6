"""Carrying out a sequence of service calls and action goals, without blocking."""

import uuid
from collections.abc import Iterable
from typing import Any

from superdex_ros.drivers.steps import Call, Step
from superdex_ros.errors import Refused
from superdex_ros.nodes.common.entities import Entities
from superdex_ros.nodes.common.messages import interface, message_of
from superdex_ros.waiting import Waiting, until

_DISCOVERY_S = 5.0
SUCCEEDED = 4  # action_msgs/GoalStatus


class Requests:
    """Makes calls, and keeps their clients for as long as `entities` last."""

    def __init__(self, entities: Entities) -> None:
        self._entities = entities
        self._clients: dict[str, Any] = {}

    def run(self, steps: Iterable[Step]) -> Waiting[list[str]]:
        """Take the steps, and return the purposes of their calls. Raises `Refused` at the first that fails."""
        done = []
        for step in steps:
            if isinstance(step, Call):
                yield from self.call(step)
                done.append(step.purpose)
            elif not (yield from until(step.condition, step.timeout_s)) and step.failure:
                raise Refused(step.failure)
        return done

    def call(self, call: Call) -> Waiting[Any]:
        """Make one call, and return its response or result. Raises `Refused` if it fails, or is not answered."""
        try:
            kind = interface(call.type)
            if "/action/" in call.type:
                answer, succeeded = yield from self._reach_goal(call, kind)
            else:
                answer = yield from self._ask(call.name, kind, message_of(kind.Request, call.request), call.timeout_s)
                succeeded = all(result.successful for result in getattr(answer, "results", ()))
            if not (succeeded and getattr(answer, "ok", True) and getattr(answer, "success", True)):
                raise Refused(getattr(answer, "message", "").strip() or f"{call.name} refused. Its log says why")
        except Refused as error:
            raise Refused(f"could not {call.purpose}: {error}") from None
        return answer

    def client(self, call: Call) -> Any:
        """The client that a service call will use."""
        return self._client(call.name, interface(call.type))

    def _client(self, name: str, kind: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self._entities.client(kind, name)
        return self._clients[name]

    def _reach_goal(self, call: Call, action: Any) -> Waiting[tuple[Any, bool]]:
        """Send an action's goal through its two services, which needs none of an action client's subscriptions."""
        send, fetch = action.Impl.SendGoalService, action.Impl.GetResultService
        goal_id = {"uuid": list(uuid.uuid4().bytes)}
        request = message_of(send.Request, {"goal_id": goal_id, "goal": call.request})
        if not (yield from self._ask(f"{call.name}/_action/send_goal", send, request, _DISCOVERY_S)).accepted:
            raise Refused(f"{call.name} rejected the goal. Its log says why")
        request = message_of(fetch.Request, {"goal_id": goal_id})
        response = yield from self._ask(f"{call.name}/_action/get_result", fetch, request, call.timeout_s)
        return response.result, response.status == SUCCEEDED

    def _ask(self, name: str, kind: Any, request: Any, timeout_s: float) -> Waiting[Any]:
        client, shown = self._client(name, kind), name.partition("/_action/")[0]
        if not (yield from until(self._entities.readiness(client), _DISCOVERY_S)):
            raise Refused(f"nothing serves {shown}")
        future = client.call_async(request)
        if not (yield from until(future.done, timeout_s)):
            client.remove_pending_request(future)
            raise Refused(f"{shown} did not answer within {timeout_s:g} s")
        return future.result()
