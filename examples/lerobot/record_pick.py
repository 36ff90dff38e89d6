"""Records scripted picks in simulation, with LeRobot's own recording loop and dataset writer.

python record_pick.py FOLDER [--episodes N]
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lerobot.datasets import LeRobotDataset
from lerobot.processor import make_default_processors
from lerobot.scripts.lerobot_record import record_loop
from lerobot.teleoperators import TeleoperatorConfig
from lerobot.utils.feature_utils import hw_to_dataset_features

from lerobot_robot_superdex import SuperdexLeader, SuperdexLeaderConfig, SuperdexSim, SuperdexSimConfig
from superdex_ros import Rig

CONFIG = str(Path(__file__).with_name("robot.yaml"))
FPS = 30
SCATTER = 0.04  # m, of the cube about its place in the scene. The first episode has none


@TeleoperatorConfig.register_subclass("scripted_pick")
@dataclass(kw_only=True)
class ScriptedPickConfig(SuperdexLeaderConfig):
    mode: str = "default"
    x: float = 0.45  # m, of the cube
    y: float = 0.0


class ScriptedPick(SuperdexLeader):
    """A second simulated arm, which a script leads in place of a hand."""

    def __init__(self, config: ScriptedPickConfig) -> None:
        super().__init__(config, Rig("fr3_hand"))
        self.events = {"exit_early": False}  # by which it tells LeRobot's loop that the episode is over
        self._openings = self._script(config.x, config.y)

    def get_action(self) -> dict[str, float]:
        opening = next(self._openings)
        self.arm.advance(1 / FPS)
        return super().get_action() | {"gripper.pos": opening}

    def _script(self, x: float, y: float) -> Iterator[float]:
        """Moves the arm, and yields the gripper's opening for each frame."""
        for height in (0.12, 0.022):
            yield from self._move([x, y, height], opening=1.0)
        yield from [0.0] * FPS
        yield from self._move([x, y, 0.15], opening=0.0)
        self.events["exit_early"] = True
        while True:
            yield 0.0

    def _move(self, position: list[float], opening: float) -> Iterator[float]:
        goal = self.arm.send_pose_goal(position)
        while goal.status == "active":
            yield opening


def record(folder: Path, episodes: int) -> None:
    random, processors = np.random.default_rng(0), make_default_processors()
    with SuperdexSim(SuperdexSimConfig(config=CONFIG, fps=FPS)) as robot:
        features = hw_to_dataset_features(robot.action_features, "action")
        features |= hw_to_dataset_features(robot.observation_features, "observation")
        dataset = LeRobotDataset.create("local/pick", FPS, features, root=folder, robot_type=robot.name)
        for episode in range(episodes):
            robot.arm.reset()
            x, y, z = robot.arm.objects["cube"].translation
            x, y = np.add((x, y), random.uniform(-SCATTER, SCATTER, 2) * bool(episode))
            robot.arm.place("cube", [x, y, z])
            with ScriptedPick(ScriptedPickConfig(x=x, y=y)) as leader:
                options = {"teleop": leader, "dataset": dataset, "single_task": "Pick up the cube"}
                record_loop(robot, leader.events, FPS, *processors, control_time_s=math.inf, **options)
            assert robot.arm.holding, "the cube was missed"
            dataset.save_episode()
        dataset.finalize()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Record scripted picks as a LeRobot dataset.")
    parser.add_argument("folder", type=Path, help="a new folder for the dataset")
    parser.add_argument("--episodes", type=int, default=1)
    arguments = parser.parse_args()
    record(arguments.folder, arguments.episodes)
    print(f"wrote {arguments.folder}")
