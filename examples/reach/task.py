"""The reaching task: bring the FR3's flange to a target. It works on any arm that has robot.yaml as its config."""

import gymnasium
import numpy as np

from superdex_ros import Arm
from superdex_ros.env import ArmEnv

TARGETS = np.array([[0.3, -0.3, 0.25], [0.6, 0.3, 0.65]])  # the corners of a box, in m
STEPS_PER_TARGET = 50


def distance(observation: dict) -> float:
    return float(np.linalg.norm(observation["target"] - observation["tool"]))


def reward(observation: dict, action: np.ndarray) -> float:
    """Nearer is better, and the logarithm makes the last centimetres count. A posture near home is better too."""
    return -np.log1p(distance(observation) / 0.02) - 0.5 * np.square(observation["joints"]).sum()


def draw_target(env: ArmEnv) -> None:
    env.set_observation("target", env.np_random.uniform(*TARGETS))


class MovingTarget(gymnasium.Wrapper):
    """Moves the target now and then, so that the policy learns to start from anywhere, and not only from home."""

    def step(self, action: np.ndarray) -> tuple:
        if self.np_random.random() < 1 / STEPS_PER_TARGET:
            draw_target(self.unwrapped)
        return super().step(action)


def make_env(arm: Arm) -> ArmEnv:
    return ArmEnv(arm, reward, on_reset=draw_target)
