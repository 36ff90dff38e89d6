"""A simulated hour of fr3_osc at 500 Hz, fully recorded: does memory stay flat, and what does `explain` cost?"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tqdm import trange

from superdex_ros.testing import Rig


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


with tempfile.TemporaryDirectory() as folder:
    path, sizes, random = Path(folder, "hour.mcap"), [], np.random.default_rng(0)
    with Rig("fr3_osc", trace=path) as arm:
        for _ in trange(1200, desc="simulating", disable=None):
            arm.send_pose_goal(random.uniform([0.38, -0.2, 0.35], [0.55, 0.2, 0.6]))
            arm.advance(3)
            sizes.append(resident_mb())
    print(f"resident after 1, 30 and 60 minutes: {sizes[19]:.0f}, {sizes[599]:.0f} and {sizes[-1]:.0f} MB")
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "superdex_ros", "explain", str(path)], check=False)
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
    print(f"explained {path.stat().st_size / 1e6:.0f} MB in {time.monotonic() - started:.0f} s and {peak_mb:.0f} MB")
