"""A scene to step by hand, for SuperDex programs that write their own loop."""

import math

import mujoco
import numpy as np

from superdex_ros.components.actor import Actor, StillScene
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.mjcf import compile_spec
from superdex_ros.model.spec import body_name
from superdex_ros.sim.mjspec import add_servo, build_world, usual_servo_gains

_MAX_TIMESTEP = 0.001  # s


class Scene(StillScene):
    """Bots with a fixed base, under gravity. They touch neither each other nor the floor."""

    def __init__(self) -> None:
        self._bodies: dict[Actor, _Body] = {}

    def add(self, actor: Actor) -> None:
        self._bodies[actor] = _Body(actor)

    def remove(self, actor: Actor) -> None:
        del self._bodies[actor]

    def step(self, dt: float) -> None:
        """Advance by `dt` seconds. External forces last for this one step."""
        for body in self._bodies.values():
            body.step(dt)


class _Body:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        spec = build_world(actor.prefab)
        for link in actor.prefab.links:
            spec.body(body_name(link.name)).gravcomp = 0.0 if link.has_gravity else 1.0
        for joint in actor.prefab.dof_joints:
            add_servo(spec, joint.name, 0.0, 0.0, math.inf)
        self._model = compile_spec(spec)
        self._data = mujoco.MjData(self._model)
        kinematics = Kinematics(actor.prefab)
        kinematics.set_state(np.array(actor.prefab.default_pose))
        friction = [joint.friction for joint in actor.prefab.dof_joints]
        self._usual_gains = np.transpose(usual_servo_gains(kinematics.mass_matrix(), friction))

    def step(self, dt: float) -> None:
        actor, model, data = self._actor, self._model, self._data
        if actor.servo_target is not None:
            kp, kd = np.transpose([actor.servo_gains.get(dof, usual) for dof, usual in enumerate(self._usual_gains)])
            model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = kp, -kp, -kd
            data.ctrl[:] = actor.servo_target
        substeps = math.ceil(dt / _MAX_TIMESTEP)
        model.opt.timestep = dt / substeps
        data.qpos[:], data.qvel[:], data.qfrc_applied[:] = actor.position, actor.velocity, actor.external_forces
        mujoco.mj_step(model, data, substeps)
        actor.position, actor.velocity = data.qpos.copy(), data.qvel.copy()
        actor.external_forces = np.zeros(model.nv)
