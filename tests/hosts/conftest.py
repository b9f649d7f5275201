"""Fixtures of the real-host suite. Run it with `tests/sandbox pytest`."""

import os
import shutil
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pytest

from harness import processes
from harness.hosts import EVERY_HOST, HOSTS
from harness.synapse import Synapse
from harness.world import World

WORLD = pytest.StashKey[World]()


def pytest_sessionstart() -> None:
    if "SYNAPSE_SANDBOX" not in os.environ:
        raise pytest.UsageError("this suite starts real agents: run `tests/sandbox pytest`")
    if missing := [tool for tool in (*EVERY_HOST, "tmux", "git") if not shutil.which(tool)]:
        raise pytest.UsageError(f"not installed: {', '.join(missing)}; run `.ci/run tools`")
    processes.adopt_orphans()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and WORLD in item.stash:
        report.sections.extend(section for section in item.stash[WORLD].report() if section[1])
    return report


@pytest.fixture
def bare_world(request: pytest.FixtureRequest) -> Iterator[World]:
    """A machine on which `synapse setup` has not been run."""
    world = World(Path.home() / "dev", Path(os.environ["SYNAPSE_BIN"]))
    request.node.stash[WORLD] = world
    yield world
    try:
        # Closing cuts short whatever the model is in the middle of, which is no fault.
        complaints, faults = world.complaints(), list(world.model.faults)
    finally:
        world.close()
    assert not complaints
    assert not faults, "\n".join(faults)


@pytest.fixture
def world(bare_world: World) -> World:
    binary = Path(os.environ["SYNAPSE_BIN"])
    assert binary.exists(), f"{binary} is missing: run `cargo build --release`, or set SYNAPSE_BIN"
    bare_world.synapse("setup")
    return bare_world


@pytest.fixture
def synapse(world: World) -> Synapse:
    """The operator's terminal."""
    return world.synapse


@pytest.fixture
def other_host(host: str) -> str:
    """The host after `host`, so that each is tried on both ends of an exchange."""
    names = list(HOSTS)
    return names[(names.index(host) + 1) % len(names)]


@pytest.fixture(params=list(HOSTS))
def host(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def pushed(world: World) -> Callable[[], bool]:
    """Gives `api` a commit and a remote. Returns a check of whether the commit has arrived."""
    # Inside the project, where a host's own sandbox lets a command write.
    remote = str(world.home / "api/remote")
    world.git("init", "--bare", remote)
    world.git("-C", "api", "commit", "--allow-empty", "--message", "Start")
    world.git("-C", "api", "remote", "add", "origin", remote)
    return lambda: bool(world.git("--git-dir", remote, "for-each-ref"))
