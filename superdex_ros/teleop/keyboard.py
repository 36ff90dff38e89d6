"""Jogging by keys. A terminal does not tell when a key is let go, so each press moves the tool for a moment."""

import os
import re
import select
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from superdex_ros.errors import InputError
from superdex_ros.teleop.jog import Jog

HELP = """\
  w s   along x (or up and down)       o u   about x       + -    faster, slower
  a d   along y (or left and right)    i k   about y       t      the tool's axes, or the root's
  r f   along z (or page up and down)  j l   about z       space  halt
Hold a key to keep moving. Press q to quit."""

_AXES = ("ws", "ad", "rf", "ou", "ik", "jl")  # for each, the key that adds and the key that subtracts
_MOVES = {
    key: [sign * (axis == index) for index in range(6)]
    for axis, keys in enumerate(_AXES)
    for key, sign in zip(keys, (1.0, -1.0), strict=True)
}
_SPECIAL_KEYS = {"A": "w", "B": "s", "D": "a", "C": "d", "5~": "r", "6~": "f"}
_KEY = re.compile(r"\x1b[\[O]([0-9;]*[A-Za-z~])|\x1b.?|(.)", re.DOTALL)  # a special key, Alt with a key, or a key
_END_OF_INPUT = "\x04"


def press(jog: Jog, typed: str) -> bool:
    """Act on what has been typed since the last call. Returns False to quit.

    Only the last move counts, so that keys which have piled up do not keep the arm moving.
    """
    keys = [_SPECIAL_KEYS.get(special, "") or plain.lower() for special, plain in _KEY.findall(typed)]
    if "q" in keys or _END_OF_INPUT in keys:
        return False
    for key in keys:
        if key in ("+", "=", "-"):
            jog.change_speed(faster=key != "-")
        elif key == "t":
            jog.switch_frame()
    moves = [key for key in keys if key in _MOVES]
    if " " in keys:
        jog.halt()
    elif moves:
        jog.move(_MOVES[moves[-1]])
    return True


@contextmanager
def single_keys(terminal: int) -> Iterator[None]:
    """Have this terminal give each key at once, with no echo. What was typed before, or is left after, is dropped."""
    if not os.isatty(terminal):
        raise InputError("teleop needs a terminal for its keys. In a script, use send_twist")
    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal, termios.TCSAFLUSH)
    try:
        yield
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def typed_since(terminal: int) -> str:
    """What is waiting to be read, without blocking."""
    if not select.select([terminal], [], [], 0)[0]:
        return ""
    return os.read(terminal, 4096).decode(errors="replace") or _END_OF_INPUT
