"""Makes a position arm give way to a push, as if its tool hung on a spring and a damper."""

from dataclasses import dataclass

import numpy as np

from superdex_ros.components import Actor, TransformRT


@dataclass
class AdmittanceParams:
    mass: float = 8.0  # kg
    damping: float = 150.0  # N s/m
    stiffness: float = 400.0  # N/m


@dataclass
class AdmittanceObsv:
    wrist: np.ndarray  # the signal of the sensor that the config names "wrist", in the tool's frame
    world_from_ee: TransformRT
    tool_jacobian: np.ndarray
    dt: float


@dataclass
class AdmittanceTarget:
    target_pose: np.ndarray


class Admittance:
    def __init__(self, actor: Actor) -> None:
        self.actor, self.params = actor, AdmittanceParams()
        self.reset()

    def reset(self) -> None:
        self.offset, self.velocity = np.zeros(3), np.zeros(3)  # of the tool, in world axes

    def compute_output(self, obsv: AdmittanceObsv, target: AdmittanceTarget) -> None:
        params = self.params
        force = obsv.world_from_ee.rotation_matrix() @ obsv.wrist[:3]
        self.velocity += (
            (force - params.damping * self.velocity - params.stiffness * self.offset) / params.mass * obsv.dt
        )
        self.offset += self.velocity * obsv.dt
        jacobian, twist = obsv.tool_jacobian, np.concatenate([self.offset, np.zeros(3)])
        give = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(6), twist)
        # On position joints a controller hands the servo a pose. The loop limits its speed and its range.
        self.actor.set_articulated_target_pose(target.target_pose + give)
