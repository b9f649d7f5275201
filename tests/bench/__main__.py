"""The benchmark's command line. Nothing here stops a process: the sandbox ends them all."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path

from .contestant import Contestant
from .hcom import Hcom
from .process import InvalidSample
from .results import HEADER, Result, measure
from .rows import ROWS, Row, Scale
from .synapse import Synapse

FULL = Scale(samples=100, agents=50, messages=100_000, burst=256, megabyte=1_000_000)
QUICK = Scale(samples=3, agents=5, messages=500, burst=32, megabyte=10_000)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/sandbox python -m tests.bench",
        description="Times Synapse beside hcom, and prints the medians as a Markdown table.",
        epilog=f"rows: {', '.join(row.name for row in ROWS)}",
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
        if not any(fnmatch(row.name, pattern) for row in ROWS):
            parser.error(f"no row matches {pattern!r}; see --help")
    return parsed


def contestants(only: str | None) -> Iterator[Contestant]:
    for kind, program in ((Synapse, os.environ["SYNAPSE_BIN"]), (Hcom, "hcom")):
        if only in (None, kind.name.lower()):
            binary = shutil.which(program) or sys.exit(f"no {program}: run `.ci/run tools build`")
            yield kind(Path.home() / kind.name.lower(), binary)


def grow(tool: Contestant, scale: Scale) -> None:
    tool.agent("sender")
    tool.agent("receiver")
    while len(tool.agents) < scale.agents:
        tool.agent(f"bystander-{len(tool.agents)}")
    tool.seed(scale.messages)


def run(rows: Sequence[Row], tools: Sequence[Contestant], scale: Scale) -> Iterator[Result]:
    grown = False
    for row in rows:
        if row.with_history and not grown:
            for tool in tools:
                grow(tool, scale)
            grown = True
        if entrants := [t for t in tools if isinstance(t, Synapse) or not row.synapse_only]:
            yield measure(row, entrants, scale)


def main() -> None:
    options = arguments()
    sizes = {name: getattr(options, name) for name in ("samples", "agents", "messages")}
    scale = replace(QUICK if options.quick else FULL, **{k: v for k, v in sizes.items() if v})
    rows = [row for row in ROWS if any(fnmatch(row.name, pattern) for pattern in options.rows)]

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
    if options.quick:
        print("A quick run: transcripts and bursts are a fraction of their stated size.")
    print(f"\n{HEADER}")
    for result in results:
        print(result.markdown(), flush=True)


try:
    main()
except InvalidSample as error:
    sys.exit(f"invalid benchmark: {error}")
