import os
import pty
import re
import subprocess
import sys
import termios

import numpy as np
import pytest
from support import search_path

from superdex_ros import Rig
from superdex_ros.teleop.gamepad import Gamepad
from superdex_ros.teleop.jog import Jog
from superdex_ros.teleop.keyboard import press
from superdex_ros.trace import load_trace

CENTRED, FORWARD = [0.0] * 6, [0.0, 1.0, 0.0, 0.0, 0.0, 0.0]
RELEASED, HELD, BOTH = [0] * 11, [0] * 9 + [1, 0], [0] * 9 + [1, 1]


@pytest.fixture
def arm():
    with Rig("fr3") as arm:
        yield arm


def way(arm, action):
    """What the tool does in mm and mrad, until it is at rest again."""
    start = arm.tool_pose
    action()
    arm.advance(0.4)
    return start.error_to(arm.tool_pose) * 1e3


def test_a_key_moves_the_tool_for_a_moment(arm):
    jog = Jog(arm, 0.1, "root")
    for typed, expected in (
        ("w", [15, 0, 0, 0, 0, 0]),
        ("D", [0, -15, 0, 0, 0, 0]),
        ("\x1b[A", [15, 0, 0, 0, 0, 0]),  # the up arrow, which is no "a"
        ("\x1b[1;5Ax\x1bs", [0] * 6),
        ("ffffffffr", [0, 0, 15, 0, 0, 0]),
        ("j", [0, 0, 0, 0, 0, 60]),
        ("w ", [0] * 6),
        ("t+r", [0, 0, -22.5, 0, 0, 0]),
    ):
        assert way(arm, lambda typed=typed: press(jog, typed)) == pytest.approx(expected, abs=2.5), typed
    assert "150 mm/s in the tool's axes" in str(jog)
    assert (press(jog, "w"), press(jog, "wq"), press(jog, "\x04")) == (True, False, False)


def test_a_gamepad_moves_the_arm_only_while_its_dead_man_button_is_held(arm):
    pad = Gamepad(jog := Jog(arm, 0.1, "root"), 9)

    def moved(*messages):
        return way(arm, lambda: [pad.take(arm.time, *message) for message in messages])

    still = pytest.approx(np.zeros(6), abs=1)
    assert (moved((FORWARD, HELD)), "centre the sticks" in jog.trouble) == (still, True)
    assert moved((CENTRED, RELEASED), (FORWARD, RELEASED)) == still
    assert moved((FORWARD, HELD)) == pytest.approx([15, 0, 0, 0, 0, 0], abs=2.5)  # and silence stops it
    assert moved((FORWARD, BOTH)) == pytest.approx([0, 0, 0, 0, 60, 0], abs=3)
    assert moved((FORWARD, HELD), (FORWARD, RELEASED)) == still
    assert moved(([0.05] * 6, HELD)) == still
    assert moved(([np.nan] * 6, HELD)) == still
    assert (moved((FORWARD, [1])), "needs 4 axes and button 9" in jog.trouble) == (still, True)
    arm.advance(1)
    assert (moved((CENTRED, HELD), (FORWARD, HELD)), "the gamepad was away" in jog.trouble) == (still, True)
    assert moved((CENTRED, RELEASED), (FORWARD, HELD))[0] > 10


def test_the_command_jogs_a_simulated_arm_and_restores_the_terminal(tmp_path):
    ours, theirs = pty.openpty()
    before, path = termios.tcgetattr(theirs), tmp_path / "jog.mcap"
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-m", "superdex_ros", "teleop", "fr3", "--trace", path]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment | {"PYTHONPATH": search_path()}) as run:
        shown = ""
        while max(map(float, re.findall(r"\[(0\.\d{3}),", shown)), default=0) < 0.34:
            shown += os.read(ours, 4096).decode()
            os.write(ours, b"w")
        os.write(ours, b"q")
        while not shown.endswith("\n"):
            shown += os.read(ours, 4096).decode()
    assert (run.returncode, termios.tcgetattr(theirs), "Press q to quit" in shown) == (0, before, True)
    assert {row["kind"] for row in load_trace(path).arrivals} == {"Twist"}


def test_the_command_refuses_what_it_cannot_do(cli, monkeypatch):
    with open(os.devnull) as nothing:
        monkeypatch.setattr(sys, "stdin", nothing)
        for arguments, cause in (([], "name a ROBOT"), (["fr3", "--live"], "or else"), (["fr3"], "needs a terminal")):
            status, _, errors = cli("teleop", *arguments)
            assert (status, cause in errors) == (2, True)
