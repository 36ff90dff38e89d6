import importlib.util

# `make test-learning` has these libraries.
if not all(map(importlib.util.find_spec, ("lerobot", "lerobot_robot_superdex", "stable_baselines3"))):
    collect_ignore_glob = ["test_*.py"]
