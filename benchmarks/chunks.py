"""How closely each profile follows a smooth path that comes as late chunks at 30 Hz."""

from collections.abc import Callable

import numpy as np

from superdex_ros import Arm, Rig
from superdex_ros.client.goal_handle import GoalHandle

RATE, ROWS, EVERY_S = 30, 20, 0.2
JOINTS = {"parts": {"arm": {"type": "joint_position", "group": "arm"}}}

Path = Callable[[np.ndarray], np.ndarray]  # from times in s to a row of actions for each


def swing(joints: int) -> Path:
    """Each joint goes up to 0.4 rad from home and back, every 4 s."""
    return lambda times: np.outer(0.2 * (1 - np.cos(0.5 * np.pi * times)), np.sin(0.5 + np.arange(joints)))


def stream_late_chunks(arm: Arm, path: Path, seconds: float, watch: Callable[[], object] = lambda: None) -> GoalHandle:
    """A chunk is asked for every 0.2 s, and is sent 100 to 300 ms later. The path's time zero is now."""
    began, asked = arm.time, np.arange(0, seconds, EVERY_S)
    arrivals = asked + np.random.default_rng(0).uniform(0.1, 0.3, len(asked))
    for due, start in sorted(zip(arrivals, asked, strict=True)):
        while arm.time < began + due:
            arm.advance(0.002)
            watch()
        goal = arm.send_actions(path(start + np.arange(ROWS) / RATE), began + start)
    return goal


def errors(arm: Arm, seconds: float = 8.0) -> tuple[float, float]:
    """The worst joint's RMS error in rad, and the largest error of any velocity in rad/s, after the first second."""
    joints, began, seen = arm["arm"], arm.time, []
    home, path = np.array(list(joints.position.values())), swing(len(joints.joint_names))
    stream_late_chunks(arm, path, seconds, lambda: seen.append(joints.observe())).wait()
    seen = [one for one in seen if one.time > began + 1]
    times = np.array([one.time for one in seen]) - began
    position = np.array([list(one.position.values()) for one in seen])
    velocity = np.array([list(one.velocity.values()) for one in seen])
    rms = np.sqrt(((position - home - path(times)) ** 2).mean(axis=0)).max()
    return rms, abs(velocity - (path(times + 1e-3) - path(times - 1e-3)) / 2e-3).max()


if __name__ == "__main__":
    for profile in ("fr3", "fr3_osc", "gen3", "iiwa14", "ur5e", "ur5e_position"):
        with Rig(profile, {"rates": {"goal": RATE}, "actions": JOINTS}) as rig:
            rms, velocity = errors(rig)
        print(f"chunks on {profile:14} {rms * 1e3:5.1f} mrad RMS (at most 8), velocity within {velocity:.3f} rad/s")
