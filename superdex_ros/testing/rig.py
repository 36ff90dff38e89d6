"""A simulated arm for a test: headless, faster than real time, and the same on every run."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from superdex_ros.arrays import Array
from superdex_ros.checks.suggest import load_robot
from superdex_ros.errors import InputError, require_ros
from superdex_ros.goals.goal import Action, JointGoal, PoseGoal
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.transform import TransformRT, quaternion, vector
from superdex_ros.policy.runner import PolicyRunner
from superdex_ros.settings.parse import parse
from superdex_ros.settings.schema import FaultSettings
from superdex_ros.sim.session import Session
from superdex_ros.testing.response import Response
from superdex_ros.trace import Trace, load_trace
from superdex_ros.trace.explain import Explanation, Problem, explain_trace

_AT_REST = 0.01  # rad/s or m/s


class Faulted(AssertionError):
    """A fault latched while a test did not expect one."""


class Rig:
    """Times are simulated, in s. Positions are the plant's own, not what its encoders report."""

    def __init__(
        self,
        robot: str | Path,
        overrides: Mapping[str, Any] | None = None,
        *,
        seed: int | None = None,
        ros: bool = False,
        trace: str | Path | None = None,
    ) -> None:
        settings = load_robot(robot, overrides if seed is None else _seeded(overrides or {}, seed))
        kind = Session
        if ros:
            require_ros()
            from superdex_ros.nodes.session import RosSession

            kind = RosSession
        self.session = session = kind(settings, Path(trace) if trace else None)
        self.loop, self.plant = session.loop, session.sim.plant
        self.joint_names = self.loop.robot.joint_names
        self._kinematics = Kinematics(self.loop.robot.prefab, self.loop.assembly.tool)
        self._policy: PolicyRunner | None = None
        self._pending = 0  # the last input sent, until a goal step has taken it

    # Reading

    @property
    def time(self) -> float:
        return self.session.sim.now_ns / 1e9

    @property
    def position(self) -> dict[str, float]:
        return dict(zip(self.joint_names, self.plant.position.tolist(), strict=True))

    @property
    def velocity(self) -> dict[str, float]:
        return dict(zip(self.joint_names, self.plant.velocity.tolist(), strict=True))

    @property
    def tool_pose(self) -> TransformRT:
        """In the root frame."""
        return self._kinematics.root_from_tool_at(self.plant.position)

    @property
    def fault(self) -> str | None:
        return self.loop.fault.reason if self.loop.fault else None

    @property
    def command_digest(self) -> str:
        return self.session.sim.command_digest

    @property
    def trace_path(self) -> Path:
        if self.session.recording is None:
            raise InputError("this rig records no trace. Give Rig a path as trace=")
        return self.session.recording.path

    @property
    def trace(self) -> Trace:
        """Everything so far, over all episodes."""
        if self.session.recording:
            self.session.recording.drain(flush=True)
        trace = load_trace(self.trace_path)
        trace.is_complete = True
        return trace

    def explain(self) -> Explanation:
        explanation = explain_trace(self.trace)
        if self.session.sim.controller_is_stalled and not self.fault:  # a trace cannot show what never followed it
            explanation.problems.append(Problem("timing", self.time, "The controller has stopped taking steps."))
        return explanation

    def response(self, joint: str | None = None) -> Response:
        """Of a joint, or else of the tool, since the goal last changed."""
        return Response(self.trace, joint)

    def at_rest(self) -> bool:
        return bool(np.abs(self.plant.velocity).max() < _AT_REST)

    def at_goal(self, tolerance: float = 0.005) -> bool:
        """At rest within `tolerance` of the goal: rad or m for each joint, or m for the tool under a pose goal."""
        goal, robot = self.loop.goal, self.loop.robot
        if self.loop.goal_steps <= self._pending or not self.at_rest():
            return False
        if goal.pose_leads and goal.pose:
            distance, angle = self.tool_pose.distance_to(goal.pose)
            return distance <= tolerance and angle <= 4 * tolerance  # as at the end of a 25 cm tool
        return bool(np.abs(self.plant.position - goal.position)[robot.driven].max() <= tolerance)

    # Sending. A refused input raises `InputError`.

    def send_joint_goal(self, positions: Mapping[str, float] | None = None, /, **by_name: float) -> None:
        goal = {**(positions or {}), **by_name}
        self._send(JointGoal(tuple(goal), tuple(map(float, goal.values()))))

    def send_pose_goal(
        self, translation: Iterable[float], rotation: Iterable[float] | None = None, frame: str = ""
    ) -> None:
        """`rotation` is [x, y, z, w]. Without it the tool keeps its present orientation."""
        if rotation is None:
            frame_from_root = self.loop.robot.fixed_frames().get(frame, TransformRT()).inverse()
            rotation = (frame_from_root * self.tool_pose).q
        self._send(PoseGoal(vector(translation), quaternion(rotation), frame))

    def send_action(self, values: ArrayLike) -> None:
        self._send(Action(tuple(np.asarray(values, dtype=np.float64).ravel().tolist())))

    def start_policy(self, **observations: ArrayLike) -> None:
        """Run the config's policy from now on. Call it again to change an observation that would come on a topic."""
        self._policy = self._policy or PolicyRunner(self.session)
        for term, values in observations.items():
            self._policy.set_observation(term, values)
        self._policy.require_topics()

    def set_gains(self, controller: str, **gains: Any) -> None:
        self.session.set_gains(
            {controller: {name: np.asarray(value, dtype=float).tolist() for name, value in gains.items()}}
        )

    def inject(self, kind: str, **details: Any) -> None:
        """A fault as under `sim.faults`, with `start` counted from now. It lasts for this episode."""
        plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in details.items()}
        fault = parse(FaultSettings, plain | {"kind": kind, "start": self.time + details.get("start", 0.0)}, "inject")
        self.session.sim.faults.add(fault, "inject")

    # Advancing

    def advance(self, seconds: float, *, allow_fault: bool = False) -> None:
        """Raises `Faulted` if a fault is latched, so that a test cannot pass by an arm having stopped."""
        if not 0 <= seconds < math.inf:
            raise InputError(f"cannot advance by {seconds} s")
        for _ in range(self.session.sim.cadence.ticks_in(seconds)):
            self._step(allow_fault=allow_fault)

    def run_until(self, condition: Callable[[], object], timeout: float = 10.0, *, allow_fault: bool = False) -> float:
        """Returns how long it took. Fails the test after `timeout`."""
        started = self.time
        for _ in range(self.session.sim.cadence.ticks_in(timeout)):
            self._step(allow_fault=allow_fault)
            if condition():
                return self.time - started
        raise AssertionError(f"the condition did not hold within {timeout:g} s of simulated time")

    def run_until_fault(self, timeout: float = 10.0) -> str:
        self.run_until(lambda: self.fault, timeout, allow_fault=True)
        return str(self.fault)

    def play(self, actions: ArrayLike, *, allow_fault: bool = False) -> None:
        """One row for each goal step, then the rest of the last goal period."""
        rows: Array = np.atleast_2d(np.asarray(actions, dtype=np.float64))
        for row in [*rows, None]:
            while not self.session.goal_is_due:
                self._step(allow_fault=allow_fault)
            if row is not None and not self.fault:
                self.send_action(row)
                self._step(allow_fault=allow_fault)

    def reset(self, seed: int | None = None) -> None:
        """A new episode, with the next seed unless one is given. Params are kept."""
        if seed is not None and seed < 0:
            raise InputError(f"a seed cannot be negative, as {seed} is")
        self.session.reset(self.session.sim.seed + 1 if seed is None else seed)
        self._pending = self.loop.goal_steps
        if self._policy:
            self._policy.reset()

    def close(self) -> None:
        self.session.close()

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, sent: JointGoal | PoseGoal | Action) -> None:
        self.session.send(sent)
        self._pending = self.loop.goal_steps

    def _step(self, *, allow_fault: bool) -> None:
        __tracebackhide__ = True
        if self._policy:
            self._policy.before_step()
        refusals = self.loop.refusals
        self.session.step()
        if self.loop.fault and self.loop.fault.kind != "stop" and not allow_fault:
            raise Faulted(f"at {self.time:.3f} s the loop is stopped, because {self.fault}")
        if self.loop.refusals > refusals and not self._policy:  # what only the goal step could judge
            raise InputError(self.loop.last_refusal)


def _seeded(overrides: Mapping[str, Any], seed: int) -> dict[str, Any]:
    return {**overrides, "sim": {**overrides.get("sim", {}), "seed": seed}}
