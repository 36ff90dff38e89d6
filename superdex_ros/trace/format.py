"""The trace's header and messages. `docs/traces.md` describes every field.

Each message is int64 fields, then either arrays of float64 of a fixed size or one string. In CDR
those need no padding, so the messages of a topic, laid end to end, are a numpy structured array.
"""

import dataclasses
import hashlib
import itertools
import json
import re
import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from superdex_ros import __version__
from superdex_ros.arrays import Array
from superdex_ros.loop.control_loop import ControlLoop
from superdex_ros.loop.records import ArrivalRecord, GoalRecord, Record, StepRecord
from superdex_ros.loop.state import State, wrench_sensors
from superdex_ros.model.transform import TransformRT
from superdex_ros.settings.load import as_data

FORMAT_VERSION = 1
HEADER_NAME = "superdex_ros"
CDR_HEADER = b"\0\1\0\0"  # little-endian

STEP, GOAL, ARRIVAL, EVENT = "/trace/step", "/trace/goal", "/trace/arrival", "/trace/event"
_STATE_INTEGERS = ("index", "time_ns", "state_age_ns", "state_oldest")
INTEGERS = {
    STEP: (*_STATE_INTEGERS, "pass_index", "goal_step", "commanded"),
    GOAL: (*_STATE_INTEGERS, "goal_period_ns", "control_period_ns", "was_set", "action_id", "pose_leads"),
    ARRIVAL: ("index", "time_ns", "action_id", "accepted"),
    EVENT: ("index", "time_ns"),
}
_PACKERS = {topic: struct.Struct(f"<4s{len(names)}q") for topic, names in INTEGERS.items()}


def model_hash(description: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def make_header(loop: ControlLoop) -> dict[str, Any]:
    """Everything that is needed to read and to replay the loop's records."""
    robot, tool = loop.robot, loop.assembly.tool
    description = dataclasses.asdict(robot.prefab)
    for link in description["links"]:
        link["shapes"] = ()  # only for looks, and they name paths on this machine
    classes = {one.name: type(one.instance) for one in loop.assembly.controllers}
    bounds = {
        "lower": robot.lower,
        "upper": robot.upper,
        "velocity": robot.velocity_limit,
        "effort": robot.effort_limit,
        "effort_rate": robot.effort_rate,
        "tracking_error": loop.tracking.joint_limit,
    }
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "config": as_data(robot.settings),
        "description": description,
        "model_hash": model_hash(description),
        "joints": robot.joint_names,
        "units": [robot.unit(joint) for joint in range(robot.size)],
        "on_effort": robot.on_effort.tolist(),
        "on_position": robot.on_position.tolist(),
        "arm": loop.assembly.arm.tolist(),
        "tool": tool and {"link": tool.link, "offset": dataclasses.asdict(tool.link_from_tool.as_pose())},
        "takes_pose": loop.takes_pose,
        "controller_classes": {name: f"{kind.__module__}:{kind.__qualname__}" for name, kind in classes.items()},
        "gains": loop.assembly.gains(),
        "bounds": {name: values.tolist() for name, values in bounds.items()},
        "parts": {name: part.joints.tolist() for name, part in loop.layout.parts.items()},
        "arrays": _array_sizes(loop),
    }


def _array_sizes(loop: ControlLoop) -> dict[str, dict[str, int]]:
    """A field that could only repeat another, or be empty, is left out: an hour has 1.8 million steps."""
    robot, n = loop.robot, loop.robot.size
    state = {"state_position": n, "state_velocity": n, "state_wrench": 6 * len(wrench_sensors(robot))}
    altered = n if len(robot.continuous) or robot.settings.state.velocity_from else 0
    step = state | {"position": altered, "velocity": altered, "reference_position": n, "reference_velocity": n}
    step |= {"tool_pose": 7 * loop.takes_pose, "reference_pose": 7 * loop.takes_pose}
    step |= {f"output_{controller.name}": n for controller in loop.assembly.controllers}
    efforts, positions = n * bool(len(robot.on_effort)), n * bool(len(robot.on_position))
    step |= {"actuated": efforts, "command_effort": efforts, "command_position": positions}
    goal = state | {"goal_position": n, "goal_velocity": n, "goal_effort": n, "goal_pose": 7 * bool(loop.assembly.tool)}
    goal |= {f"slice_{name}": part.width for name, part in loop.layout.parts.items()}
    return {
        topic: {name: size for name, size in sizes.items() if size} for topic, sizes in ((STEP, step), (GOAL, goal))
    }


def message_definition(topic: str, header: Mapping[str, Any]) -> str:
    lines = [f"int64 {name}" for name in INTEGERS[topic]]
    arrays = header["arrays"].get(topic)
    lines += (
        [f"float64[{size}] {name}" for name, size in zip(_ros_names(arrays), arrays.values(), strict=True)]
        if arrays
        else ["string json"]
    )
    return "\n".join(lines) + "\n"


def _ros_names(names: Iterable[str]) -> list[str]:
    """As ROS allows field names: in lower case, with single underscores between words, and all different."""
    taken: list[str] = []
    for name in names:
        candidate = plain = re.sub("_+", "_", name.lower()).rstrip("_")
        for number in itertools.count(2):
            if candidate not in taken:
                break
            candidate = f"{plain}_{number}"
        taken.append(candidate)
    return taken


def message_dtype(topic: str, header: Mapping[str, Any]) -> np.dtype[np.void]:
    """Of a step or goal message without its CDR header."""
    arrays = [(name, "<f8", (size,)) for name, size in header["arrays"][topic].items()]
    return np.dtype([*((name, "<i8") for name in INTEGERS[topic]), *arrays])


def unpack_text_message(topic: str, data: bytes) -> dict[str, Any]:
    packer = _PACKERS[topic]
    integers = dict(zip(INTEGERS[topic], packer.unpack_from(data)[1:], strict=True))
    return integers | dict(json.loads(data[packer.size + 4 : -1]))


class Packer:
    """Turns a record into its topic and its CDR bytes. What a record lacks is NaN."""

    def __init__(self, header: Mapping[str, Any]) -> None:
        self._blanks = {
            topic: {name: np.full(size, np.nan).tobytes() for name, size in sizes.items()}
            for topic, sizes in header["arrays"].items()
        }
        self._outputs = [f"output_{name}" for name in header["controller_classes"]]
        self._slices = {name: size for name, size in header["arrays"][GOAL].items() if name.startswith("slice_")}
        self._periods = [round(1e9 / header["config"]["rates"][name]) for name in ("goal", "control")]

    def pack(self, record: Record) -> tuple[str, bytes]:
        if isinstance(record, StepRecord):
            return STEP, self._step(record)
        if isinstance(record, GoalRecord):
            return GOAL, self._goal(record)
        if isinstance(record, ArrivalRecord):
            detail = {"input": vars(record.sent)} if record.sent else {"refusal": record.refusal, "cause": record.cause}
            integers = (record.index, record.now_ns, record.id, not record.refusal)
            return ARRIVAL, _with_text(ARRIVAL, integers, {"kind": record.kind, **detail})
        return EVENT, _with_text(EVENT, (record.index, record.now_ns), {"kind": record.kind, **record.detail})

    def _step(self, record: StepRecord) -> bytes:
        command = record.command
        arrays = {
            "position": record.position,
            "velocity": record.velocity,
            "reference_position": record.reference_position,
            "reference_velocity": record.reference_velocity,
            "tool_pose": _pose(record.tool_pose),
            "reference_pose": _pose(record.reference_pose),
            "actuated": record.actuated,
            "command_effort": command.effort if command else None,
            "command_position": command.position if command else None,
        }
        arrays.update(zip(self._outputs, record.outputs or (), strict=False))
        integers = (record.pass_index, record.pass_index == 0, command is not None)
        return self._with_state(STEP, record, record.state, integers, arrays)

    def _goal(self, record: GoalRecord) -> bytes:
        goal = record.goal
        arrays = {
            "goal_position": goal.position,
            "goal_velocity": goal.velocity,
            "goal_effort": goal.effort,
            "goal_pose": _pose(goal.pose),
        }
        if record.action is not None:
            cuts = np.cumsum(list(self._slices.values()))[:-1]
            arrays.update(zip(self._slices, np.split(np.array(record.action, dtype=np.float64), cuts), strict=True))
        integers = (*self._periods, record.was_set, record.id, goal.pose_leads)
        return self._with_state(GOAL, record, record.state, integers, arrays)

    def _with_state(
        self, topic: str, record: Record, state: State, integers: tuple[int, ...], arrays: dict[str, Array | None]
    ) -> bytes:
        arrays.update(state_position=state.motion[0], state_velocity=state.motion[1], state_wrench=state.wrenches)
        age_ns = record.now_ns - state.received_ns
        parts = [_PACKERS[topic].pack(CDR_HEADER, record.index, record.now_ns, age_ns, state.oldest, *integers)]
        for name, blank in self._blanks[topic].items():
            values = arrays.get(name)
            parts.append(blank if values is None else values.tobytes())
        return b"".join(parts)


def _pose(pose: TransformRT | None) -> Array | None:
    return None if pose is None else np.array(pose.p + pose.q)


def _with_text(topic: str, integers: tuple[int, ...], detail: Mapping[str, Any]) -> bytes:
    text = json.dumps(detail, default=lambda value: value.tolist()).encode() + b"\0"
    return _PACKERS[topic].pack(CDR_HEADER, *integers) + struct.pack("<I", len(text)) + text
