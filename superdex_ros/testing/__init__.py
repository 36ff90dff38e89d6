"""Sim-in-the-loop testing. pytest imports this package in every project, so its names load on first use."""

import importlib
from typing import Any

_HOMES = {"Rig": "rig", "Faulted": "rig", "sweep": "seeds", "SweepResult": "seeds", "Response": "response"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
