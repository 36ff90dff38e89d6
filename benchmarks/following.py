"""How closely the default settings follow a stream and a trajectory, beside two laws like those of other packages."""

import numpy as np
from streams import PATHS, play, stream, swing

from superdex_ros import Rig

POSES = {"type": "pose", "rotation": False}
ROOMY = {"tracking_distance": 0.3, "tracking_angle": 1}
POSTURE = {"type": "NULLSPACE_POSTURE", "add": True, "params": {"kp": 10, "kd": 2}}
# These are our own laws with those packages' default gains and their handling of goals, and not their code.
PEERS = {
    "like CRISP (500 N/m)": {
        "controllers": {
            "arm": {"params": {"kp_p": 500, "kd_p": 45, "kp_r": 30, "kd_r": 4, "max_translation_error": 0.1}},
            "posture": POSTURE,
        },
        "actions": {"interpolation": "hold", "parts": {"arm": POSES}},
        "limits": ROOMY,
    },
    "like Deoxys (OSC, kp 150)": {
        "controllers": {"arm": {"type": "OSC_POSE", "params": {"kp": 150}}, "posture": None},
        "actions": {"interpolation": "linear", "parts": {"arm": POSES}},
        "limits": ROOMY,
    },
}
LAG_TARGETS = {("fr3", 30): 50, ("fr3", 100): 25, ("ur5e", 30): 50, ("ur5e_position", 30): 70, ("gen3", 30): 70}
SECONDS = (4.0, 4.3, 4.6)  # a stream stops dead after each of these, and so in several directions


def measure(robot: str, overrides: dict, rate: int, kind: str) -> tuple[list[float], float, float]:
    """The lag on each path, the worst RMS error apart from it, and the worst overshoot, in ms and mm."""
    lags, errors, overshoots = [], [], []
    with Rig(robot, overrides) as arm:
        for path in PATHS.values():
            for seconds in SECONDS:
                arm.reset()
                run = stream(arm, path, np.arange(round(seconds * rate) + 1) / rate, kind)
                overshoots.append(run.overshoot * 1e3)
            lags.append((lag := run.lag) * 1e3)
            errors.append(run.error(lag) * 1e3)
    return lags, max(errors), max(overshoots)


def verdict(value: float, target: float) -> str:
    return f"at most {target:g}: {'met' if round(value, 6) <= target else 'MISSED'}"


def main() -> None:
    print(f"Streams of poses. The lags are for: {', '.join(PATHS)}")
    rows = [(f"{robot}, {rate} Hz", robot, {}, rate, "pose") for robot, rate in LAG_TARGETS]
    rows += [(f"fr3, 30 Hz, {name}", "fr3_osc", peer, 30, "pose action") for name, peer in PEERS.items()]
    for label, robot, overrides, rate, kind in rows:
        lags, error, overshoot = measure(robot, overrides, rate, kind)
        line = f"{label:38} lag {' '.join(f'{lag:3.0f}' for lag in lags)} ms"
        rest = f"error {error:4.1f} mm, overshoot {overshoot:4.1f} mm"
        if target := LAG_TARGETS.get((robot, rate)):
            line, rest = f"{line}, {verdict(max(lags), target)}", f"{rest}, {verdict(overshoot, 10)}"
        print(f"{line:96}{rest}", flush=True)
    print("A timed trajectory of 4 s: the worst joint's RMS error, and when it is reported as reached")
    rows = [(robot, robot, {}) for robot in ("fr3", "ur5e", "ur5e_position", "gen3")]
    rows += [(f"fr3, {name}", "fr3_osc", peer) for name, peer in PEERS.items()]
    for label, robot, overrides in rows:
        with Rig(robot, overrides) as arm:
            error, late = play(arm, *swing(arm))
        end = f"{late * 1e3:.0f} ms after its end" if np.isfinite(late) else "blocked short of its end"
        print(f"{label:38} {error * 1e3:5.1f} mrad, {end}{'' if overrides else f', {verdict(error * 1e3, 5)}'}")


if __name__ == "__main__":
    main()
