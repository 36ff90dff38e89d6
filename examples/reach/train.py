"""Trains the reaching policy with Stable-Baselines3's SAC, and exports it to ONNX.

python train.py [--steps N] [--output FILE]
"""

import argparse
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from task import Reach

from superdex_ros import Rig

HERE = Path(__file__).parent
EPISODE_STEPS = 200
# Training takes fewer control and physics steps than deployment, which about halves its time.
COARSE = {"rates": {"control": 200}, "sim": {"timestep": 0.005}}


class Features(BaseFeaturesExtractor):
    """The joints, and the way to the target at two scales: a coarse one, and one that saturates beyond a few cm."""

    def __init__(self, space: gymnasium.spaces.Dict) -> None:
        super().__init__(space, features_dim=9)

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        way = observation["target"] - observation["tool"]
        return torch.cat([observation["joints"], 4 * way, way / (0.04 + way.norm(dim=1, keepdim=True))], dim=1)


class Exported(torch.nn.Module):
    """The actor, with one input for each observation."""

    def __init__(self, model: SAC) -> None:
        super().__init__()
        self.actor, self.names = model.actor, list(model.observation_space.spaces)

    def forward(self, *values: torch.Tensor) -> torch.Tensor:
        return self.actor(dict(zip(self.names, values, strict=True)), deterministic=True)


def train(steps: int) -> SAC:
    env = gymnasium.wrappers.TimeLimit(Reach(Rig(HERE / "robot.yaml", COARSE)), EPISODE_STEPS)
    network = {"features_extractor_class": Features, "net_arch": [128, 128]}
    options = {"learning_rate": lambda share_left: 1.5e-3 * share_left, "gamma": 0.7, "batch_size": 128}
    model = SAC("MultiInputPolicy", env, policy_kwargs=network, seed=0, device="cpu", **options)
    model.learn(steps, progress_bar=True)
    env.close()
    return model


def export(model: SAC, path: Path) -> None:
    actor = Exported(model)
    example = tuple(torch.zeros(1, *space.shape) for space in model.observation_space.values())
    torch.onnx.export(actor, example, path, input_names=actor.names, output_names=["actions"], dynamo=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the reaching policy.")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--output", type=Path, default=HERE / "reach.onnx")
    options = parser.parse_args()
    torch.set_num_threads(1)  # more only slow so small a network
    export(train(options.steps), options.output)
    print(f"wrote {options.output}")
