"""These tests need a full ROS 2 installation, and skip without the part that they use."""

import importlib.util

import pytest


@pytest.fixture(autouse=True)
def _needs_launch():
    if importlib.util.find_spec("launch_ros") is None:
        pytest.skip("launch_ros comes only with a full ROS 2 installation")
