"""Laying one config's plain data over another's, as `extends` does."""

from typing import Any

from superdex_ros.files import parse_json_object


def merge(base: Any, change: Any, *, spelling_is_free: bool = False) -> Any:
    """`base` with `change` laid over it. Mappings merge, null removes a key, and a new `type` starts afresh."""
    if not isinstance(change, dict):
        return change
    if _is_numbers(base):
        base = {"*": base}  # a few joints by name, over the values for all of them
    if isinstance(base, str) and base.lstrip().startswith("{"):
        base = parse_json_object(base, "inherited params")
    if not isinstance(base, dict):
        base = {}
    if spelling_is_free:
        inherited = {folded(name): name for name in base}
        change = {
            inherited.get(folded(name), name) if len(set(map(folded, change))) == len(change) else name: value
            for name, value in change.items()
        }
    if "type" in base and change.get("type", base["type"]) != base["type"]:
        base = {name: base[name] for name in ("joints", "joint", "link", "interface") if name in base}
    merged = base | {
        name: merge(base.get(name), value, spelling_is_free=name == "params") for name, value in change.items()
    }
    # A null that removes nothing stays, so that a misspelt key is still noticed.
    return {name: value for name, value in merged.items() if value is not None or name not in base}


def folded(name: str) -> str:
    """The name without case or underscores, in which alone SuperDex's JSON keys differ from the Python names."""
    return name.replace("_", "").lower()


def _is_numbers(value: object) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(type(item) in (int, float) for item in items)
