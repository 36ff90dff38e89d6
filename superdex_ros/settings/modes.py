"""Each mode's own settings: the config, with that mode's controllers, limits and reference."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from superdex_ros.errors import InputError, unknown
from superdex_ros.settings.merge import merge
from superdex_ros.settings.parse import convert, field_types
from superdex_ros.settings.schema import DEFAULT_MODE, Settings

_SECTIONS = ("controllers", "limits", "reference")
# A stop or a move that is under way depends on these, so a switch of mode must not change them.
_SAME_IN_ALL_MODES = (("limits", "lower"), ("limits", "upper"), ("limits", "stall_time"), ("reference", "jerk_time"))


def settings_by_mode(settings: Settings) -> dict[str, Settings]:
    """The settings of every mode, starting with the default one."""
    if DEFAULT_MODE in settings.modes:
        raise InputError("this mode is the top-level controllers, limits and reference", f"modes.{DEFAULT_MODE}")
    return {DEFAULT_MODE: settings} | {name: _with_mode(settings, name) for name in settings.modes}


@contextmanager
def errors_in_mode(mode: str) -> Iterator[None]:
    """Report an `InputError` at the mode's own key, as in modes.soft.limits.effort."""
    try:
        yield
    except InputError as error:
        if mode == DEFAULT_MODE:
            raise
        if error.key.partition(".")[0] in _SECTIONS:
            raise InputError(error.problem, f"modes.{mode}.{error.key}") from None
        raise InputError(str(error), f"modes.{mode}") from None


def _with_mode(settings: Settings, name: str) -> Settings:
    typed = {section: value for section, value in settings.modes[name].items() if value}
    if strays := typed.keys() - set(_SECTIONS):
        raise InputError(unknown("key", min(strays), _SECTIONS), f"modes.{name}.{min(strays)}")
    inherited = _as_plain(settings)
    changes = {}
    with errors_in_mode(name):
        for section, value in typed.items():
            change = convert(Mapping[str, Any], value, section)
            is_whole_set = section == "controllers" and any(_has_type(entry) for entry in change.values())
            merged = merge({} if is_whole_set else inherited[section], change)
            if section == "controllers":
                merged = {controller: entry for controller, entry in merged.items() if entry is not None}
            changes[section] = convert(field_types(Settings)[section], merged, section)
        result = dataclasses.replace(settings, modes={}, **changes)
        for section, key in _SAME_IN_ALL_MODES:
            if getattr(getattr(result, section), key) != getattr(getattr(settings, section), key):
                raise InputError("this is the same in every mode. Set it at the top level", f"{section}.{key}")
    return result


def _has_type(entry: object) -> bool:
    return isinstance(entry, Mapping) and "type" in entry


def _as_plain(settings: Settings) -> Any:
    """The settings as the lists and mappings that `merge` takes."""
    return json.loads(json.dumps(dataclasses.asdict(settings)))
