"""What answers an observation with actions, and the kind of it that is a user's Python callable."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from superdex_ros.components.catalog import import_named
from superdex_ros.errors import InputError, Refused
from superdex_ros.policy.observations import Observed, in_single_precision


class NoAnswer(Refused):
    """A policy that cannot be reached, or that has not answered in time."""


class Model(ABC):
    """`reset` and `infer` are called one at a time, and perhaps not on the thread that made it."""

    name: str  # for messages
    gives_chunks: bool | None = None  # if that is known before its first answer

    @abstractmethod
    def infer(self, observed: Observed, prompt: str | None) -> Any:
        """One action, or a row for each of several goal periods."""

    def reset(self) -> None:
        """Forget the past, since a new run begins."""

    def close(self) -> None:
        """Let go of what it holds, even while `infer` runs."""


class Function(Model):
    """A user's function, object or class, which is called with the observations by name."""

    def __init__(self, name: str, folders: Sequence[str]) -> None:
        """`name` is module:attribute. A module that is not installed is looked for in `folders`."""
        self.name = name
        try:
            found = import_named(name, folders)
            self._function = found() if isinstance(found, type) else found
        except (Exception, SystemExit) as error:
            raise InputError(f"loading it raised {type(error).__name__}: {error}", "policy.callable") from error
        if not callable(self._function):
            raise InputError(f"{name} cannot be called", "policy.callable")

    def reset(self) -> None:
        if reset := getattr(self._function, "reset", None):
            reset()

    def infer(self, observed: Observed, prompt: str | None) -> Any:
        answer = self._function(request_of(observed, prompt))
        actions: Any = answer.get("actions") if isinstance(answer, Mapping) else answer
        # Unlike numpy's conversion, this works for a tensor that has a gradient or is on a GPU.
        return actions.tolist() if hasattr(actions, "tolist") else actions


def request_of(observed: Observed, prompt: str | None) -> dict[str, Any]:
    """What a callable or a server is given."""
    return {**in_single_precision(observed), **({} if prompt is None else {"prompt": prompt})}
