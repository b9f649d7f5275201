"""Rewrites `hot.txt`, the functions that the linker keeps together. See `build.rs`.

It runs the clients under callgrind, so it needs valgrind and a binary with its symbols:

    cargo rustc --release --bin synapse -- -C strip=none
    tests/sandbox python -m tests.bench.layout
"""

import os
import re
import shlex
from contextlib import closing
from pathlib import Path

from .contestant import BODY
from .process import require
from .synapse import Synapse

LIST = Path("hot.txt").absolute()
# The rest of a name seldom tells two functions apart.
LONGEST = 140
RUST_FUNCTION = re.compile(r"^c?fn=\(\d+\) (_R\w+)", re.MULTILINE)
# A crate's hash differs from build to build, and with its length so do offsets into the name.
VARYING = re.compile(r"(?<=Cs)[^\W_]{8,11}(?=_)|(?<=B)[^\W_]{0,2}(?=_)")


def functions(profile: str) -> list[str]:
    return [VARYING.sub("*", name)[:LONGEST].rstrip("*") for name in RUST_FUNCTION.findall(profile)]


def trace(tool: Synapse, profiles: Path) -> None:
    """Makes the tool's next commands leave a profile each."""
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no"]
    line = shlex.join([*callgrind, f"--callgrind-out-file={profiles}/%p", tool.binary])
    wrapper = tool.home / "traced"
    wrapper.write_text(f'#!/bin/sh\nexec {line} "$@"\n')
    wrapper.chmod(0o755)
    tool.binary = str(wrapper)


def main() -> None:
    require("SYNAPSE_SANDBOX" in os.environ, "this starts a broker: run it in tests/sandbox")
    tool = Synapse(Path.home() / "synapse", os.environ["SYNAPSE_BIN"])
    sender, receiver = tool.agent("sender"), tool.agent("receiver")
    untraced_send = tool.send(sender, receiver.name, BODY)
    profiles = tool.home / "profiles"
    profiles.mkdir()
    trace(tool, profiles)

    names: dict[str, None] = {}

    def collect() -> None:
        """Each stage adds what the ones before it didn't run, so that hooks span the least."""
        found = (name for file in profiles.iterdir() for name in functions(file.read_text()))
        names.update(dict.fromkeys(sorted(found)))

    for event in ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"):
        untraced_send.run()
        tool.hook(receiver, event).run()
    collect()
    tool.send(sender, receiver.name, BODY).run()
    for line in ("peers", "inbox --wait 0", "status", "read receiver", "statusline"):
        tool.command(*line.split(), agent=receiver, stdin="{}").run()
    collect()
    with closing(tool.mcp(sender)) as server:
        server.request("tools/list", {})
        server.call("send", {"to": receiver.name, "text": BODY})
        server.call("peers", {})
        server.call("inbox", {})
    collect()
    require(names, "the binary has no symbols")
    LIST.write_text("".join(f"{name}\n" for name in names))


main()
