"""The docs' snippets run, in order, in a folder of their own.

A block with a title is saved under that name. `yaml` blocks must load, `python` and `sh` blocks must succeed.
`console` blocks need ROS or a robot: test/ros/full does what they do.
"""

import dataclasses
import os
import re
import subprocess
import sys
import textwrap

import pytest
from support import ROOT, search_path

from superdex_ros.components.actuators import ACTUATORS
from superdex_ros.components.controllers import CONTROLLERS
from superdex_ros.components.sensors import SENSORS
from superdex_ros.loop import build
from superdex_ros.settings import action_keys, load_settings, profile_names, schema, shapes, sim_keys
from superdex_ros.settings.document import read_yaml

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^( *)```(\w+)(?: title="(.+?)")?\n(.*?)^\1```', re.MULTILINE | re.DOTALL)
COMMANDS = f"""
superdex-ros() {{ "{sys.executable}" -m superdex_ros "$@"; }}
pytest() {{ "{sys.executable}" -m pytest -p superdex_ros.testing.plugin "$@"; }}
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch):
    (tmp_path / "config").symlink_to(ROOT / "config")
    monkeypatch.setenv("PYTHONPATH", search_path())
    monkeypatch.setattr(sys, "path", list(sys.path))
    for _, language, title, body in BLOCK.findall(page.read_text()):
        path = tmp_path / (os.path.basename(title) or f"snippet.{language}")
        path.write_text(textwrap.dedent(body))
        if title.startswith("examples/"):
            assert read_yaml(path)[0] == read_yaml(ROOT / title)[0]
        elif language == "yaml":
            build(load_settings(path))
        elif language == "sh" or (language == "python" and not title):
            command = ["bash", "-ec", COMMANDS + path.read_text()] if language == "sh" else [sys.executable, str(path)]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, f"{body}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_key_type_and_profile_is_documented():
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", "".join(page.read_text() for page in PAGES)))))
    kinds = [
        kind
        for module in (schema, action_keys, shapes, sim_keys)
        for kind in vars(module).values()
        if isinstance(kind, type) and dataclasses.is_dataclass(kind) and kind.__module__ == module.__name__
    ]
    keys = {field.name for kind in kinds for field in dataclasses.fields(kind) if field.init}
    assert not (keys | {*CONTROLLERS, *ACTUATORS, *SENSORS, *profile_names()}) - words
