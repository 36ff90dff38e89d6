"""A config for a bare robot description, with gains that follow from its inertia and the control rate."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.checks.arm_finder import find_tools, jaw_ends
from superdex_ros.checks.collisions import nearest_obstacle
from superdex_ros.checks.hold import Gains, HoldTrial, rounded
from superdex_ros.checks.home_finder import good_home
from superdex_ros.checks.inertias import doubts, has_no_mass
from superdex_ros.checks.stability import POSES, Stability
from superdex_ros.checks.trial import ControllerTrial
from superdex_ros.drivers import make_drivers
from superdex_ros.errors import InputError, errors_in_file
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.model.collision.model import CollisionModel
from superdex_ros.model.groups import ARM, Groups, group_entries, make_groups
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.load import is_mjcf, load_bot_prefab_from_file
from superdex_ros.model.mjcf import compile_spec, load_spec
from superdex_ros.model.mjcf_overlaps import opening_where_fingers_meet
from superdex_ros.model.prefab import BotPrefab, Joint
from superdex_ros.model.robot import EFFORT_LIMITS_PER_S, USUAL_EFFORT_RATE, RobotModel
from superdex_ros.motion.limits import DEFAULT_GOAL_ERROR
from superdex_ros.safety.clearances import TOOL_CLEARANCE
from superdex_ros.settings.load import Data, settings_from
from superdex_ros.settings.merge import merge
from superdex_ros.settings.schema import DEFAULT_MODE, Settings
from superdex_ros.settings.shapes import TABLE

DRIVER = "superdex_arm"
_MAX_FREQUENCY = 50.0  # rad/s, of a joint whose neighbours are free
_PHASE_LAG = 0.25  # rad that sampling and delay may cost at that frequency
_FASTEST_WITH_FRICTION = 1.5  # times that frequency
_GAIN_MARGIN = 1.5
_INERTIA_POSES = 50
_SHAPING_KEYS = ("rates", "delay", "fix_base", "base_pose", "xacro_arguments")
_NOTICEABLE_OPENING = 0.02
_DAMPING_SHARE = 0.4  # of the effort that friction leaves, at a joint's top speed

log = logging.getLogger(__name__)


def suggest(path: Path, overrides: Mapping[str, Any]) -> Data:
    """A config for this description. Of `overrides`, the rates, the delay, the mounting and xacro's arguments count."""
    prefab = load_bot_prefab_from_file(path, overrides.get("xacro_arguments"))
    with errors_in_file(str(path)):
        data = _on_position(path, prefab, {key: overrides[key] for key in _SHAPING_KEYS if key in overrides})
    for doubt in doubts(prefab):
        log.warning("in %s, %s", path.name, doubt)
    # With no masses, any gain or effort limit would be made up. A position servo needs neither.
    return data if has_no_mass(prefab) else _on_effort(data, path, prefab)


def _on_position(path: Path, prefab: BotPrefab, given: Data) -> Data:
    """A config with the description's arms, a home pose and the table, that drives every joint by position."""
    if not (joints := prefab.actuated_joints()):
        raise InputError("the description has no joint to drive")
    names = [joint.name for joint in joints]
    data: Data = given | {
        "description": str(path.resolve()),
        "gravity": "firmware",
        "home": {joint.name: joint.clamped(round(joint.default_position, 4)) for joint in joints},
        "armature": {joint.name: _armature(joint) for joint in joints if not joint.armature} or None,
        "drivers": {DRIVER: {"type": "joint_trajectory_controller", "interface": "position", "joints": names}},
    }
    robot = RobotModel(_settings(data, path), prefab)
    arms = {name: {"tool": {"link": link}} for name, link in find_tools(robot.prefab).items()}
    data |= {"groups": arms} if len(arms) > 1 else arms[ARM]
    # The mounting plane is an obstacle, unless the robot is already on or under it, as one that hangs is.
    table: Data = {"obstacles": {TABLE: {"type": "plane", "frame": "base" if len(arms) == 1 else prefab.links[0].name}}}
    settings = _settings(data | table, path)
    groups = make_groups(robot, group_entries(settings), settings)
    if len(groups.arms) == len(groups.fingers) == 1 and (jaws := groups.grippers[0].jaws) and not jaws.open:
        data["gripper"] = jaw_ends(robot, groups.arms[0], int(groups.fingers[0]))
    elif is_mjcf(path):
        data = merge(data, _closed_where_fingers_meet(path, robot, groups))
    collisions, home = CollisionModel(robot, groups, settings), robot.home
    has_own_home = any(joint.default_position not in (0, joint.clamped(0.0)) for joint in joints)
    if not has_own_home:
        for arm in groups.arms:
            home = good_home(robot, arm, collisions, home)
        data["home"] = dict(zip(names, home[robot.driven].tolist(), strict=True))
    return data if nearest_obstacle(collisions, home, TOOL_CLEARANCE) else data | table


def _closed_where_fingers_meet(path: Path, robot: RobotModel, groups: Groups) -> Data:
    """The keys for each gripper whose fingers meet before their joint's limit. Empty, it would seem to hold."""
    model, entries = compile_spec(load_spec(path)), {}
    for gripper in groups.grippers:
        jaws, names = gripper.jaws, robot.names(gripper.joints)
        if jaws and jaws.open and (opening := opening_where_fingers_meet(model, robot, gripper)) > _NOTICEABLE_OPENING:
            ends = {"open": jaws.position(1), "closed": jaws.position(opening)}
            entries[gripper.name] = {
                key: dict(zip(names, end.round(5).tolist(), strict=True)) for key, end in ends.items()
            }
    if len(groups.arms) == 1:
        return entries
    return {"groups": {name: ends | {"joints": list(ends["open"])} for name, ends in entries.items()}}


def _on_effort(data: Data, path: Path, prefab: BotPrefab) -> Data:
    """That config with every joint on effort, and with limits and gains that suit it."""
    robot = RobotModel(_settings(data, path), prefab)
    names = robot.driven_names
    free, locked, gravity = _survey(robot)
    stated = robot.effort_limit[robot.driven]
    acceleration = robot.by_kind((3.0, 1.0))[robot.driven]
    friction, damping = robot.friction[robot.driven], robot.damping[robot.driven]
    speed = np.minimum(robot.by_kind((2.0, 0.5)), robot.velocity_limit)[robot.driven]
    needed = 2 * (gravity + friction) + damping * speed / _DAMPING_SHARE + 5 * locked * acceleration
    effort = np.where(np.isinf(stated), needed, stated)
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
    attainable = _DAMPING_SHARE * np.maximum(effort - friction, 0.1 * effort) / damping.clip(1e-9)
    slow = {name: rounded(top) for name, top, usual in zip(names, attainable, speed, strict=True) if top < usual / 2}
    data["reference"] = {"acceleration": weak or None, "velocity": slow or None}
    frequency = min(_MAX_FREQUENCY, _PHASE_LAG / (robot.delay + robot.dt / 2))
    stiction_error = robot.by_kind(DEFAULT_GOAL_ERROR)[robot.driven] * 0.7
    for _ in range(30):
        # A joint is light while its neighbours give way, and heavy once they hold: stiff for the first,
        # and damped for between the two. One that friction would stop short of its goal is stiffer.
        kp = np.clip(friction / stiction_error, frequency**2 * free, (_FASTEST_WITH_FRICTION * frequency) ** 2 * free)
        kd = 1.6 * np.sqrt(kp * np.minimum(np.sqrt(free * locked), 2 * free))
        settings = _settings(_with_gains(data, names, (kp, kd), (kp, kd)), path)
        trial = RobotModel(settings, prefab)
        hold = HoldTrial(trial, make_drivers(settings, trial.driver_joints), settings.sim.timestep).gains_that_pass(kp)
        if hold is None:
            break
        if _is_stable(_with_gains(data, names, (_GAIN_MARGIN * kp, _GAIN_MARGIN * kd), hold), path, prefab):
            return _with_gains(data, names, (kp, kd), hold)
        frequency *= 0.8
    advice, weakest = "Check the description's inertias", int(np.argmax(gravity / effort))
    if gravity[weakest] > effort[weakest]:
        advice = (
            f"The arm's weight takes an effort of up to {gravity[weakest]:.3g} at {names[weakest]}, whose limit is "
            f"{effort[weakest]:g}. Check the description's effort limits and masses"
        )
    raise InputError(f"{path}: no stable gains were found. {advice}")


def _settings(data: Data, path: Path) -> Settings:
    return settings_from(data, {"": str(path)})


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


def _by_name(names: list[str], values: Array) -> dict[str, float]:
    return {name: rounded(value) for name, value in zip(names, values, strict=True)}
