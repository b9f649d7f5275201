"""The benchmark's command line. The sandbox ends the processes that are left."""

import argparse
import json
import math
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path

from . import survey
from .contestant import QUIET, Contestant
from .hcom import Hcom
from .process import InvalidSample
from .results import HEADER, Result, measure
from .rows import ROWS, Row, Scale
from .synapse import Synapse

FULL = Scale(
    100, 50, messages=100_000, burst=256, megabyte=1_000_000, files=50_000, idle_seconds=20
)
QUICK = Scale(3, 5, messages=500, burst=32, megabyte=10_000, files=500, idle_seconds=1)
# Tables of their own, each from a broker of its own.
SURVEYS = ["footprint", "verbs"]
NAMES = [row.name for row in ROWS] + SURVEYS


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/sandbox python -m tests.bench",
        description="Times Synapse beside hcom, and prints the medians as a Markdown table.",
        epilog=f"rows: {', '.join(NAMES)}",
    )
    parser.add_argument("rows", nargs="*", default=["*"], help="names or globs (default: all)")
    parser.add_argument("--only", choices=["synapse", "hcom"], help="leave the other tool out")
    parser.add_argument("--samples", type=int, help=f"of each quick row (default: {FULL.samples})")
    parser.add_argument("--agents", type=int, help=f"in the large rows (default: {FULL.agents})")
    parser.add_argument("--messages", type=int, help=f"likewise (default: {FULL.messages})")
    parser.add_argument("--quick", action="store_true", help="shrink all sizes, to try each row")
    parser.add_argument("--json", action="store_true", help="print every sample, as JSON")
    parsed = parser.parse_args()
    if "SYNAPSE_SANDBOX" not in os.environ:
        parser.error("the benchmark starts agents, so it runs only in tests/sandbox")
    for pattern in parsed.rows:
        if not any(fnmatch(name, pattern) for name in NAMES):
            parser.error(f"no row matches {pattern!r}; see --help")
    return parsed


def contestants(only: str | None) -> Iterator[Contestant]:
    for kind, program in ((Synapse, os.environ["SYNAPSE_BIN"]), (Hcom, "hcom")):
        if only in (None, kind.name.lower()):
            binary = shutil.which(program) or sys.exit(f"no {program}: run `.ci/run tools build`")
            yield kind(Path.home() / kind.name.lower(), binary)


def grow(tool: Contestant, scale: Scale, had: int, history: int) -> None:
    tool.agent("sender")
    tool.agent("receiver")
    tool.agent(QUIET)
    while len(tool.agents) < scale.agents * history:
        tool.agent(f"bystander-{len(tool.agents)}")
    tool.seed(scale.messages * (history - had))


def run(rows: Sequence[Row], tools: Sequence[Contestant], scale: Scale) -> Iterator[Result]:
    histories = dict.fromkeys(tools, 0)
    for row in rows:
        entrants = [tool for tool in tools if isinstance(tool, Synapse) or not row.synapse_only]
        for tool in entrants:
            if histories[tool] < row.history:
                grow(tool, scale, histories[tool], row.history)
                histories[tool] = row.history
        if entrants:
            yield measure(row, entrants, scale)


def surveys(names: Sequence[str], scale: Scale) -> Iterator[str]:
    for name in names:
        tool = Synapse(Path.home() / name, os.environ["SYNAPSE_BIN"])
        if name == "footprint":
            yield "\n| Footprint | |\n|---|--:|"
            yield from survey.footprint(tool, scale.idle_seconds)
        else:
            for size in ("Small", "Large"):
                yield f"\n| {size} | CLI | MCP | HTTP |\n|---|--:|--:|--:|"
                yield from survey.verbs(tool, math.ceil(scale.samples / 5))
                if size == "Small":
                    grow(tool, scale, 0, 1)
        tool.command("broker", "stop").run()


def main() -> None:
    options = arguments()
    sizes = {name: getattr(options, name) for name in ("samples", "agents", "messages")}
    scale = replace(QUICK if options.quick else FULL, **{k: v for k, v in sizes.items() if v})
    chosen = [name for name in NAMES if any(fnmatch(name, pattern) for pattern in options.rows)]
    rows = [row for row in ROWS if row.name in chosen]

    # posix_spawn can't choose a folder, so every agent works in this process's.
    project = Path.home() / "project"
    subprocess.run(["git", "init", "--quiet", str(project)], check=True)
    os.chdir(project)

    machine = f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}"
    results = run(rows, list(contestants(options.only)), scale)
    if options.json:
        report = {"machine": machine, **asdict(scale), "rows": [r.json() for r in results]}
        print(json.dumps(report))
        return
    print(f"Medians on {machine}. Large: {scale.agents} agents and {scale.messages:,} messages.")
    print(f"Huge: ten times that. Among claims: {scale.files // 50:,}, and {scale.files:,} files.")
    if options.quick:
        print("A quick run: transcripts and bursts are a fraction of their stated size.")
    for line in surveys([name for name in SURVEYS if name in chosen], scale):
        print(line, flush=True)
    print(f"\n{HEADER}")
    for result in results:
        print(result.markdown(), flush=True)


try:
    main()
except InvalidSample as error:
    sys.exit(f"invalid benchmark: {error}")
