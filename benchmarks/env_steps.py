"""`ArmEnv.step` beside robosuite's Lift: an arm with a hand, a table and a cube, under OSC_POSE at 500 and 20 Hz."""

import statistics
import time

import mujoco
import numpy as np
from panda import make_env, stock_part

from superdex_ros import Rig
from superdex_ros.env import ArmEnv

STEPS, ROUNDS, CONTROL_STEPS = 40, 15, 25
LIKE_LIFT = {
    "rates": {"goal": 20, "control": 500},
    "sim": {"scene": "table_cube", "timestep": 0.002},
    "controllers": {"arm": {"type": "OSC_POSE"}},
    "actions": {
        "interpolation": "hold",
        "parts": {"arm": {"type": "delta_pose", "scale": [0.05] * 3 + [0.5] * 3}, "hand": {"type": "gripper"}},
    },
}


def seconds_per_step(env: object, actions: np.ndarray) -> float:
    env.reset()
    started = time.thread_time()
    for action in actions:
        env.step(action)
    return (time.thread_time() - started) / len(actions)


def physics_seconds(rig: Rig) -> float:
    """What MuJoCo alone takes of one `step`."""
    started = time.thread_time()
    mujoco.mj_step(rig.plant.model, rig.plant.data, CONTROL_STEPS)
    return time.thread_time() - started


def main() -> None:
    rig, random = Rig("fr3_hand", LIKE_LIFT), np.random.default_rng(0)
    ours, theirs, rounds = ArmEnv(rig), make_env(stock_part("OSC_POSE")), []
    for _ in range(ROUNDS):  # interleaved
        actions = random.uniform(-0.3, 0.3, (STEPS, 7))
        times = [seconds_per_step(env, actions) for env in (ours, theirs)]
        loop_s = CONTROL_STEPS * statistics.median(rig.session.runtime.step_durations_ns) / 1e9
        rounds.append([*times, loop_s, physics_seconds(rig)])
    our_s, their_s, loop_s, physics_s = np.median(rounds, axis=0)
    verdict = "met" if their_s / our_s >= 2 else "MISSED"
    print(f"ArmEnv steps a second / robosuite Lift's: {1 / our_s:.0f} / {1 / their_s:.0f} = {their_s / our_s:.2f}")
    print(f"  the target of at least 2 is {verdict}. It allows {their_s / 2 * 1e3:.1f} ms for a step")
    print(f"  ours takes {our_s * 1e3:.1f} ms: {loop_s * 1e3:.1f} in the loop, and {physics_s * 1e3:.1f} in MuJoCo")


if __name__ == "__main__":
    main()
