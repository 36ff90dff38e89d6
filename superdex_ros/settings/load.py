"""Finding a config, following `extends`, and resolving what it names."""

import dataclasses
import json
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.errors import InputError, errors_at_lines, unknown
from superdex_ros.files import read_json_object
from superdex_ros.settings.document import read_yaml
from superdex_ros.settings.joint_order import entries, keep_on_their_joints
from superdex_ros.settings.merge import merge
from superdex_ros.settings.migrate import migrated
from superdex_ros.settings.mjlab import apply_mjlab_export
from superdex_ros.settings.modes import OPTIONAL, Modes
from superdex_ros.settings.parse import convert, parse
from superdex_ros.settings.robosuite import apply_robosuite_config
from superdex_ros.settings.schema import Settings
from superdex_ros.settings.values import Names

PROFILES = Path(__file__).parents[1] / "profiles"
SCENES = PROFILES / "scenes"
MAX_EXTENDS = 10
_TRANSLATED_SECTIONS = ("home", "rates", "controllers", "actions", "sim")
_PARAMS_FILES = (".json", ".superdex_controller", ".superdex_sensor", ".superdex_actuator")

Data = dict[str, Any]


def profile_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("*.yaml"))


def scene_names() -> list[str]:
    return sorted(path.stem for path in SCENES.glob("*.xml"))


def load_settings(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Read a shipped profile or a YAML file. `overrides` is merged over it as a further `extends` would be."""
    origins: dict[str, str] = {}
    layers = _read_layers(_find(str(source), Path()), origins, ())
    return _resolve(layers, origins | {"": str(source)}, overrides)


def settings_from(data: Data, origins: dict[str, str], overrides: Mapping[str, Any] | None = None) -> Settings:
    """Check plain data against the schema."""
    return _resolve([data], origins, overrides)


def from_any_folder(source: str | Path, overrides: Mapping[str, Any]) -> tuple[str, Data]:
    """The source and the overrides with absolute paths, for a process that has another working directory."""
    absolute = _plain_copy(overrides)
    _resolve_paths(absolute, Path.cwd())
    return str(source if source in profile_names() else Path(source).expanduser().absolute()), absolute


def _plain_copy(overrides: Mapping[str, Any]) -> Data:
    """Through JSON, so that the caller's data is not changed and numpy values become plain."""
    copy: Data = json.loads(json.dumps(overrides, default=_plain))
    return copy


def _resolve(layers: list[Data], origins: dict[str, str], overrides: Mapping[str, Any] | None) -> Settings:
    extra = _plain_copy(overrides or {})
    origins = {key: where for key, where in origins.items() if not _is_set(extra, key)}
    with errors_at_lines(origins):
        _resolve_paths(extra, Path.cwd())
        layers = [*layers, extra]
        data: Data = reduce(_extend, layers, {})
        for key in [key for key in origins if key and _was_removed(data, key)]:
            del origins[key]  # such as the params of an entry whose type has changed
        for key, translate in (("robosuite", apply_robosuite_config), ("policy", apply_mjlab_export)):
            if (translated := translate(data)) != data:
                # Another tool's settings replace what was inherited, and yield to what is typed beside them.
                first = next(index for index, layer in enumerate(layers) if key in layer)
                typed: Data = reduce(_extend, layers[first:], {})
                data = merge(translated, without_nulls({name: typed.get(name) for name in _TRANSLATED_SECTIONS}))
        settings = parse(Settings, migrated(data))
        Modes(settings)  # for its errors
    settings.origins.update(origins)
    return settings


def _extend(inherited: Data, layer: Data) -> Data:
    extended: Data = merge(keep_on_their_joints(inherited, merge(inherited, layer)), layer)
    for name, mode in entries(layer, "modes").items():
        if mode and OPTIONAL not in mode:  # who changes a mode wants it, and must hear if it does not fit
            extended["modes"][name].pop(OPTIONAL, None)
    return extended


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list | tuple) else value


def as_data(settings: Settings) -> Data:
    """The resolved config, which `settings_from` reads back to an equal one."""
    data = dataclasses.asdict(settings)
    del data["origins"]
    return data


def _find(name: str, folder: Path) -> Path:
    if name in profile_names():
        return PROFILES / f"{name}.yaml"
    path = folder / Path(name).expanduser()
    if not path.suffix and not path.is_file():
        raise InputError(unknown("profile or file", name, profile_names()))
    return path


def _read_layers(path: Path, origins: dict[str, str], children: tuple[Path, ...]) -> list[Data]:
    """The file's data, after that of the files that it extends."""
    if path.resolve() in children:
        raise InputError(f"{path}: 'extends' leads back to this file")
    if len(children) >= MAX_EXTENDS:
        raise InputError(f"{path}: 'extends' is nested deeper than the limit of {MAX_EXTENDS} files")
    data, lines, blanks = read_yaml(path)
    layers: list[Data] = []
    with errors_at_lines(lines):
        if (parent := data.pop("extends", None)) is not None:
            try:
                parent_path = _find(str(parent), path.parent)
            except InputError as error:
                raise InputError(error.problem, "extends") from None
            layers = _read_layers(parent_path, origins, (*children, path.resolve()))
            _drop_blanks(data, reduce(merge, layers, {}), blanks, "")
        _resolve_paths(data, path.parent.resolve())
        if not path.is_relative_to(PROFILES):
            listed = convert(Names, data.get("python_path") or (), "python_path")
            data["python_path"] = [
                *listed,
                str(path.parent.resolve()),
                *(layers[-1].get("python_path", ()) if layers else ()),
            ]
    origins.update(lines)
    return [*layers, data]


def _drop_blanks(data: Data, inherited: Data, blanks: set[str], prefix: str) -> None:
    """A section whose lines are all commented out must not remove what is inherited, such as the workspace."""
    for name in data.keys() & inherited.keys():
        if prefix + name in blanks:
            del data[name]
        elif isinstance(data[name], dict) and isinstance(inherited[name], dict):
            _drop_blanks(data[name], inherited[name], blanks, f"{prefix}{name}.")


def _resolve_paths(data: Data, folder: Path) -> None:
    """Make paths absolute while it is still known which file they are relative to."""

    def absolute(name: Any) -> Any:
        return str(folder / Path(name).expanduser()) if isinstance(name, str) else name

    for owner, key in ((data, "description"), (data.get("policy"), "file"), (data.get("robosuite"), "file")):
        if isinstance(owner, dict) and key in owner:
            owner[key] = absolute(owner[key])
    if isinstance(sim := data.get("sim"), dict) and sim.get("scene") not in (None, *scene_names()):
        sim["scene"] = absolute(sim["scene"])
    if isinstance(data.get("robosuite"), str):
        data["robosuite"] = {"file": absolute(data["robosuite"])}
    if isinstance(data.get("python_path"), list):
        data["python_path"] = [absolute(name) for name in data["python_path"]]
    sections = {section: entries(data, section) for section in ("controllers", "actuators", "sensors")}
    for name, mode in entries(data, "modes").items():
        sections[f"modes.{name}.controllers"] = entries(mode, "controllers")
    for section, components in sections.items():
        for name, entry in components.items():
            for key in ("params", "init"):
                value = entry.get(key)
                if isinstance(value, str) and not value.lstrip().startswith("{"):
                    entry[key] = _params_file(Path(absolute(value)), f"{section}.{name}.{key}")


def _params_file(path: Path, key: str) -> str:
    """JSON is taken in, so that a trace holds the gains themselves. Other files stay paths."""
    try:
        return json.dumps(read_json_object(path)) if path.suffix in _PARAMS_FILES else str(path)
    except InputError as error:
        raise InputError(error.problem, key) from None


def _is_set(data: Any, key: str) -> bool:
    for name in key.split("."):
        if not isinstance(data, dict) or name not in data:
            return False
        data = data[name]
    return True


def _was_removed(data: Any, key: str) -> bool:
    """Whether the data lacks this dotted key. A key that leads into a list counts as present."""
    name, _, rest = key.partition(".")
    return isinstance(data, dict) and (name not in data or (bool(rest) and _was_removed(data[name], rest)))


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
