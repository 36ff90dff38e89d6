"""The pytest plugin. It imports nothing of the package until a test asks for `superdex_rig`."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from superdex_ros.testing.rig import Rig

_HOSTS = {"process": ["process"], "ros": ["ros"], "both": ["process", "ros"]}
_RIGS = pytest.StashKey[list["Rig"]]()
_FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "run superdex_rig tests in-process (the default), through the two ROS nodes in lockstep, or both"
    parser.getgroup("superdex_ros").addoption("--superdex-host", choices=list(_HOSTS), default="process", help=text)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "superdex_host(name): run on 'process', 'ros' or 'both', whatever the option says"
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "superdex_host" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("superdex_host")
        choice = marker.args[0] if marker else metafunc.config.getoption("--superdex-host")
        if choice not in _HOSTS:
            raise pytest.UsageError(f"superdex_host takes one of {list(_HOSTS)}, not {choice!r}")
        if choice != "process":
            metafunc.parametrize("superdex_host", _HOSTS[choice])


@pytest.fixture
def superdex_host() -> str:
    return "process"


@pytest.fixture
def superdex_rig(request: pytest.FixtureRequest, superdex_host: str, tmp_path: Path) -> Iterator[Callable[..., "Rig"]]:
    """Makes a rig from a profile, config or description: `superdex_rig("fr3", rates={"control": 250})`."""
    from superdex_ros.testing.rig import Rig

    rigs: list[Rig] = []
    request.node.stash[_RIGS] = rigs

    def make(robot: str | Path, *, seed: int | None = None, **overrides: Any) -> Rig:
        trace = tmp_path / f"rig_{len(rigs) + 1}.mcap"
        rigs.append(stack.enter_context(Rig(robot, overrides, seed=seed, ros=superdex_host == "ros", trace=trace)))
        return rigs[-1]

    with ExitStack() as stack:
        yield make
    del request.node.stash[_RIGS]  # pytest keeps every test's node to the end, and with it the rigs' memory
    if not request.node.stash.get(_FAILED, False):
        for rig in rigs:
            rig.trace_path.unlink()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed and report.when != "teardown" and _RIGS in item.stash:
        item.stash[_FAILED] = True
        for rig in item.stash[_RIGS]:
            report.sections.append(("superdex-ros explain", f"{rig.explain()}\n\nThe trace is {rig.trace_path}"))
