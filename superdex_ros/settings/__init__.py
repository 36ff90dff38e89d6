"""The YAML schema as frozen dataclasses, and readers of other tools' settings."""

from superdex_ros.settings.load import load_settings, profile_names
from superdex_ros.settings.schema import Settings

__all__ = ["Settings", "load_settings", "profile_names"]
