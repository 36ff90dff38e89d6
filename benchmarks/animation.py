"""Draw docs/images/pick_and_place.gif from a run of the example on both profiles."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from superdex_ros import Rig
from superdex_ros.sim.camera import Renderer

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "examples"))
from pick_and_place import pick_and_place  # noqa: E402

FRAME_S = 0.16  # of simulated time, shown in half of that
CAMERA = {
    "type": "SENSOR_CAMERA",
    "pose": {"translation": [1.35, 0.75, 0.62]},
    "params": {"image_width": 360, "image_height": 300, "look_at": [0.27, 0.08, 0.3], "fov_vertical_deg": 40},
}


def frames_of(profile: str) -> list[np.ndarray]:
    arm, frames = Rig(profile, {"sim": {"scene": "table_cube"}, "sensors": {"eye": CAMERA}}), []
    renderer = Renderer(arm.plant.model, "eye", arm.session.sim.cameras["eye"].params)

    def draw_if_due() -> None:
        if arm.time >= len(frames) * FRAME_S:
            frames.append(renderer.render(arm.plant.data.qpos))

    arm.session.after_step = draw_if_due
    pick_and_place(arm, (0.45, 0.0, 0.0), (0.4, 0.25, 0.0))
    renderer.close()
    return frames


if __name__ == "__main__":
    runs = [frames_of(profile) for profile in ("fr3_hand", "ur5e_robotiq")]
    rows = [np.hstack([run[min(index, len(run) - 1)] for run in runs]) for index in range(max(map(len, runs)) + 5)]
    palette = Image.fromarray(np.vstack(rows[::10])).quantize(128, method=Image.Quantize.FASTOCTREE)
    first, *rest = (Image.fromarray(row).quantize(palette=palette, dither=Image.Dither.NONE) for row in rows)
    file = ROOT / "docs/images/pick_and_place.gif"
    first.save(file, save_all=True, append_images=rest, duration=round(FRAME_S * 500), loop=0, optimize=True)
