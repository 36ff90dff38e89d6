"""The reaching task: bring the FR3's flange to a target. It works on any arm that has robot.yaml as its config."""

import numpy as np

from superdex_ros import Arm
from superdex_ros.env import ArmEnv

TARGETS = np.array([[0.3, -0.3, 0.25], [0.6, 0.3, 0.65]])  # the corners of a box, in m
STEPS_PER_TARGET = 50


class Reach(ArmEnv):
    """The target moves now and then, so that a reach may start anywhere, and not only at home."""

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm, reward=self.progress, on_reset=Reach.draw_target)
        self._earlier: dict = {}

    def draw_target(self) -> None:
        self.set_observation("target", self.np_random.uniform(*TARGETS))

    def progress(self, observation: dict, action: np.ndarray) -> float:
        """How many cm nearer the step has brought the flange, less a little for a large action."""
        earlier, self._earlier = self._earlier, observation
        before, after = (np.linalg.norm(earlier["target"] - one["tool"]) for one in (earlier, observation))
        if self.np_random.random() < 1 / STEPS_PER_TARGET:
            self.draw_target()
        return 100 * (before - after) - 0.02 * np.square(action).sum()

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        self._earlier, info = super().reset(seed=seed, options=options)
        return self._earlier, info
