"""A config's policy: its observations, its model, and the checks on what that answers."""

import math
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from superdex_ros.arrays import Array, finite
from superdex_ros.errors import InputError, Refused, errors_at_lines
from superdex_ros.loop.chunks import LATEST_END_S
from superdex_ros.motion.base import MAX_MAGNITUDE
from superdex_ros.motion.chunk import MAX_ROWS
from superdex_ros.policy.model import Function, Model
from superdex_ros.policy.network import Network
from superdex_ros.policy.observations import Observed, Observer, ReadImage
from superdex_ros.policy.server import Server
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.settings.action_keys import PolicySettings
from superdex_ros.settings.schema import Settings


def policy_settings(settings: Settings) -> PolicySettings:
    """The config's `policy`. Raises `InputError` unless it has one that can be run."""
    with errors_at_lines(settings.origins):
        if not (settings.policy and settings.policy.can_run):
            raise InputError("the config names no policy. Give its 'file', 'callable' or 'server'", "policy")
    return settings.policy


class Policy:
    """`info` must be of the loop that it drives."""

    def __init__(self, settings: Settings, info: RobotInfo, read_image: ReadImage) -> None:
        self.settings = own = policy_settings(settings)
        self.prompt = own.prompt
        self.observer = Observer(settings, info, own.observations, read_image)
        self.layout = layout = self.observer.layout
        self._most_rows = min(own.open_loop_horizon or MAX_ROWS, MAX_ROWS, max(int(LATEST_END_S / layout.period), 1))
        self.model: Model
        with errors_at_lines(settings.origins):
            if not layout.width:
                raise InputError("describe what the policy's actions mean", "actions.parts")
            if own.file:
                self.model = Network(Path(own.file), self.observer.terms, layout.width)
            elif own.callable:
                self.model = Function(own.callable, settings.python_path)
            else:
                self.model = Server(str(own.server), own.timeout)

    def infer(self, observed: Observed, *, is_first: bool) -> Array:
        """The model's answer, with a row for each action. Raises `Refused`, naming the model, whatever goes wrong."""
        try:
            if is_first:
                self.model.reset()
            return self._rows_of(self.model.infer(observed, self.prompt))
        except Refused as error:
            raise type(error)(f"{self.model.name} {error}") from None
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}:{frame.lineno}"
            raise Refused(f"{self.model.name} raised {type(error).__name__}: {error} ({place})") from error

    def _rows_of(self, answer: Any) -> Array:
        width = self.layout.width
        if answer is None:
            raise Refused("gave no actions. Return them, or a dictionary that has them under 'actions'")
        try:
            actions = np.asarray(answer, dtype=np.float64)
        except (TypeError, ValueError):
            raise Refused(f"gave {answer!r:.80}, which is not an array of numbers") from None
        if actions.shape[-1:] != (width,) or math.prod(actions.shape[:-2]) != 1 or not actions.size:
            raise Refused(f"gave the shape {actions.shape}, where an action has {width} values")
        rows = actions.reshape(-1, width)[: self._most_rows]
        if not finite(rows) or abs(rows).max() > MAX_MAGNITUDE:
            raise Refused(f"gave actions that are not finite, or beyond {MAX_MAGNITUDE:g}")
        return rows
