"""The same 5 s of actions, given to robosuite and to us on the same Panda: how far apart are the tool's paths?"""

import sys
import tempfile
from pathlib import Path

import mujoco
import numpy as np
from panda import make_env, our_settings, stock_part

from superdex_ros.loop import Action
from superdex_ros.sim import Session

SITE, ACTIONS, STEPS_PER_ACTION = "gripper0_right_grip_site", 100, 25


def tool_position(model: mujoco.MjModel, qpos: np.ndarray) -> np.ndarray:
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_kinematics(model, data)
    return data.site(SITE).xpos.copy()


def compare(kind: str) -> float:
    part = stock_part(kind)
    env = make_env(part)
    random, width = np.random.default_rng(0), env.action_dim - 1
    waves = np.sin(np.outer(np.arange(ACTIONS), random.uniform(0.2, 0.4, width)) + random.uniform(0, 6, width))
    paths = []
    with tempfile.TemporaryDirectory() as folder, Session(our_settings(env, part, Path(folder))) as session:
        plant = session.sim.plant
        # These keep off the joint limits, where robosuite carries on and we stop.
        for action in np.where(np.arange(width) < 3, -0.5, -0.15) * waves + random.normal(0, 0.1, waves.shape):
            env.step([*action, 0.0])
            session.send(Action(tuple(action)))
            for _ in range(STEPS_PER_ACTION):
                session.step()
            paths.append(
                [tool_position(env.sim.model._model, env.sim.data.qpos), tool_position(plant.model, plant.data.qpos)]
            )
    theirs, ours = np.swapaxes(paths, 0, 1)
    apart, length = np.linalg.norm(ours - theirs, axis=1).max(), np.linalg.norm(np.diff(theirs, axis=0), axis=1).sum()
    print(f"{kind}: the tool's paths are at most {apart * 1e3:.4f} mm apart, over a path of {length:.2f} m")
    return float(apart)


if __name__ == "__main__":
    sys.exit(max(compare(kind) for kind in ("OSC_POSE", "JOINT_POSITION")) > 0.001)
