import gc
import math
import tracemalloc

import numpy as np
import pytest
from support import ROOT

from superdex_ros.errors import InputError
from superdex_ros.testing import Faulted, Rig, sweep

pytest_plugins = ["pytester"]
RANDOM = {
    "randomize": {"mass": [0.9, 1.1], "friction": [0.5, 2], "delay": [0, 0.005], "gains": [0.8, 1.2]},
    "faults": [{"kind": "state_jitter", "size": 0.004}],
}


def episode(arm):
    arm.send_joint_goal(fr3_joint2=-0.5)
    arm.advance(0.3)
    return arm.command_digest


def test_reset_repeats_a_seed_exactly_and_keeps_params(superdex_rig):
    lag = {"lag": {"type": "LAG", "joint": "fr3_joint2", "params": {"time_constant": 0.002}}}
    arm = superdex_rig("fr3", seed=5, sim=RANDOM, actuators=lag)
    first = episode(arm)
    arm.inject("payload", size=3)
    arm.advance(0.1)
    arm.stop()
    arm.reset()
    assert (arm.time, arm.fault) == (0, None)
    assert episode(arm) != first
    arm.reset(5)
    assert episode(arm) == first

    plain = superdex_rig("fr3")
    plain.set_gains("arm", kp=90)
    plain.reset()
    assert plain.loop.assembly.gains()["arm"]["kp"] == [90] * 7


@pytest.mark.parametrize("what", RANDOM["randomize"])
def test_each_randomisation_changes_the_episode(superdex_rig, what):
    sim = {"randomize": {what: RANDOM["randomize"][what]}}
    assert len({episode(superdex_rig("fr3", seed=seed, sim=sim)) for seed in range(4)}) > 1


def test_measures_match_a_second_order_step(superdex_rig, write):
    """kp 100, kd 4 and an inertia of 1 ring at 10 rad/s with a damping ratio of 0.2."""
    wheel = """<mujoco><worldbody><body><joint name="j"/>
        <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/></body></worldbody></mujoco>"""
    config = {
        "description": str(write("wheel.xml", wheel)),
        "gravity": "firmware",
        "rates": {"control": 1000},
        "delay": 0,
        "limits": {"effort": 50, "effort_rate": 5000},
        "drivers": {"motor": {"p": 1, "d": 1}},
        "controllers": {"pd": {"type": "BASIC_JSC_PD", "params": {"kp": 100, "kd": 4}}},
        "actions": {"interpolation": "hold", "parts": {"j": {"type": "joint_position"}}},
    }
    arm = superdex_rig(write("wheel.yaml", config))
    arm.play([[0.1]] * 10)
    assert arm.response("j").settling_time() == math.inf
    arm.advance(4)
    step = arm.response("j")
    assert step.overshoot == pytest.approx(0.1 * math.exp(-math.pi * 0.2 / math.sqrt(1 - 0.04)), rel=0.02)
    assert step.settling_time() == pytest.approx(1.96, abs=0.05)
    assert step.steady_error < 1e-4
    assert step.peak_effort == pytest.approx(10, abs=0.05)
    assert step.time_in_saturation == pytest.approx(0.001)


def test_the_tools_response(superdex_rig):
    arm = superdex_rig("ur5e_position")
    arm.send_pose_goal(arm.tool_pose.translation + np.array([0.1, 0, 0]))
    arm.advance(1.5)
    assert arm.response().settling_time(0.001) == pytest.approx(2 * (0.1 / 0.5) ** 0.5, abs=0.06)


def test_a_fault_or_a_timeout_fails_the_test(superdex_rig):
    arm = superdex_rig("fr3")
    with pytest.raises(AssertionError, match="did not hold within"):
        arm.run_until(lambda: False, 0.1)
    arm.inject("nan_position", joints=["fr3_joint3"], start=0.1)
    with pytest.raises(Faulted, match=r"at 0\.202 s .* fr3_joint3 is nan"):
        arm.advance(1)


def test_a_sweep_reports_the_pass_rate_and_the_worst_seed():
    def stiffness(arm):
        kp = arm.loop.assembly.gains()["arm"]["kp"][0]
        assert kp < limit, "too stiff"
        return kp

    limit = math.inf
    result = sweep(stiffness, "fr3", range(6), sim=RANDOM)
    scores = {outcome.seed: outcome.score for outcome in result.outcomes}
    assert (result.pass_rate, result.worst.seed) == (1, max(scores, key=scores.get))
    with Rig("fr3", {"sim": RANDOM}, seed=result.worst.seed) as arm:
        assert stiffness(arm) == result.worst.score
    limit = result.worst.score
    assert (
        str(sweep(stiffness, "fr3", range(6), sim=RANDOM))
        == f"83% of 6 seeds passed. The worst is seed {result.worst.seed}: too stiff"
    )


def test_a_failed_test_leaves_its_trace_and_prints_the_verdict(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.makepyfile("""
        def test_passes(superdex_rig):
            superdex_rig("fr3").advance(0.1)

        def test_fails(superdex_rig):
            arm = superdex_rig("fr3")
            arm.inject("state_loss", size=1)
            arm.advance(1)
    """)
    result = pytester.runpytest_subprocess("-p", "superdex_ros.testing.plugin")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["First layer to go wrong: timing.", "The trace is *rig_1.mcap"])
    assert [path.parent.name for path in pytester.path.rglob("*.mcap")] == ["test_fails0"]


def test_a_finished_tests_rigs_are_freed(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.makepyfile("""
        import gc, weakref
        made = []

        def test_first(superdex_rig):
            made.append(weakref.ref(superdex_rig("fr3")))

        def test_second():
            gc.collect()
            assert made[0]() is None
    """)
    pytester.runpytest_subprocess("-p", "superdex_ros.testing.plugin").assert_outcomes(passed=2)


@pytest.mark.slow
def test_memory_stays_flat():
    """A minute here; benchmarks/endurance.py runs the hour."""
    with Rig("fr3", {"rates": {"goal": 10, "control": 100}, "sim": {"timestep": 0.005}}) as arm:
        sizes = []
        tracemalloc.start()
        for _ in range(3):
            for second in range(55):
                arm.send_joint_goal(fr3_joint1=second % 2 / 10)
                arm.advance(1)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert sizes[2] - sizes[1] < 50_000


def test_a_latched_fault_fails_every_later_advance(superdex_rig):
    arm = superdex_rig("fr3")
    arm.inject("nan_position")
    arm.run_until_fault()
    with pytest.raises(Faulted):
        arm.advance(0.1)


def test_a_sweep_counts_any_exception_and_refuses_a_verdict_as_a_score():
    assert "KeyError" in sweep(lambda arm: arm.position["elbow"], "fr3", [0]).worst.failure
    with pytest.raises(InputError, match="True or False"):
        sweep(lambda arm: arm.at_rest(), "fr3", [0])


def test_a_sweep_on_a_dask_cluster_gives_what_it_gives_here(write, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    goal = -0.5

    def error(arm):
        arm.send_joint_goal(fr3_joint2=goal)
        arm.advance(0.3)
        assert arm.session.sim.seed != 2, "unlucky"
        return abs(arm.position["fr3_joint2"] - goal)

    write("here/random.yaml", {"extends": "fr3", "sim": RANDOM})
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        monkeypatch.chdir(tmp_path / "here")  # which the workers do not follow
        result = sweep(error, "random.yaml", range(4), executor=client.get_executor())
        assert client.submit(abs, -1).result() == 1
    assert result == sweep(error, "random.yaml", range(4))
    assert len({outcome.score for outcome in result.outcomes}) == 4
    assert result.worst[:2] == (2, "unlucky")
