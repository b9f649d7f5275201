"""Starts processes with as little of Python as possible on the clock."""

import os
import select
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

PATIENCE = 120.0


class InvalidSample(Exception):
    """A call did not do the work that it was timed for."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise InvalidSample(complaint)


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str]
    # Written before the start: into a pipe if it fits that, else into a file in memory.
    stdin: str = ""

    def start(self) -> "Running":
        return Running(self)

    def run(self) -> "Finished":
        return Running(self).finish()


@dataclass(frozen=True)
class Finished:
    seconds: float
    output: str

    def showing(self, *texts: str) -> float:
        for text in texts:
            require(text in self.output, f"no {text!r} in {self.output[:2000]!r}")
        return self.seconds

    def silent(self) -> float:
        require(not self.output, f"expected no output, got {self.output[:2000]!r}")
        return self.seconds


def _filled(data: bytes) -> int:
    if len(data) > 60_000:
        file = os.memfd_create("stdin")
        os.pwrite(file, data, 0)
        return file
    source, feed = os.pipe()
    os.write(feed, data)
    os.close(feed)
    return source


class Running:
    def __init__(self, command: Command):
        self._argv = command.argv
        self._output = b""
        source = _filled(command.stdin.encode())
        self._drain, sink = os.pipe()
        streams = [(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in enumerate((source, sink, sink))]
        argv = list(command.argv)
        self.started = time.perf_counter()
        self._pid = os.posix_spawn(argv[0], argv, command.env, file_actions=streams)
        os.close(source)
        os.close(sink)

    def await_output(self, text: str) -> float:
        """Returns the moment at which `text` appeared."""
        while text.encode() not in self._output:
            require(self._read(), f"{self._argv} ended without {text!r}: {self._output!r}")
        return time.perf_counter()

    def finish(self) -> Finished:
        while self._read():
            pass
        _, status = os.waitpid(self._pid, 0)
        seconds = time.perf_counter() - self.started
        os.close(self._drain)
        output = self._output.decode(errors="replace")
        require(status == 0, f"{self._argv} failed: {output[:2000]}")
        return Finished(seconds, output)

    def _read(self) -> bool:
        require(select.select([self._drain], [], [], PATIENCE)[0], f"{self._argv} hangs")
        chunk = os.read(self._drain, 1 << 16)
        self._output += chunk
        return bool(chunk)
