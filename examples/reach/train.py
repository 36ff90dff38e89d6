"""Trains a small network that moves an FR3's flange to a target, and exports it to ONNX.

The arms act on the network's own outputs, in a kinematic model. Each update follows the gradient of
the distance that is left after one action, which the Jacobian gives exactly.

    python train.py [--updates N] [--output FILE]
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tqdm import trange

from superdex_ros.loop import build
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.settings import load_settings

HERE = Path(__file__).parent
TARGETS = np.array([[0.3, -0.3, 0.25], [0.6, 0.3, 0.65]])  # the corners of a box, in m
SCALE = 0.08  # rad for an action of 1, as in robot.yaml
ARMS, EPISODE_STEPS, HIDDEN = 128, 60, (96, 96)
# Inside the network: joints as they are, the tool about the box's centre, and the way to the target enlarged.
FEATURES = np.block(
    [
        [np.eye(7), np.zeros((7, 6))],
        [np.zeros((3, 7)), 3 * np.eye(3), -10 * np.eye(3)],
        [np.zeros((3, 10)), 10 * np.eye(3)],
    ]
)
CENTRE = np.concatenate([np.zeros(7), TARGETS.mean(axis=0), TARGETS.mean(axis=0)])


def train(updates: int) -> list[np.ndarray]:
    """Returns each layer's weights, with the bias as their last row."""
    loop = build(load_settings("fr3"))
    robot, kinematics = loop.robot, Kinematics(loop.robot.prefab, loop.assembly.tool)
    random = np.random.default_rng(0)
    layers = [
        random.normal(0, inputs**-0.5, (inputs + 1, outputs)) * 0.5 for inputs, outputs in pairwise((13, *HIDDEN, 7))
    ]
    moments = [np.zeros((2, *layer.shape)) for layer in layers]
    joints, targets = np.tile(robot.home, (ARMS, 1)), random.uniform(*TARGETS, (ARMS, 3))
    tools, jacobians = np.zeros((ARMS, 3)), np.zeros((ARMS, 3, 7))
    for update in trange(1, updates + 1, desc="training", disable=None):
        fresh = random.random(ARMS) < 1 / EPISODE_STEPS
        targets[fresh] = random.uniform(*TARGETS, (fresh.sum(), 3))
        joints[fresh & (random.random(ARMS) < 0.2)] = robot.home
        for arm in range(ARMS):
            kinematics.set_state(joints[arm])
            tools[arm], jacobians[arm] = kinematics.root_from_tool().p, kinematics.tool_jacobian()[:3]
        signals = [(np.hstack([joints - robot.home, tools, targets]) - CENTRE) @ FEATURES]
        for layer in layers:
            signals.append(np.tanh(signals[-1] @ layer[:-1] + layer[-1]))
        step = SCALE * signals[-1]
        # Close a third of the gap, in small steps, while drifting toward the home posture where that is free.
        miss = np.einsum("aij,aj->ai", jacobians, step) - (targets - tools) / 3
        spare = np.eye(7) - np.linalg.pinv(jacobians) @ jacobians
        drift = np.einsum("aij,aj->ai", spare, step + 0.1 * (joints - robot.home))
        pull = miss / np.sqrt((miss**2).sum(axis=1, keepdims=True) + 0.003**2)
        gradient = np.einsum("aij,ai->aj", jacobians, pull) + 3 * drift + 0.5 * step
        for index in reversed(range(len(layers))):
            gradient = gradient * (1 - signals[index + 1] ** 2)
            change = np.vstack([signals[index].T @ gradient, gradient.sum(axis=0)]) / ARMS
            gradient = gradient @ layers[index][:-1].T
            mean, square = moments[index]  # Adam
            mean += 0.1 * (change - mean)
            square += 0.001 * (change**2 - square)
            rate = 2e-3 * (1 - update / updates) * np.sqrt(1 - 0.999**update) / (1 - 0.9**update)
            layers[index] -= rate * mean / (np.sqrt(square) + 1e-8)
        joints = np.clip(joints + step + random.normal(0, 0.003, joints.shape), robot.lower, robot.upper)
    return layers


def export(layers: list[np.ndarray], path: Path) -> None:
    first = FEATURES @ layers[0][:-1]
    layers = [np.vstack([first, layers[0][-1] - CENTRE @ first]), *layers[1:]]
    names = ["obs", *(f"hidden{index}" for index in range(len(layers) - 1)), "actions"]
    nodes, constants = [], []
    for index, layer in enumerate(layers):
        constants += [
            numpy_helper.from_array(part.astype(np.float32), f"{name}{index}")
            for name, part in (("w", layer[:-1]), ("b", layer[-1]))
        ]
        nodes.append(helper.make_node("Gemm", [names[index], f"w{index}", f"b{index}"], [f"sum{index}"]))
        nodes.append(helper.make_node("Tanh", [f"sum{index}"], [names[index + 1]]))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, width])]
        for name, width in (("obs", 13), ("actions", 7))
    ]
    graph = helper.make_graph(nodes, "reach", *ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the reaching policy.")
    parser.add_argument("--updates", type=int, default=15_000)
    parser.add_argument("--output", type=Path, default=HERE / "reach.onnx")
    options = parser.parse_args()
    export(train(options.updates), options.output)
    print(f"wrote {options.output}")
