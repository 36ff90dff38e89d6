"""Paths, small robots and misbehaving components that several tests use."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from superdex_ros.checks.config import load_config
from superdex_ros.loop import State, build
from superdex_ros.runtime.state_merger import state_values
from superdex_ros.settings import load_settings, profile_names
from superdex_ros.settings.load import as_data

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "test" / "data"
EXAMPLES = ROOT / "examples"
FR3 = [f"fr3_joint{number}" for number in range(1, 8)]
MS = 1_000_000
# For tests that take the joints anywhere in their ranges.
NO_COLLISIONS = {"obstacles": {"table": None}, "collision": {"ignore": [["*", "*"]]}}
BARE_ARMS = [name for name in profile_names() if not load_settings(name).gripper]
NO_FEEDFORWARD = {"controllers": {"arm": {"feedforward": False}}}


def vendor_file(name):
    """Other people's robot files are not part of this repository."""
    path = Path(os.environ.get("SUPERDEX_ROS_VENDOR_FILES", ROOT.parent / "shared")) / name
    if not path.exists():
        pytest.skip(f"{name} is absent; SUPERDEX_ROS_VENDOR_FILES names the folder that has it")
    return path


def search_path():
    """PYTHONPATH for a subprocess that imports the package, and the components in this file."""
    return os.pathsep.join([str(ROOT), str(ROOT / "test"), os.environ.get("PYTHONPATH", "")])


def make_loop(profile="fr3", **overrides):
    return build(load_config(profile, overrides))


class Stepper:
    """A loop with no plant: a test gives the state, or the arm is taken to be exactly on its reference."""

    def __init__(self, profile="fr3", **overrides):
        self.loop = make_loop(profile, **overrides)
        self.position, self.velocity = self.loop.robot.home.copy(), np.zeros(self.loop.robot.size)
        self.now = 0
        self.period = round(1e9 / self.loop.settings.rates.control)
        self.loop.activate(0)

    @property
    def state(self):
        return State.of(self.position, self.velocity, self.now)

    def send(self, sent):
        arrival = self.loop.submit(self.now, sent, self.state)
        self.loop.update_goal(self.now, self.state)
        return arrival

    def step(self, follow=False):
        record = self.loop.step(self.now, self.state)
        self.now += self.period
        if follow and record.command:
            self.position = record.reference_position.copy()
        return record

    def follow(self, count):
        return [self.step(follow=True) for _ in range(count)]


def at_rest(position):
    """The values of a state message for these positions."""
    return state_values(position, position, np.zeros(len(position)))


def chain_urdf(names, extra=""):
    """A serial arm of 1 kg links on alternating axes."""
    parts, parent = ['<robot name="chain"><link name="base"/>'], "base"
    for index, name in enumerate(names):
        parts.append(
            f'<link name="link_{name}"><inertial><origin xyz="0 0 0.05"/><mass value="1"/>'
            '<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="link_{name}"/>'
            f'<origin xyz="0 0 0.1"/><axis xyz="0 {index % 2} {1 - index % 2}"/>'
            '<limit lower="-3" upper="3" effort="50" velocity="10"/></joint>'
        )
        parent = f"link_{name}"
    return "".join(parts) + extra + "</robot>"


def fr3_with_hand(write):
    """Overrides that add a finger on a position driver of its own, and a second that mimics it."""
    finger = (
        '<link name="{0}_link"><inertial><mass value="0.05"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5"/></inertial>'
        '</link><joint name="{0}" type="prismatic"><parent link="fr3_link8"/><child link="{0}_link"/>'
        '<axis xyz="0 {1} 0"/><limit lower="0" upper="0.04" effort="70" velocity="0.2"/>{2}</joint>'
    )
    hand = finger.format("finger", 1, "") + finger.format("other_finger", -1, '<mimic joint="finger"/>')
    urdf = (ROOT / "config/models/fr3.urdf").read_text().replace("</robot>", hand + "</robot>")
    driver = {"type": "forward_command_controller", "interface": "position", "joints": ["finger"]}
    return {"description": str(write("fr3_hand.urdf", urdf)), "drivers": {"hand": driver}}


def two_fr3s(write, model="fr3"):
    """A config for two FR3s in one description. The right one is turned by a quarter turn."""
    urdf = (ROOT / f"config/models/{model}.urdf").read_text()
    inner = urdf[urdf.index('<link name="fr3_link0"') : urdf.index("</robot>")]
    parts, drivers, controllers = ['<robot name="two"><link name="table"/>'], {}, {}
    profile = as_data(load_settings("fr3"))
    for side, place in (("left", 'xyz="0 0.5 0"'), ("right", 'xyz="0 -0.5 0" rpy="0 0 -1.5707963"')):
        parts += [
            inner.replace("fr3_", f"{side}_"),
            f'<joint name="{side}_mount" type="fixed"><parent link="table"/><child link="{side}_link0"/>',
            f"<origin {place}/></joint>",
        ]
        joints = [f"{side}_joint{number}" for number in range(1, 8)]
        drivers[f"{side}_arm"] = profile["drivers"]["superdex_arm"] | {"joints": joints}
        controllers[side] = profile["controllers"]["arm"] | {"group": side}
    config = {
        "description": str(write("two.urdf", "".join(parts) + "</robot>")),
        "gravity": "firmware",
        "home": list(profile["home"]) * 2,
        "armature": list(profile["armature"]) * 2,
        "groups": {side: {"tool": {"link": f"{side}_link8"}} for side in ("left", "right")},
        "drivers": drivers,
        "controllers": controllers,
    }
    return write("two.yaml", config)


class Scripted:
    """Returns whatever `Scripted.law` does with the tick."""

    law = None

    def __init__(self, actor):
        self.actor = actor

    def reset(self):
        pass

    def bind(self, tick):
        return (tick,)

    def compute_output(self, tick):
        return type(self).law(self, tick)


SCRIPTED = {"arm": {"type": "support:Scripted"}}


@dataclass
class FlakyObsv:
    time: float
    dof_positions: np.ndarray


class Flaky:
    """A small steady torque, and an exception after half a second."""

    def __init__(self, actor):
        pass

    def reset(self):
        pass

    def compute_output(self, obsv: FlakyObsv):
        if obsv.time > 0.5:
            raise ValueError("<b>out of</b> luck")
        return np.full(len(obsv.dof_positions), 0.1)


class Steady(Flaky):
    def compute_output(self, obsv: FlakyObsv):
        return np.full(len(obsv.dof_positions), 0.1)


class Shoving(Flaky):
    def compute_output(self, obsv: FlakyObsv):
        return 30.0 * np.eye(len(obsv.dof_positions))[0]


class Spring(Steady):
    @dataclass
    class Params:
        kp: float
        kd: float


def save_onnx(path, weights, metadata=None, recurrent=False):
    """actions = obs @ weights, plus, if recurrent, a state that counts the calls."""
    onnx = pytest.importorskip("onnx", reason="pip install onnx, which has no rosdep key")
    helper, numpy_helper = onnx.helper, onnx.numpy_helper

    def tensor(name, width):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, width])

    constants = [numpy_helper.from_array(np.asarray(weights, dtype=np.float32), "w")]
    inputs, outputs = [tensor("obs", len(weights))], [tensor("actions", len(weights[0]))]
    nodes = [helper.make_node("MatMul", ["obs", "w"], ["product" if recurrent else "actions"])]
    if recurrent:
        constants.append(numpy_helper.from_array(np.full((1, 1), 0.01, dtype=np.float32), "step"))
        nodes += [
            helper.make_node("Add", ["h_in", "step"], ["h_out"]),
            helper.make_node("Add", ["product", "h_out"], ["actions"]),
        ]
        inputs, outputs = [*inputs, tensor("h_in", 1)], [*outputs, tensor("h_out", 1)]
    graph = helper.make_graph(nodes, "policy", inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return str(path)
