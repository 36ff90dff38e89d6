"""The settings for whatever a user names as the robot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from superdex_ros.checks.suggest import suggest
from superdex_ros.model.load import is_description
from superdex_ros.settings.load import load_settings, settings_from
from superdex_ros.settings.schema import Settings


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Read a profile or a YAML config, or make up a config for a bare robot description."""
    if not is_description(source):
        return load_settings(source, overrides)
    return settings_from(suggest(Path(source), overrides or {}), {"": str(source)}, overrides)
