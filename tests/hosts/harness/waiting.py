"""Waiting for things that other processes do."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a failing test waits this long, so it can afford a badly overloaded machine.
DEADLINE = 90.0
POLL = 0.05


def until(what: str, probe: Callable[[], T | None], seconds: float = DEADLINE) -> T:
    """Returns the first truthy result of `probe`."""
    end = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > end:
            raise AssertionError(f"waited {seconds:g} s for {what}")
        time.sleep(POLL)
    return found


def never(what: str, probe: Callable[[], object], seconds: float = 3.0) -> None:
    """Watches for something that must not happen. Load can hide a fault here, never invent one."""
    end = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > end:
            return
        time.sleep(POLL)
    raise AssertionError(f"did not expect {what}: {found}")
