"""The profile fr3_droid against a server on loopback. With openpi on PYTHONPATH, its own server is tried too."""

import importlib.util
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from superdex_ros.errors import Refused

pytest.importorskip("websockets.sync")
KINDS = ["own", *(["openpi"] if importlib.util.find_spec("openpi") else [])]


@pytest.fixture(params=KINDS)
def server(request):
    command = [sys.executable, Path(__file__).with_name("policy_server.py"), request.param]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.port = int(process.stdout.readline())
        while process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", process.port)):
                    break
            time.sleep(0.02)
        yield process
        process.kill()


def droid(superdex_rig, server):
    policy = {"server": f"ws://127.0.0.1:{server.port}", "prompt": "turn", "timeout": 30}
    arm = superdex_rig("fr3_droid", policy=policy, sim={"policy_latency": 0.15})
    arm.start_policy()
    return arm


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("kill", "is gone"),
        ("stall", "did not answer within 0.3 s"),
        ("nan", "not finite"),
        ("narrow", r"the shape \(15, 6\), where an action has 8 values"),
        ("raise", "failed: MemoryError: the GPU is full"),
    ],
)
def test_the_arm_moves_and_comes_to_rest_for_good_when_the_server_fails(superdex_rig, server, failure, cause):
    arm = droid(superdex_rig, server)
    arm.advance(1.2)
    policy = arm._policy.policy
    assert arm.velocity["fr3_joint1"] > 0.2
    assert arm.opening < 0.5
    policy.prompt = failure
    if failure == "kill":
        server.kill()
        server.wait()
    if failure == "stall":
        policy.model._timeout_s = 0.3
    with pytest.raises(Refused, match=cause):
        arm.advance(1)
    policy.prompt, position = "turn", arm.position["fr3_joint1"]
    arm.advance(1.2)
    assert (arm.at_rest(), arm.fault) == (True, None)
    assert arm.position["fr3_joint1"] - position < 0.04


def test_a_server_that_is_not_there_is_named(superdex_rig, server):
    server.kill()
    server.wait()
    with pytest.raises(Refused, match=rf"gives no action: ws://127.0.0.1:{server.port} is gone"):
        droid(superdex_rig, server).advance(1)


def test_droids_conventions(superdex_rig):
    arm = superdex_rig("fr3_droid")
    home = arm.plant.position
    assert home[:7] == pytest.approx(np.pi / 5 * np.array([0, -1, 0, -4, 0, 3, 0]), abs=1e-4)
    arm.play([[0.25, 0, 0, 0, 0, 0, 7, 0.51]])
    assert arm.loop.motions.goals.position[:8] - home[:8] == pytest.approx([0.05, 0, 0, 0, 0, 0, 0.2, -0.04])
    arm.play([[0] * 7 + [0.49]])
    assert (arm.loop.motions.goals.position[7], arm.time) == pytest.approx((0.04, 2 / 15), abs=0.002)
