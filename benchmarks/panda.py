"""robosuite's Panda, and a config that runs the same model and controller file here."""

import json
import logging
from pathlib import Path
from typing import Any

from superdex_ros.settings import Settings, load_settings

ARM = [f"robot0_joint{number}" for number in range(1, 8)]
FINGERS = [f"gripper0_right_finger_joint{number}" for number in (1, 2)]


def stock_part(kind: str) -> dict[str, Any]:
    logging.disable(logging.WARNING)  # its advice on macros and optional robots
    from robosuite.controllers import load_part_controller_config

    return dict(load_part_controller_config(default_controller=kind))


def make_env(part: dict[str, Any]) -> Any:
    import robosuite

    controller = {"type": "BASIC", "body_parts": {"right": part | {"gripper": {"type": "GRIP"}}}}
    screens = {"has_renderer": False, "has_offscreen_renderer": False, "use_camera_obs": False}
    return robosuite.make(
        "Lift", robots="Panda", ignore_done=True, initialization_noise=None, controller_configs=controller, **screens
    )


def our_settings(env: Any, part: dict[str, Any], folder: Path) -> Settings:
    (folder / "panda.xml").write_text(env.model.get_xml())
    (folder / "part.json").write_text(json.dumps(part))
    start = {name: float(env.sim.data.get_joint_qpos(name)) for name in ARM + FINGERS}
    config = {
        "description": "panda.xml",
        "gravity": "loop",
        "home": start,
        "tool": {"link": "gripper0_right_grip_site"},
        "rates": {"goal": 20, "control": 500},
        "sim": {"timestep": 0.002},
        "delay": 0,
        "limits": {"effort_rate": 1e9, "velocity": 10},  # robosuite has neither
        "drivers": {"arm": {"joints": ARM, "p": 600, "d": 30}, "hand": {"interface": "position", "joints": FINGERS}},
        "robosuite": {"file": "part.json", "joints": ARM, "gripper": False},
    }
    (folder / "panda.yaml").write_text(json.dumps(config))
    return load_settings(folder / "panda.yaml")
