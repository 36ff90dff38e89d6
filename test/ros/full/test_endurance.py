"""A long run at the shipped rates and timeouts. SUPERDEX_ROS_MINUTES and SUPERDEX_ROS_PROFILE choose the run."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
from managed_arm import ManagedArm

from superdex_ros import connect
from superdex_ros.nodes.common.scheduling import CONTROLLER_PRIORITY, SIMULATOR_PRIORITY

MINUTES = float(os.environ.get("SUPERDEX_ROS_MINUTES", "0.5"))
PROFILE = os.environ.get("SUPERDEX_ROS_PROFILE", "fr3")
FILLING_S = 20  # until the flight recorder is full


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def real_time_prefix():
    """What starts a program at a priority between the simulator's and the controller's, where that is permitted.

    A real driver reads its arm in the manager's real-time loop. Here the state reaches the manager through an ordinary
    thread, which our two nodes would starve whenever a virtual machine's host takes CPU time away.
    """
    prefix = ["chrt", "--fifo", str((CONTROLLER_PRIORITY + SIMULATOR_PRIORITY) // 2)]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else []


def test_a_run_through_a_controller_manager_has_no_fault_and_flat_memory(bench):
    pid = ManagedArm(bench, PROFILE, manager_prefix=real_time_prefix()).launch()
    random, sizes = np.random.default_rng(0), []
    with connect(timeout=60) as arm:
        began, elapsed, goals = time.monotonic(), 0, 0
        while elapsed < 60 * MINUTES:
            arm.send_pose_goal(random.uniform([0.45, -0.2, 0.3], [0.55, 0.2, 0.6])).wait()
            elapsed, goals = time.monotonic() - began, goals + 1
            if elapsed > FILLING_S:
                sizes.append(resident_mb(pid))
        assert arm.fault is None
    bench.idle(1.5)
    timing = {pair.key: pair.value for pair in bench.statuses["controller: timing"].values}
    print(f"\n{goals} goals in {elapsed:.0f} s. MB: {sizes[0]:.1f}, {sizes[len(sizes) // 2]:.1f}, {sizes[-1]:.1f}")
    print(timing)
    assert sizes[-1] - sizes[0] < 5
