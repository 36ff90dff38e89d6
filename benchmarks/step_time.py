"""One whole `ControlLoop.step`, with every check and the flight recorder on, while the arm moves."""

import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from panda import make_env, stock_part
from report import ratio, timed

from superdex_ros import Rig
from superdex_ros.checks.config import load_config
from superdex_ros.loop import JointGoal, PoseGoal, build
from superdex_ros.loop.records import StepRecord
from superdex_ros.motion.base import Input
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.safety.guards import CollisionGuard, ImpactGuard
from superdex_ros.settings import Settings, load_settings
from superdex_ros.sim import Session

STEPS, ROUNDS = 250, 40
ACTIONS = np.repeat([[0.2] * 6, [-0.2] * 6], 5, axis=0)  # there and back, in as many control steps


def our_batch(settings: Settings, sent: Input, *, steps: int = STEPS, is_guarded: bool = True) -> Callable[[], float]:
    """The states of a simulated move are given to a loop again, so that no physics is timed."""
    records: list[object] = []
    with Session(settings) as session:
        session.loop.journal.observers.append(records.append)
        session.send(sent)
        for _ in range(steps):
            session.step()
    states = [(record.now_ns, record.state) for record in records if isinstance(record, StepRecord)]
    loop = Runtime(build(settings)).loop
    if not is_guarded:
        loop.mode.guards[:] = [one for one in loop.mode.guards if not isinstance(one, CollisionGuard | ImpactGuard)]

    def batch() -> float:
        loop.restart(0)
        loop.activate(0)
        loop.submit(0, sent)
        loop.update_goal(*states[0])
        steps_before, started = loop.control_steps, time.thread_time()
        for now_ns, state in states:
            loop.step(now_ns, state)
        assert loop.control_steps - steps_before == steps, loop.fault
        return (time.thread_time() - started) / steps

    return batch


def osc_rig() -> Rig:
    """An FR3 under robosuite's law, with actions as robosuite takes them."""
    held = {"interpolation": "hold", "parts": {"arm": {"type": "delta_pose", "scale": [0.05] * 3 + [0.5] * 3}}}
    return Rig("fr3", {"controllers": {"arm": {"type": "OSC_POSE"}}, "actions": held, "rates": {"goal": 20}})


def rig_batch(rig: Rig, move: Callable[[Rig], object]) -> Callable[[], float]:
    """The median step inside a running simulation."""
    durations: list[float] = []
    timed(rig.loop, "step", durations)

    def batch() -> float:
        rig.reset()
        durations.clear()
        move(rig)
        return statistics.median(durations)

    return batch


def play_actions(rig: Rig) -> None:
    rig.play(ACTIONS)


def move_to_a_pose(rig: Rig) -> None:
    rig.send_pose_goal((0.45, 0.2, 0.4))
    rig.advance(STEPS / 500)


def robosuite_batch() -> Callable[[], float]:
    """The median of its controller's step inside its running simulation, with the `mj_step1` that the step reads."""
    env, model_durations, law_durations = make_env(stock_part("OSC_POSE")), [], []
    timed(env.sim, "step1", model_durations)
    timed(env.robots[0].part_controllers["right"], "run_controller", law_durations)

    def batch() -> float:
        model_durations.clear()
        law_durations.clear()
        for action in ACTIONS:
            env.step(np.append(action, 0.0))
        return statistics.median(map(sum, zip(model_durations, law_durations, strict=True)))

    return batch


def print_profile() -> None:
    """The median time of each stage of the step with `OSC_POSE`."""
    rig = osc_rig()
    loop, whole = rig.loop, []
    stages = {
        "reading the state, with the tool's pose": [(loop, "_prepare"), (loop._commander, "_measure")],
        "the reference, and judging the goal": [(loop._commander, "_advance_reference")],
        "the law, with its Jacobian, inertia and bias": [(loop.assembly, "compute")],
        "the guards": [(guard, check) for guard in loop.mode.guards for check in ("check_state", "check_effect")],
        "the limits on effort": [(loop.mode.output_limits, "command")],
    }
    timed(loop, "step", whole)
    for _ in range(ROUNDS // 4):
        play_actions(rig)
    left = statistics.median(whole)
    for stage, calls in stages.items():
        # One stage at a time, so that the timers of the others do not add to it.
        durations: list[list[float]] = [[] for _ in calls]
        for (owner, method), own in zip(calls, durations, strict=True):
            timed(owner, method, own)
        for _ in range(ROUNDS // 4):
            play_actions(rig)
        for owner, method in calls:
            delattr(owner, method)
        seconds = sum(map(statistics.median, durations))
        left -= seconds
        print(f"  {stage:50} {seconds * 1e6:8.1f} us")
    print(f"  {'the rest: the loop itself, and the record':50} {left * 1e6:8.1f} us")


def collision_cost_us(sent: Input, **overrides: object) -> float:
    """What the two collision guards add to a step of the FR3, over two seconds of a move."""
    settings = load_settings("fr3", overrides)
    batches = [our_batch(settings, sent, steps=1000, is_guarded=is_guarded) for is_guarded in (True, False)]
    return statistics.median(batches[0]() - batches[1]() for _ in range(ROUNDS // 2)) * 1e6


def tree(arms: int, folder: Path) -> tuple[Settings, JointGoal]:
    """Arms of 7 joints on one base, 2 m apart."""
    parts, names = ['<robot name="tree"><link name="base"/>'], []
    for arm, joint in np.ndindex(arms, 7):
        names.append(f"a{arm}j{joint}")
        parts.append(
            f'<link name="{names[-1]}_link"><inertial><mass value="1"/>'
            '<inertia ixx=".01" iyy=".01" izz=".01"/></inertial></link>'
            f'<joint name="{names[-1]}" type="revolute"><parent link="{f"{names[-2]}_link" if joint else "base"}"/>'
            f'<child link="{names[-1]}_link"/><origin xyz="{0 if joint else 2 * arm} 0 .1"/>'
            f'<axis xyz="0 {joint % 2} {1 - joint % 2}"/>'
            '<limit lower="-3" upper="3" effort="50" velocity="3"/></joint>'
        )
    (path := folder / f"tree_{arms}.urdf").write_text("".join(parts) + "</robot>")
    return load_config(path), JointGoal(tuple(names), (1.0,) * len(names))


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def memory_mb(settings: Settings, goal: JointGoal) -> float:
    """What a loop and its plant add to a fresh process, once the flight recorder is full."""
    before = resident_mb()
    with Session(settings) as session:
        session.send(goal)
        for _ in range(8000):
            session.step()
        return resident_mb() - before


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = tree(1, Path(folder)), tree(10, Path(folder))
        batches = {
            "robosuite": robosuite_batch(),
            "fr3_osc": rig_batch(Rig("fr3_osc"), move_to_a_pose),
            "OSC_POSE": rig_batch(osc_rig(), play_actions),
            "7": our_batch(*small),
            "70": our_batch(*large),
        }
        rounds = [{name: batch() for name, batch in batches.items()} for _ in range(ROUNDS)]  # interleaved
        us = {name: statistics.median(times[name] for times in rounds) * 1e6 for name in batches}
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            sizes = pool.starmap(memory_mb, (large, small), chunksize=1)
    ratio("step of fr3_osc / robosuite's OSC_POSE", us["fr3_osc"], us["robosuite"], "us", 0.5)
    ratio("step with our OSC_POSE / robosuite's", us["OSC_POSE"], us["robosuite"], "us", 0.5)
    print_profile()
    ratio("step of 70 joints / of 7", us["70"], us["7"], "us", 10)
    ratio("memory of 70 joints / of 7", *sizes, "MB", 10)
    joints = tuple(f"fr3_joint{number}" for number in range(1, 8))
    for what, sent in (
        ("a pose goal", PoseGoal((0.45, 0.2, 0.4))),
        ("a goal for all joints", JointGoal(joints, (1.2, 0.2, -0.5, -1.6, 0.8, 2.2, 0.0))),
    ):
        ratio(f"collision guards, {what} / their budget", collision_cost_us(sent), 15, "us", 1)
    low = [0.0, 0.75, 0.0, -2.27, 0.0, 3.02, 0.785]
    print(f"collision guards, 1 cm over the table: {collision_cost_us(PoseGoal((0.5, 0.3, 0.01)), home=low):.1f} us")


if __name__ == "__main__":
    main()
