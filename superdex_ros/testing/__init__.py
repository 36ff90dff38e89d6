"""Sim-in-the-loop testing. pytest imports this package in every project, so its names load on first use."""

import importlib
from typing import Any

_HOMES = {
    "Rig": "testing.rig",
    "Faulted": "client.errors",
    "sweep": "testing.seeds",
    "SweepResult": "testing.seeds",
    "Response": "testing.response",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"superdex_ros.{_HOMES[name]}"), name)
