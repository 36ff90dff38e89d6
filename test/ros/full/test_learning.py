"""Chunks, cameras and a remote policy, in real time. Run with -s to see the figures."""

import numpy as np
import pytest
from chunks import JOINTS, errors
from managed_arm import ManagedArm
from std_msgs.msg import String
from test_launch_files import launch
from test_remote_policy import server  # noqa: F401

from superdex_ros import connect

WRIST = {"type": "SENSOR_CAMERA", "link": "fr3_link8"}


@pytest.mark.parametrize("host", ["sim node", "controller manager"])
def test_late_chunks_are_followed(bench, host):
    config = bench.config({"extends": "fr3"}, actions=JOINTS)
    if host == "sim node":
        launch(bench, "sim.launch.py", robot=config, aggregator="false")
    else:
        ManagedArm(bench, config).launch()
    with connect(timeout=60) as arm:
        rms, velocity = errors(arm)
    print(f"\nchunks on the {host}: {rms * 1e3:.1f} mrad RMS, velocity within {velocity:.3f} rad/s")
    assert rms < 0.008


def test_a_simulated_cameras_pictures_keep_coming(bench):
    launch(bench, "sim.launch.py", robot=bench.config({"extends": "fr3"}, sensors={"wrist": WRIST}), aggregator="false")
    with connect(timeout=60) as arm:
        seen = [arm.advance(0.1) or arm.observe(["wrist"]) for _ in range(30)]
    ages = [one.time - one.image_times["wrist"] for one in seen]
    frames = len({one.image_times["wrist"] for one in seen})
    print(f"\n{frames} pictures in 30 looks, {np.median(ages) * 1e3:.0f} ms old")
    assert (seen[0].images["wrist"].shape, seen[0].images["wrist"].any(), frames > 10) == ((480, 640, 3), True, True)


@pytest.mark.parametrize("failure", ["kill", "stall", "nan"])
def test_the_arm_comes_to_rest_when_the_policys_server_fails(bench, server, failure):  # noqa: F811
    policy = {"server": f"ws://127.0.0.1:{server.port}", "prompt": "turn"}
    config = bench.config({"extends": "fr3_droid"}, policy=policy)
    launch(bench, "sim.launch.py", robot=config, aggregator="false", policy="true")
    with connect(timeout=60) as arm:
        arm.run_until(lambda: arm.velocity["fr3_joint1"] > 0.2, timeout=60)
        slowest = min(arm.advance(0.02) or arm.velocity["fr3_joint1"] for _ in range(100))
        if failure == "kill":
            server.kill()
        else:
            bench.publish("policy/prompt", String(data=failure))
        start = arm.time
        arm.run_until(lambda: abs(arm.velocity["fr3_joint1"]) < 0.005)
        print(f"\n{failure}: at rest after {arm.time - start:.2f} s. Before, never slower than {slowest:.2f} rad/s")
        bench.wait(lambda: "has stopped" in bench.message_of("policy: inference"))
        arm.advance(0.5)
        position = arm.position["fr3_joint1"]
        bench.publish("policy/prompt", String(data="turn"))
        arm.advance(1.5)
        assert arm.position["fr3_joint1"] == pytest.approx(position, abs=0.005)
