"""Poses, Jacobians, inertia and gravity, with MuJoCo as a calculator that is never stepped."""

from dataclasses import dataclass

import mujoco
import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.model.mjcf import compile_spec
from superdex_ros.model.prefab import BotPrefab
from superdex_ros.model.spec import GRAVITY, body_name, build_spec
from superdex_ros.model.transform import TransformRT, from_pose, transform, wxyz

# How far MuJoCo's pipeline has run for the present state.
_NOTHING, _POSES, _CENTRES, _VELOCITIES = range(4)


@dataclass(frozen=True)
class Tool:
    """The frame that pose goals move: a link, and an offset on it."""

    link: str
    link_from_tool: TransformRT


class Kinematics:
    """The robot at one state. Each quantity is computed when it is first asked for.

    Jacobians are 6 x n in world axes, linear rows first. Every array is the caller's own.
    """

    def __init__(self, prefab: BotPrefab, tool: Tool | None = None) -> None:
        spec = build_spec(prefab)
        # Without a tool, the tool frame is the root's.
        tool = tool or Tool(prefab.links[0].name, TransformRT())
        offset = tool.link_from_tool
        spec.body(body_name(tool.link)).add_body(name="/tool", pos=offset.p, quat=wxyz(offset.q))
        self._model = model = compile_spec(spec)
        self._data = data = mujoco.MjData(model)
        self._size = int(model.nv)
        self._bodies = {name: model.body(body_name(name)).id for name in prefab.link_names}
        self._tool = model.body("/tool").id
        self._qpos, self._qvel, self._gravity = data.qpos, data.qvel, model.opt.gravity
        self._poses = list(zip(data.xpos, data.xquat, strict=True))
        self._inertia_layout = (data.M, model.M_rownnz, model.M_rowadr, model.M_colind)
        self._stage = _NOTHING
        self._world_from_tool: TransformRT | None = None
        self._position: Array = np.zeros(self._size)
        self._velocity: Array | None = None
        self.world_from_root = from_pose(prefab.world_from_root)
        self._root_from_world = None if self.world_from_root.is_identity() else self.world_from_root.inverse()
        self._root_axes = self.world_from_root.inverse().rotation_matrix()

    def set_state(self, position: Array, velocity: Array | None = None) -> None:
        """Set the joint positions and velocities, by default at rest. The arrays are kept, and must not change."""
        self._position, self._velocity, self._stage, self._world_from_tool = position, velocity, _NOTHING, None

    def world_from_link(self, link: str) -> TransformRT:
        return self._pose(self._bodies[link])

    def world_from_tool(self) -> TransformRT:
        if self._world_from_tool is None:
            self._world_from_tool = self._pose(self._tool)
        return transform(self._world_from_tool.q, self._world_from_tool.p)

    def root_from_tool(self) -> TransformRT:
        pose = self.world_from_tool()
        return pose if self._root_from_world is None else self._root_from_world * pose

    def root_from_tool_at(self, position: Array) -> TransformRT:
        """The tool's pose in the root frame at these joint positions, which become the present state."""
        self.set_state(position)
        return self.root_from_tool()

    def tool_jacobian(self) -> Array:
        self._reach(_CENTRES)
        jacobian = np.empty((6, self._size))
        mujoco.mj_jacBody(self._model, self._data, jacobian[:3], jacobian[3:], self._tool)
        return jacobian

    def root_jacobian(self) -> Array:
        """The tool's Jacobian in the root frame's axes."""
        jacobian = self.tool_jacobian()
        if self._root_from_world is None:
            return jacobian
        return np.reshape(self._root_axes @ jacobian.reshape(2, 3, -1), (6, -1))

    def link_jacobian(self, link: str) -> Array:
        """The Jacobian at the link's centre of mass, as SuperDex's simulator gives it."""
        self._reach(_CENTRES)
        jacobian = np.empty((6, self._size))
        mujoco.mj_jacBodyCom(self._model, self._data, jacobian[:3], jacobian[3:], self._bodies[link])
        return jacobian

    def mass_matrix(self) -> Array:
        """The joint-space inertia, n x n, with the joints' armature."""
        self._reach(_CENTRES)
        mujoco.mj_makeM(self._model, self._data)
        matrix = np.empty((self._size, self._size))
        mujoco.mju_sym2dense(matrix, *self._inertia_layout)
        return matrix

    def bias(self, *, gravity: bool) -> Array:
        """The efforts that cancel Coriolis and centrifugal forces, and gravity if asked."""
        self._reach(_VELOCITIES)
        self._gravity[2] = GRAVITY[2] if gravity else 0.0
        efforts = np.empty(self._size)
        mujoco.mj_rne(self._model, self._data, 0, efforts)
        return efforts

    def gravity(self) -> Array:
        """The efforts that hold the robot up."""
        return self.bias(gravity=True) - self.bias(gravity=False)

    def _pose(self, body: int) -> TransformRT:
        self._reach(_POSES)
        position, rotation = self._poses[body]
        w, x, y, z = rotation.tolist()
        px, py, pz = position.tolist()
        return transform((x, y, z, w), (px, py, pz))

    def _reach(self, stage: int) -> None:
        done = self._stage
        if done >= stage:
            return
        if done < _POSES:
            self._qpos[:] = self._position
            mujoco.mj_kinematics(self._model, self._data)
        if done < _CENTRES <= stage:
            mujoco.mj_comPos(self._model, self._data)
        if stage == _VELOCITIES:
            self._qvel[:] = 0.0 if self._velocity is None else self._velocity
            mujoco.mj_comVel(self._model, self._data)
        self._stage = stage
