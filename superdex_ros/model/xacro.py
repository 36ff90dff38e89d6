"""Expanding a xacro file as its vendor ships it, with or without ROS."""

import importlib
import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from superdex_ros.errors import InputError, import_extra, shortened
from superdex_ros.model.packages import Packages

MAX_MACRO_CALLS = 5000
_MISSING_ARGUMENT = re.compile(r"Undefined substitution argument (\S+)")


def expand_xacro(path: Path, arguments: Mapping[str, str]) -> str:
    """The URDF text. `$(find NAME)` is a package near the file, or else one that ROS has installed."""
    xacro = import_extra("xacro", "xacro")
    substitutions = importlib.import_module("xacro.substitution_args")
    expand_macro, calls = xacro.handle_macro_call, itertools.count(1)
    packages = Packages(path.parent)
    beside = packages.own or path.resolve().parent

    def counted(*given: Any) -> Any:
        if next(calls) > MAX_MACRO_CALLS:
            raise InputError(f"it calls macros more often than the limit of {MAX_MACRO_CALLS} times")
        return expand_macro(*given)

    def find(name: str) -> str:
        if (package := packages.find(name)) is None:
            raise InputError(f"it needs the package {name}. Install that, or put its source beside {beside}")
        return str(package)

    try:
        with ExitStack() as stack:
            stack.enter_context(_replaced(xacro, "handle_macro_call", counted))
            stack.enter_context(_replaced(substitutions, "_eval_find", find))
            return str(xacro.process_file(str(path), mappings=dict(arguments)).toxml())
    except Exception as error:  # xacro evaluates expressions, so any type can come out
        raise InputError(_in_words(error)) from None


@contextmanager
def _replaced(module: Any, name: str, value: Any) -> Iterator[None]:
    """xacro has no hook for finding packages, or for giving up."""
    original = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, original)


def _in_words(error: Exception) -> str:
    cause = error
    while wrapped := getattr(cause, "exc", None):  # xacro wraps an error, and repeats its text
        cause = wrapped
    if isinstance(cause, InputError):
        return str(cause)
    text = shortened(" ".join(str(error).split()))
    if "recursion" in text:
        return "xacro found a cycle of includes or macros"
    if missing := _MISSING_ARGUMENT.search(text):
        name = missing[1]
        return f"it needs the argument {name}. Give it as --arg {name}:=VALUE, or in a config under 'xacro_arguments'"
    return f"xacro failed: {text}. If it takes arguments, give each as --arg NAME:=VALUE"
