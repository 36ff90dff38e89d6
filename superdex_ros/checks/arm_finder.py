"""Finding the arms in a bare description, with the tool frame of each."""

import re

import numpy as np

from superdex_ros.errors import InputError
from superdex_ros.model.groups import ARM, Group
from superdex_ros.model.jaws import LEAST_STROKE
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.prefab import BotPrefab, Link
from superdex_ros.model.robot import RobotModel
from superdex_ros.model.transform import TransformRT

# In the order of preference. Each may have _link, _site or _frame after it.
_TOOL_NAMES = (
    *("tool0", "tcp", "attachment", "grip", "end_effector", "ee", "gripper_?frame"),
    *("pinch", "grasp", "eef", "tool", "flange", "gripper"),
)
_FINGER_JOINT = re.compile("finger|jaw|grip|claw|knuckle|thumb", re.IGNORECASE)
# A palm is often called the gripper, or the fixed jaw.
_FINGER_LINK = re.compile("^(?!.*(fixed|static)).*(finger|jaw|claw|knuckle|thumb)", re.IGNORECASE)
_LEAST_ARM_JOINTS = 5  # of its own, for a branch to be one of several arms and not a finger of a hand

Dofs = tuple[int, ...]


def find_tools(prefab: BotPrefab) -> dict[str, str]:
    """The tool link of each arm, by a name for that arm."""
    chains = {link.name: prefab.chain(link.name) for link in prefab.links}
    joints = {name: tuple(prefab.dofs_of(chain)) for name, chain in chains.items()}
    driven = {joint.name for joint in prefab.actuated_joints()}
    bodies = [name for name, chain in chains.items() if joints[name] and not _is_on_a_finger(chain, chains)]
    if not bodies:  # a gripper or a hand, with no arm
        bodies = [name for name in chains if joints[name]]
    moved = [name for name in bodies if any(link.joint.name in driven for link in chains[name])]
    if not moved:
        problem = f"only the fingers have actuators ({', '.join(sorted(driven))}), so the arm's joints are passive"
        raise InputError(f"{problem}, as in a model that is moved by a mocap body. Give them actuators")
    branches = {joints[name] for name in moved}
    ends = [one for one in branches if not any(set(one) < set(other) for other in branches)]
    ends = _without_linkages(ends, prefab)
    wrists = sorted({_without_fingers(end, ends) or end for end in ends})
    trunk = set.intersection(*map(set, wrists))
    arms = [wrist for wrist in wrists if len(wrist) - len(trunk) >= _LEAST_ARM_JOINTS] or [max(wrists, key=len)]
    tools = [_tool_among([chains[name] for name in chains if joints[name] == arm], prefab) for arm in arms]
    if len(tools) == 1:
        return {ARM: tools[0]}
    return dict(zip(_arm_names([prefab.dof_joints[arm[-1]].name for arm in arms]), tools, strict=True))


def jaw_ends(robot: RobotModel, arm: Group, jaw: int) -> dict[str, float] | None:
    """The positions `open` and `closed` of a single jaw. It is closed where it is nearer to the wrist's axis."""
    limits = (float(robot.lower[jaw]), float(robot.upper[jaw]))
    if not np.isfinite(limits).all():
        return None
    by_joint = {link.joint.name: link for link in robot.prefab.links}
    wrist, finger = (by_joint[robot.joint_names[dof]] for dof in (arm.joints[-1], jaw))
    kinematics, axis, distances = Kinematics(robot.prefab), np.array(wrist.joint.axis), []
    for limit in limits:
        kinematics.set_state(np.where(robot.mask([jaw]), limit, robot.home))
        on_wrist = kinematics.world_from_link(wrist.name).inverse() * kinematics.world_from_link(finger.name)
        center = np.add((on_wrist * TransformRT(translation=finger.center_of_mass)).p, wrist.joint_from_link)
        distances.append(np.linalg.norm(np.cross(center, axis)) / np.linalg.norm(axis))
    if abs(distances[1] - distances[0]) < LEAST_STROKE:
        return None
    return {"open": limits[int(np.argmax(distances))], "closed": limits[int(np.argmin(distances))]}


def _without_linkages(ends: list[Dofs], prefab: BotPrefab) -> list[Dofs]:
    """The branches, less those that only follow some joints of another, as a balancer or a parallelogram's rod does."""
    leaders = [joint.mimic.joint if joint.mimic else joint.name for joint in prefab.dof_joints]
    moved_by = {end: {leaders[dof] for dof in end} for end in ends}
    return [end for end in ends if not any(moved_by[end] < other for other in moved_by.values())]


def _without_fingers(end: Dofs, ends: list[Dofs]) -> Dofs:
    """The branch up to where it forks into short ones, which are fingers that no name gives away."""
    forks = [(tuple(dof for dof in end if dof in other), other) for other in ends]
    return min((fork for fork, other in forks if max(len(end), len(other)) - len(fork) < _LEAST_ARM_JOINTS), key=len)


def _is_on_a_finger(chain: list[Link], chains: dict[str, list[Link]]) -> bool:
    """Whether a joint of this chain moves a finger. A joint that carries fingers is a wrist, whatever its name."""
    for link in chain:
        if link.joint.num_dofs and _FINGER_LINK.search(f"{link.name} {link.joint.name}"):
            return True
        if link.joint.num_dofs and _FINGER_JOINT.search(link.joint.name):
            beyond = [other[-1] for other in chains.values() if link in other[:-1] and other[-1].joint.num_dofs]
            if all(one.joint.mimic for one in beyond):
                return True
    return False


def _tool_among(chains: list[list[Link]], prefab: BotPrefab) -> str:
    """Among the links of an arm's last body: one with a usual name, or else its palm, or else its furthest."""
    names = [chain[-1].name for chain in chains]
    palms = [str(link.parent) for link in prefab.links if link.parent in names and link.joint.num_dofs]
    patterns = [re.compile(f"(?<![a-z]){word}(_link|_site|_frame)?$", re.IGNORECASE) for word in _TOOL_NAMES]
    deepest_first = [chain[-1].name for chain in sorted(chains, key=len, reverse=True)]
    named = [name for pattern in patterns for name in deepest_first if pattern.search(name)]
    if named and palms:  # a flange may have a usual name too, and the frame between the fingers is further out
        kinematics = Kinematics(prefab)
        wrist = kinematics.world_from_link(names[0])
        return max(named, key=lambda name: round(wrist.distance_to(kinematics.world_from_link(name))[0], 3))
    if named or palms:
        return [*named, *palms][0]
    tips = [chain for chain in chains if not any(link.parent == chain[-1].name for link in prefab.links)]
    shared: list[Link] = [links[0] for links in zip(*tips, strict=False) if all(link is links[0] for link in links)]
    return shared[-1].name


def _arm_names(joints: list[str]) -> list[str]:
    """What tells these joints' names apart, such as left and right, or else numbers."""
    words = [re.findall("[A-Za-z0-9]+", joint) for joint in joints]
    for names in zip(*words, strict=False):
        if len(set(names)) == len(names) and all(name[0].isalpha() for name in names):
            return list(names)
    return [f"{ARM}_{number}" for number in range(1, len(joints) + 1)]
