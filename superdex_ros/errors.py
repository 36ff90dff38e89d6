"""The errors that reach a user as one message, with no traceback."""

import difflib
import importlib
import importlib.util
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType


class InputError(ValueError):
    """A file, setting, goal or message that cannot be used. `key` is the setting at fault, if any."""

    def __init__(self, problem: str, key: str = "") -> None:
        super().__init__(f"{key}: {problem}" if key else problem)
        self.problem = problem
        self.key = key


class BadTarget(InputError):
    """An input that was understood, and asks for a place where the arm may not go."""


class Refused(RuntimeError):
    """A request that is well formed but cannot be granted now."""


def shortened(text: str, limit: int = 1000) -> str:
    """The text, with its middle left out if it has more than `limit` characters."""
    return text if len(text) <= limit else f"{text[: limit // 2]} ... {text[-limit // 2 :]}"


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Word the complaint about a misspelt name, offering the nearest or else all the choices."""
    choices = list(known)
    name = shortened(name, 200) if isinstance(name, str) else name
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return f"unknown {what} {name!r}. Did you mean {folded[nearest[0]]!r}?"
    return f"unknown {what} {name!r}. Choose from: {', '.join(choices) or '(none)'}"


@contextmanager
def errors_in_file(file: str) -> Iterator[None]:
    """Put the file's name in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(file) else f"{file}: {error}") from None


@contextmanager
def errors_at_lines(origins: Mapping[str, str]) -> Iterator[None]:
    """Put the file and line in front of any `InputError` that names a key. `origins` has them by dotted key."""
    try:
        yield
    except InputError as error:
        if not error.key:
            raise
        key = error.key
        while key and key not in origins:
            key = key.rpartition(".")[0]
        raise InputError(f"{origins.get(key, 'config')}: {error}") from None


def import_extra(module: str, package: str) -> ModuleType:
    """Import an optional dependency, or say which package brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed: run pip install {package}") from None


def require_ros() -> None:
    """Raise `InputError`, with the remedy, if rclpy cannot be imported."""
    if importlib.util.find_spec("rclpy") is None:
        raise InputError("this needs ROS 2: source its setup.bash, or run it with tools/ros-python from the checkout")
