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


def children(of: int) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # It ended after being listed.
            parent = stat.read_text().rpartition(")")[2].split()[1]
            if int(parent) == of:
                found.append(int(stat.parent.name))
    return found


def children_running(of: int, verb: str) -> list[int]:
    """The children of a process that are `synapse VERB`."""
    return [pid for pid in children(of) if is_running(pid, verb)]


def is_running(pid: int, verb: str) -> bool:
    with contextlib.suppress(OSError):  # It has ended.
        return Path(f"/proc/{pid}/cmdline").read_text().endswith(f"/synapse\0{verb}\0")
    return False


def end_descendants() -> None:
    def end_generation() -> bool:
        generation = children(os.getpid())
        for pid in generation:
            # A model that is still looking at a screen collects its own tmux command.
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        return not generation

    until("the test's processes to end", end_generation)
