"""`superdex-ros run`"""

import json
import math
import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from superdex_ros.arrays import Array
from superdex_ros.checks.suggest import load_robot
from superdex_ros.cli.common import progress_bar, rate_overrides
from superdex_ros.errors import InputError, require_ros
from superdex_ros.goals.action_file import read_actions
from superdex_ros.goals.goal import Action, JointGoal, PoseGoal
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.transform import TransformRT, quaternion, vector
from superdex_ros.policy.runner import PolicyRunner
from superdex_ros.sim.session import Session
from superdex_ros.sim.viewer import Viewer

DEFAULT_DURATION_S = 5.0
MAX_DURATION_S = 86_400.0


def run(options: Namespace) -> int:
    if options.duration is not None and not 0 < options.duration <= MAX_DURATION_S:
        raise InputError(f"--duration {options.duration:g} must be above 0 and at most {MAX_DURATION_S:g} s")
    settings = load_robot(options.robot, rate_overrides(options))
    kind = Session
    if options.ros:
        require_ros()
        from superdex_ros.nodes.session import RosSession

        kind = RosSession
    with ExitStack() as stack:
        session = stack.enter_context(kind(settings, options.trace))
        try:
            before_step, duration = _inputs(session, options)
            if options.view:
                stack.callback(Viewer(session.sim.plant).close)
        except InputError:
            if options.trace:  # it is ours and holds nothing, and would block the corrected command
                options.trace.unlink()
            raise
        _drive(session, before_step, options.duration or duration, real_time=options.view)
        result = _result(session)
        result["trace"] = str(options.trace) if options.trace else _fault_trace(session)
        print(json.dumps(result) if options.json else _summary(session, result, options))
    return 1 if result["fault"] else 0


def _fault_trace(session: Session) -> str | None:
    """The file with the seconds before the fault, if there was a fault and the file could be written."""
    if not session.loop.fault:
        return None
    save = session.save_fault_trace()
    save.wait()
    if save.failure:
        print(f"superdex-ros: {save.failure}", file=sys.stderr)
        return None
    return str(save.path)


def _inputs(session: Session, options: Namespace) -> tuple[Callable[[], None], float]:
    """Sends the goal. Returns what to call before each step, and how long the run should last."""
    if options.goal:
        session.send(JointGoal(*zip(*map(_joint_goal, options.goal), strict=True)))
    elif options.pose:
        if len(options.pose) not in (3, 7):
            raise InputError(f"--pose takes X Y Z, or X Y Z QX QY QZ QW; not {len(options.pose)} numbers")
        rotation = options.pose[3:] or _tool_pose(session, session.loop.robot.home).q
        session.send(PoseGoal(vector(options.pose[:3]), quaternion(rotation)))
    elif options.actions:
        layout, names = session.loop.layout, session.loop.robot.names
        actions = read_actions(
            options.actions, layout.width, [name for part in layout.parts.values() for name in names(part.joints)]
        )
        rows = iter(actions)

        def send_next() -> None:
            if session.goal_is_due and (row := next(rows, None)) is not None:
                session.send(Action(tuple(row.tolist())))

        return send_next, len(actions) / session.settings.rates.goal
    elif session.settings.policy or options.observe:
        runner = PolicyRunner(session)
        for text in options.observe:
            runner.set_observation(*_observation(text))
        runner.require_topics()
        return runner.before_step, DEFAULT_DURATION_S
    return lambda: None, DEFAULT_DURATION_S


def _joint_goal(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value if name else "")
    except ValueError:
        raise InputError(f"--goal {text!r} must be JOINT=VALUE, with a number in rad or m such as 0.5") from None


def _observation(text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    try:
        return name.strip(), [float(value) for value in values.split(",")]
    except ValueError:
        raise InputError(f"--observe {text!r} must be TERM=X,Y,... with numbers") from None


def _drive(session: Session, before_step: Callable[[], None], duration: float, *, real_time: bool) -> None:
    """Until the time is up or a fault latches."""
    steps, started = session.sim.cadence.ticks_in(duration), time.monotonic()
    with progress_bar(steps, "running", "step") as bar:
        for _ in range(steps):
            before_step()
            session.step()
            bar.update()
            if session.loop.fault:
                break
            if session.loop.arrivals == session.loop.refusals == 1 and session.sim.ticks == 1:
                raise InputError(session.loop.last_refusal)  # the one goal, which only the goal step could judge
            if real_time:
                time.sleep(max(0.0, started + session.sim.now_ns / 1e9 - time.monotonic()))


def _tool_pose(session: Session, position: Array) -> TransformRT:
    kinematics = Kinematics(session.loop.robot.prefab, session.loop.assembly.tool)
    return kinematics.root_from_tool_at(position)


def _result(session: Session) -> dict[str, Any]:
    loop, position, durations = session.loop, session.sim.plant.position, session.host.step_durations_ns
    finite = all(map(math.isfinite, position))
    pose = _tool_pose(session, position) if loop.assembly.tool and finite else None
    return {
        "goal_steps": loop.goal_steps,
        "control_steps": loop.control_steps,
        "simulated_time": session.sim.now_ns / 1e9,
        "final_position": dict(
            zip(loop.robot.joint_names, position.tolist() if finite else [None] * len(position), strict=True)
        ),
        "final_tool_pose": pose and {"translation": pose.p, "rotation": pose.q},
        "inputs_dropped": loop.refusals,
        "fault": loop.fault and loop.fault.reason,
        "command_digest": session.sim.command_digest,
        "control_step_us": statistics.median(durations) / 1e3 if durations else None,
    }


def _summary(session: Session, result: dict[str, Any], options: Namespace) -> str:
    loop, robot, rates = session.loop, session.loop.robot, session.settings.rates
    position = session.sim.plant.position
    where = "through the controller and sim nodes" if options.ros else "in-process"
    lines = [
        f"{options.robot}: {result['simulated_time']:g} s in MuJoCo, {where}",
        f"{loop.goal_steps} goal steps at {rates.goal:g} Hz, {loop.control_steps} control steps at "
        f"{rates.control:g} Hz",
        "",
    ]
    rows = [(robot.joint_names[dof], robot.home[dof], loop.goal.position[dof], position[dof]) for dof in robot.driven]
    if loop.goal.pose_leads and loop.goal.pose:
        ends = (_tool_pose(session, robot.home).p, loop.goal.pose.p, _tool_pose(session, position).p)
        rows = list(zip(("tool x", "tool y", "tool z"), *ends, strict=True))
    width = max(len(row[0]) for row in rows)
    lines.append(f"{'':{width}}  {'start':>8} {'goal':>8} {'final':>8}")
    lines += [
        f"{name:{width}}  " + " ".join(f"{round(value, 4) + 0.0:8.4f}" for value in values) for name, *values in rows
    ]
    lines += ["", f"FAULT: {result['fault']}" if result["fault"] else "no fault"]
    if session.settings.dry_run:
        lines.append("the config has dry_run, so no command was sent")
    if loop.refusals:
        lines.append(f"{loop.refusals} inputs were dropped; the last because {loop.last_refusal}")
    if result["trace"]:
        lines.append(f"to see what happened: superdex-ros explain {result['trace']}")
    return "\n".join(lines)
