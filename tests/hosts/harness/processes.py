"""Ends what a test started, daemons included, so that the next test's broker can't discover it."""

import contextlib
import ctypes
import os
import signal
from pathlib import Path

from .waiting import until

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Makes processes that detach themselves remain our descendants."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # It ended after being listed.
            parent = stat.read_text().rpartition(")")[2].split()[1]
            if int(parent) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def end_descendants() -> None:
    def end_generation() -> bool:
        generation = children()
        for pid in generation:
            os.kill(pid, signal.SIGKILL)
        for pid in generation:
            os.waitpid(pid, 0)
        return not generation

    until("the test's processes to end", end_generation)
