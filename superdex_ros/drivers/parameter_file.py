"""The parameter files from which the controller manager loads a controller."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from superdex_ros.drivers.base import Driver
from superdex_ros.errors import InputError
from superdex_ros.settings.document import read_yaml
from superdex_ros.settings.schema import Settings

DRY_RUN_SECTION = "/**/controller"  # our own node's, by which the launch file learns of a config's dry_run


def parameter_file(drivers: Sequence[Driver], settings: Settings, namespace: str) -> str:
    """YAML with the manager's section, then each controller's, so that their parameters come from our config."""
    manager = settings.controller_manager
    types: dict[str, Any] = {driver.name: {"type": driver.plugins[0]} for driver in drivers}
    sections: dict[str, Any] = {manager if manager.startswith("/") else f"{_rooted(namespace)}/{manager}": types}
    sections |= {f"{_rooted(namespace)}/{one.name}": types[one.name] | one.parameters() for one in drivers}
    if settings.dry_run:
        sections[DRY_RUN_SECTION] = {"dry_run": True}
    return yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()}, sort_keys=False)


def read_parameter_file(paths: Iterable[Path], namespace: str, controller: str) -> dict[str, Any]:
    """What these files set for a controller, by dotted name. A file on another machine gives nothing."""
    owners = [f"{scope}/{controller}/ros__parameters/" for scope in ("/**", "/*", "", _rooted(namespace))]
    found = {}
    for path in paths:
        try:
            leaves = _flattened(read_yaml(path).data, "")
        except InputError:
            continue
        for key, value in leaves.items():
            for owner in filter(key.startswith, owners):
                found[key.removeprefix(owner).replace("/", ".")] = value
    return found


def _rooted(namespace: str) -> str:
    return f"/{namespace.strip('/')}".rstrip("/")


def _flattened(value: Any, path: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {path: value}
    return {
        key: leaf for name, item in value.items() for key, leaf in _flattened(item, f"{path}/{name.strip('/')}").items()
    }
