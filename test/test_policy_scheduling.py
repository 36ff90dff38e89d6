"""When a policy that gives chunks is asked, and what becomes of its answers."""

import threading
from concurrent.futures import Future
from itertools import count

import numpy as np
import pytest
from support import MS, make_loop

from superdex_ros.errors import InputError, Refused
from superdex_ros.motion.action import Action
from superdex_ros.motion.chunk import Chunk
from superdex_ros.policy.policy import Policy
from superdex_ros.policy.scheduler import Scheduler, in_background
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.runtime import JointSample

ACTIONS = {"parts": {"arm": {"type": "joint_position"}}}
SPEED = 0.3


class Onward:
    """Goes on turning joint 1 from where it is, for 20 rows."""

    def __call__(self, observation):
        return {"actions": np.outer(observation["q"][0] + SPEED * np.arange(20) / 30, np.eye(7)[0])}


class Tensor:
    """Like one with a gradient, it has no conversion to numpy."""

    def __call__(self, observation):
        return self

    def tolist(self):
        return [[0.1] * 7]


def policy_of(name="Onward", **keys):
    return {"callable": f"{__name__}:{name}", "observations": {"q": {"source": "joint_position"}}, **keys}


def chunks_of(arm):
    return [row["input"] for row in arm.trace.arrivals if row["kind"] == "Chunk"]


@pytest.mark.parametrize("latency", [0.1, 0.25])
def test_it_asks_early_enough_for_the_arm_never_to_slow(superdex_rig, latency):
    arm = superdex_rig("fr3", actions=ACTIONS, policy=policy_of(), sim={"policy_latency": latency})
    arm.start_policy()
    arm.advance(3)
    trace, chunks = arm.trace, chunks_of(arm)
    assert trace.velocity[trace.time > 1, 0].min() > 0.85 * SPEED
    assert len(chunks) <= 3 / max(0.45 - latency, latency)  # and no more often than that takes
    # The first finds the arm at rest, so none of its rows is dropped.
    assert [chunk["age_ns"] / 1e9 for chunk in chunks[:2]] == pytest.approx([latency, 0], abs=0.034)


@pytest.mark.parametrize(("latency", "keys"), [(0.8, {}), (0.1, {"synchronous": True})])
def test_a_slow_or_synchronous_policy_is_waited_for_and_loses_no_row(superdex_rig, latency, keys):
    policy = policy_of(open_loop_horizon=12, **keys)
    arm = superdex_rig("fr3", actions=ACTIONS, policy=policy, sim={"policy_latency": latency})
    arm.start_policy()
    arm.advance(2 * (latency + 0.4) + 0.05)
    assert [len(chunk["rows"]) for chunk in chunks_of(arm)] == [12, 12]
    assert np.isfinite(arm.trace.goals["row_age"]).sum() == 24


def test_a_callable_may_give_one_action_as_a_tensor(superdex_rig):
    arm = superdex_rig("fr3", actions=ACTIONS, policy=policy_of("Tensor"))
    arm.start_policy()
    arm.advance(0.2)
    assert [row["kind"] for row in arm.trace.arrivals] == ["Action"] * 6


class Desk:
    """A scheduler at 30 Hz, whose requests are answered by hand."""

    def __init__(self, start=None, **keys):
        loop = make_loop("fr3", actions=ACTIONS, policy=policy_of(**keys))
        self.policy = Policy(loop.settings, RobotInfo.of(loop, is_lockstep=False), None)
        self.scheduler = Scheduler(self.policy, start or self._start)
        self.requests, self._ticks, self._home = [], count(), loop.robot.home

    def _start(self, work):
        self.requests.append(Future())
        return self.requests[-1]

    def answer(self, rows=20):
        self.requests[-1].set_result(np.zeros((rows, 7)))

    def tick(self, times=1, run="start 1"):
        """What is sent in so many goal periods."""
        sent = []
        for _ in range(times):
            now_ns = next(self._ticks) * 1000 * MS // 30
            sent.append(self.scheduler.on_observation(now_ns, run, JointSample(now_ns, self._home, *np.zeros((2, 7)))))
        return [one for one in sent if one]


def test_one_request_is_in_flight_and_a_reply_from_before_a_new_start_is_discarded():
    desk = Desk()
    assert desk.tick(10) + desk.tick(10, "start 2") == []
    assert len(desk.requests) == 1
    desk.answer()
    assert desk.tick(2, "start 2") == []
    desk.answer()
    assert [len(chunk.rows) for chunk in desk.tick(1, "start 2")] == [20]


def test_a_policy_that_falls_silent_has_stopped_until_it_is_started_again():
    desk = Desk(timeout=1)
    desk.tick()
    desk.answer(100)
    desk.tick()
    assert desk.tick(140) == [Chunk((), failure=desk.scheduler.problem)]
    desk.answer()
    assert (desk.tick(100), len(desk.requests)) == ([], 2)
    assert desk.scheduler.problem.endswith("Onward did not answer within 1 s")
    desk.scheduler.reset()
    desk.tick()
    desk.answer()
    assert len(desk.tick()) == 1


def test_a_request_that_never_ends_is_reported_in_a_later_run_too():
    desk = Desk(timeout=1)
    desk.tick(40)
    desk.tick(1, "start 2")
    assert "did not answer" in desk.scheduler.problem


def test_a_policy_that_is_slow_to_come_up_is_waited_for_and_its_stale_reply_is_not_used():
    desk = Desk(timeout=1)
    desk.tick(90)
    desk.answer()
    assert desk.tick(2) == []
    desk.answer()
    assert (len(desk.tick()), desk.scheduler.problem) == (1, "")


def test_a_chunk_is_inferred_beside_the_caller_and_single_actions_are_waited_for():
    desk, release = Desk(in_background, name="Tensor", timeout=60), threading.Event()
    function = desk.policy.model._function
    desk.policy.model._function = lambda observation: release.wait() and function(observation)
    assert desk.tick(3) == []
    release.set()
    desk.scheduler._request.future.result()
    assert desk.tick(4) == [Action((0.1,) * 7)] * 4


def fails(observation):
    return observation["image"]


def test_an_exception_in_a_callable_is_named(superdex_rig):
    arm = superdex_rig("fr3", actions=ACTIONS, policy=policy_of("fails"))
    arm.start_policy()
    with pytest.raises(Refused, match=r"fails raised KeyError: 'image' \(test_policy_scheduling.py:\d+\)"):
        arm.advance(0.1)
    assert "The policy stopped, because" in str(arm.explain())


def test_a_policy_does_not_take_the_arm_back_after_hand_guiding(superdex_rig):
    arm = superdex_rig("fr3", actions=ACTIONS, policy=policy_of())
    arm.start_policy()
    arm.advance(0.3)
    arm.set_mode("guide")
    with pytest.raises(Refused, match="guided by hand"):
        arm.advance(0.1)
    arm.advance(0.5)
    arm.set_mode("default")
    arm.advance(0.7)
    assert arm.at_rest()
    arm.start_policy()
    arm.advance(0.3)
    assert not arm.at_rest()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"callable": "act"}, "must be module:name"),
        ({"callable": "nowhere:act"}, "loading it raised ModuleNotFoundError"),
        ({"callable": f"{__name__}:SPEED"}, "cannot be called"),
        ({"server": "ws://localhost:8000"}, "give 'callable' or 'server', not both"),
        ({"callable": None, "server": "localhost:8000"}, "such as ws://localhost:8000"),
        ({"callable": None}, "names no policy"),
        ({"observations": {"eye": {"source": "image"}}}, "unknown camera 'eye'"),
        ({"observations": {"q": {"source": "joint_position", "width": 3}}}, "does not take this key"),
        ({"observations": {"g": {"source": "gripper_opening"}}}, r"observations\.g: .*gripper"),
    ],
)
def test_a_policy_that_cannot_be_built_says_why(keys, cause):
    with pytest.raises(InputError, match=cause):
        Desk(**keys)
