"""A config for a bare robot description, with gains that follow from its inertia and the control rate."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.checks.collisions import nearest_obstacle
from superdex_ros.checks.hold import Gains, HoldTrial, rounded
from superdex_ros.checks.stability import POSES, Stability
from superdex_ros.checks.trial import ControllerTrial
from superdex_ros.drivers import make_drivers
from superdex_ros.errors import InputError, errors_in_file
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.model.collision.model import CollisionModel
from superdex_ros.model.groups import group_entries, make_groups
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.load import load_bot_prefab_from_file
from superdex_ros.model.prefab import BotPrefab, Joint
from superdex_ros.model.robot import EFFORT_LIMITS_PER_S, USUAL_EFFORT_RATE, RobotModel
from superdex_ros.safety.clearances import TOOL_CLEARANCE
from superdex_ros.settings.load import Data, settings_from
from superdex_ros.settings.merge import merge
from superdex_ros.settings.schema import DEFAULT_MODE, Settings
from superdex_ros.settings.shapes import TABLE

DRIVER = "superdex_arm"
_MAX_FREQUENCY = 50.0  # rad/s, of a joint whose neighbours are free
_PHASE_LAG = 0.25  # rad that sampling and delay may cost at that frequency
_GAIN_MARGIN = 1.5
_INERTIA_POSES = 50
_TOOL_NAMES = ("tool0", "tcp", "attachment_site", "grip_site", "end_effector_link", "ee_link", "flange")


def suggest(path: Path, overrides: Mapping[str, Any]) -> Data:
    """A config for this description. Of `overrides`, the rates, the delay and the base's mounting shape it."""
    prefab = load_bot_prefab_from_file(path)
    joints = prefab.actuated_joints()
    if not joints:
        raise InputError(f"{path}: the description has no joint to drive")
    names = [joint.name for joint in joints]
    data: Data = {
        "description": str(path.resolve()),
        "gravity": "firmware",
        "home": {joint.name: joint.clamped(round(joint.default_position, 4)) for joint in joints},
        "armature": {joint.name: _armature(joint) for joint in joints if not joint.armature} or None,
        "tool": {"link": _tool_link(prefab)},
        "drivers": {DRIVER: {"type": "joint_trajectory_controller", "interface": "position", "joints": names}},
    }
    data |= {key: overrides[key] for key in ("rates", "delay", "fix_base", "base_pose") if key in overrides}
    with errors_in_file(str(path)):
        robot = RobotModel(_settings(data, path), prefab)
        data |= _table(data, path, robot)
    free, locked, gravity = _survey(robot)
    stated = robot.effort_limit[robot.driven]
    acceleration = robot.by_kind((3.0, 1.0))[robot.driven]
    friction = robot.friction[robot.driven]
    effort = np.where(np.isinf(stated), 2 * (gravity + friction) + 5 * locked * acceleration, stated)
    data["limits"] = {
        "effort": {
            name: rounded(value) for name, value, limit in zip(names, effort, stated, strict=True) if np.isinf(limit)
        }
        or None
    }
    if effort.max() * EFFORT_LIMITS_PER_S > USUAL_EFFORT_RATE:
        data["limits"]["effort_rate"] = _by_name(names, np.maximum(effort * EFFORT_LIMITS_PER_S, USUAL_EFFORT_RATE))
    # A limit that is set would hold for streams too, so only a joint that is too weak for the default gets one.
    bearable = _by_name(names, 0.3 * effort / locked)
    weak = {name: bearable[name] for name, usual in zip(names, acceleration, strict=True) if bearable[name] < usual}
    data["reference"] = {"acceleration": weak or None}
    frequency = min(_MAX_FREQUENCY, _PHASE_LAG / (robot.delay + robot.dt / 2))
    for _ in range(30):
        # A joint is light while its neighbours give way, and heavy once they hold: stiff for the first,
        # and damped for between the two.
        kp = frequency**2 * free
        kd = 1.6 * np.sqrt(kp * np.minimum(np.sqrt(free * locked), 2 * free))
        settings = _settings(_with_gains(data, names, (kp, kd), (kp, kd)), path)
        trial = RobotModel(settings, prefab)
        hold = HoldTrial(trial, make_drivers(settings, trial.driver_joints), settings.sim.timestep).gains_that_pass(kp)
        if hold is None:
            break
        if _is_stable(_with_gains(data, names, (_GAIN_MARGIN * kp, _GAIN_MARGIN * kd), hold), path, prefab):
            return _with_gains(data, names, (kp, kd), hold)
        frequency *= 0.8
    raise InputError(f"{path}: no stable gains were found. Check the description's inertias")


def _settings(data: Data, path: Path) -> Settings:
    return settings_from(data, {"": str(path)})


def _table(data: Data, path: Path, robot: RobotModel) -> Data:
    """The mounting plane as an obstacle, unless the robot is already on or under it at home, as one that hangs is."""
    table: Data = {"obstacles": {TABLE: {"type": "plane", "frame": "base"}}}
    settings = _settings(data | table, path)
    model = CollisionModel(robot, make_groups(robot, group_entries(settings), settings), settings)
    return {} if nearest_obstacle(model, robot.home, TOOL_CLEARANCE) else table


def _with_gains(data: Data, names: list[str], law: Gains, hold: Gains) -> Data:
    kp, kd, p, d = (_by_name(names, values) for values in (*law, *hold))
    controller = {"type": "BASIC_JSC_PD", "feedforward": True, "params": {"kp": kp, "kd": kd}}
    result: Data = merge(
        data, {"drivers": {DRIVER: {"interface": "effort", "p": p, "d": d}}, "controllers": {"arm": controller}}
    )
    return result


def _is_stable(data: Data, path: Path, prefab: BotPrefab) -> bool:
    loop = ControlLoop(_settings(data, path), prefab)
    return Stability(ControllerTrial(loop, DEFAULT_MODE)).judge(loop.robot.sample_poses(POSES), advise=False).passed


def _survey(robot: RobotModel) -> tuple[Array, Array, Array]:
    """Each driven joint's least inertia with the others free, its most with them locked, and its most gravity."""
    kinematics, driven = Kinematics(robot.prefab), robot.driven
    free, locked, gravity = [], [], []
    for pose in robot.sample_poses(_INERTIA_POSES):
        kinematics.set_state(pose)
        mass = robot.coupled(kinematics.mass_matrix())[np.ix_(driven, driven)]
        free.append(1 / np.linalg.inv(mass).diagonal())
        locked.append(mass.diagonal())
        gravity.append(abs(kinematics.gravity()[driven]))
    return np.min(free, axis=0), np.max(locked, axis=0), np.max(gravity, axis=0)


def _armature(joint: Joint) -> float:
    """Estimate the rotor's inertia in kg m^2, which most descriptions leave out. An FR3's is 0.002 of its torque."""
    by_strength = 0.002 * joint.effort_limit if joint.effort_limit > 0 else 0.02
    return rounded(max(min(by_strength, 0.2), joint.friction / 5, 1e-4))


def _tool_link(prefab: BotPrefab) -> str:
    """A link with one of the usual names, or else the end of the longest chain before it branches into fingers."""
    chains = {link.name: prefab.chain(link.name) for link in prefab.links}
    depth = {name: sum(link.joint.num_dofs == 1 for link in chain) for name, chain in chains.items()}
    moving = [name for name in chains if depth[name]]
    for suffix in _TOOL_NAMES:
        if named := [name for name in moving if name.endswith(suffix)]:
            return named[0]
    deepest = [chains[name] for name in moving if depth[name] == max(depth.values())]
    tips = [chain for chain in deepest if not any(link.parent == chain[-1].name for link in prefab.links)]
    shared = [links[0].name for links in zip(*tips, strict=False) if all(link is links[0] for link in links)]
    return shared[-1] if depth[shared[-1]] else tips[0][-1].name


def _by_name(names: list[str], values: Array) -> dict[str, float]:
    return {name: rounded(value) for name, value in zip(names, values, strict=True)}
