import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env
from support import EXAMPLES

from superdex_ros import Rig


def test_stable_baselines3_trains_and_the_deployed_network_acts_as_it_did_in_training(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "reach")
    import task
    import train

    model = train.train(steps=200)
    assert model._n_updates == 100
    model.actor.mu.bias.data += 0.3  # so little training may leave a policy that hardly moves, and shows nothing
    train.export(model, tmp_path / "reach.onnx")
    config, overrides = EXAMPLES / "reach/robot.yaml", {"policy": {"file": str(tmp_path / "reach.onnx")}}

    with task.Reach(Rig(config, overrides)) as env, Rig(config, overrides, seed=3) as deployed:
        check_env(env)
        observation, _ = env.reset(seed=3)
        monkeypatch.setattr(task, "STEPS_PER_TARGET", np.inf)
        start = observation["tool"]
        deployed.start_policy(target=observation["target"])
        for _ in range(20):
            observation, *_ = env.step(model.predict(observation, deterministic=True)[0])
        deployed.advance(1)
        assert np.linalg.norm(observation["tool"] - start) > 0.01
        assert deployed.plant.position == pytest.approx(env.arm.plant.position, abs=1e-4)
