"""What has no counterpart in hcom: every verb through every interface, and Synapse's footprint."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .contestant import BODY
from .process import Command, require
from .synapse import Synapse, resident
from .transcript import append_turns


@dataclass(frozen=True)
class Verb:
    """One call, and a word that its answer must hold through any interface."""

    line: str
    expected: str
    body: Mapping[str, object] = field(default_factory=dict)
    is_tool: bool = True

    @property
    def name(self) -> str:
        return self.line.split()[0]


VERBS = [
    Verb("status", "surveyor"),
    Verb("peers", "sender"),
    Verb("send echo hello", "queued", {"to": "echo", "text": "hello"}),
    Verb("inbox --all", "backoff", {"all": True}),
    Verb("threads", "echo"),
    Verb("search backoff", "retry", {"words": "backoff"}),
    Verb("link sender", "Linked", {"agent": "sender"}),
    Verb("read sender", "sender", {"agent": "sender"}),
    Verb("read sender --changes", "working tree", {"agent": "sender", "changes": True}),
    Verb("claim docs", "docs", {"paths": ["docs"]}),
    Verb("handoff echo", "queued", {"to": "echo"}),
    Verb("digest", "sender"),
    Verb("log", "akes", is_tool=False),
]


def verbs(tool: Synapse, samples: int) -> Iterator[str]:
    """The CLI is timed as a whole process; MCP and HTTP as a call on an open connection."""
    agent, sender, echo = (tool.agent(role) for role in ("surveyor", "sender", "echo"))
    append_turns(sender)
    tool.send(sender, agent.name, BODY).run()
    tool.drain(agent)
    for other in (sender, echo):
        tool.command("link", other.name, agent=agent).run()
    with closing(tool.mcp(agent)) as server, closing(tool.connect(agent.name)) as http:
        for verb in VERBS:
            calls: list[Callable[[], str] | None] = [
                partial(_output, tool.command(*verb.line.split(), agent=agent)),
                partial(server.call, verb.name, verb.body) if verb.is_tool else None,
                partial(http.post, verb.name, verb.body),
            ]
            cells = [_median(call, verb.expected, samples) if call else "" for call in calls]
            tool.command("inbox", agent=echo).run()
            yield f"| `{verb.line}` | {' | '.join(cells)} |"
    tool.drain(echo)
    tool.drain(sender)


def _output(command: Command) -> str:
    return command.run().output


def _median(call: Callable[[], str], expected: str, samples: int) -> str:
    seconds = []
    for _ in range(samples):
        start = time.perf_counter()
        answer = call()
        seconds.append(time.perf_counter() - start)
        require(expected in answer, f"no {expected!r} in {answer[:2000]!r}")
    return f"{statistics.median(seconds) * 1000:.2f} ms"


def footprint(tool: Synapse, idle_seconds: float) -> Iterator[str]:
    """With 20 agents, each with its MCP server and its host's record for the broker to watch."""
    sender, *agents = [tool.agent(f"idler-{number}") for number in range(20)]
    servers = [tool.mcp(agent) for agent in (sender, *agents)]
    for agent in (sender, *agents):
        record = {
            "pid": int(agent.env["CLAUDE_PID"]),
            "sessionId": agent.session,
            "cwd": str(Path.cwd()),
        }
        stat = Path(f"/proc/{record['pid']}/stat").read_text().split()
        registry = tool.home / f".claude/sessions/{record['pid']}.json"
        registry.parent.mkdir(exist_ok=True)
        registry.write_text(json.dumps({**record, "procStart": stat[21], "status": "idle"}))
    for server in servers:
        server.call("peers", {})
    yield f"| MCP server, resident | {resident(servers[0].pid)} |"

    time.sleep(min(idle_seconds, 3))
    before = _cpu_seconds(tool.broker()["pid"])
    time.sleep(idle_seconds)
    share = (_cpu_seconds(tool.broker()["pid"]) - before) / idle_seconds
    yield f"| Idle broker with 20 agents | {share:.2%} of a core |"

    reader = agents[0]
    started = tool.hook(reader, "SessionStart", source="compact").run().output
    greeting = len(_context(started)) + len(servers[0].instructions)
    yield f"| Session start after a compaction, and MCP instructions | {greeting:,} characters |"
    listed = json.dumps(servers[0].request("tools/list", {})["tools"], separators=(",", ":"))
    yield f"| Tool list | {len(listed):,} characters |"
    sizes = []
    for count in (1, 2):
        for _ in range(count):
            tool.send(sender, reader.name, BODY).run()
        sizes.append(len(_context(tool.hook(reader, "PostToolUse").run().output)))
    yield f"| Around each further message | {sizes[1] - sizes[0] - len(BODY)} characters |"
    for server in servers:
        server.close()


def _context(output: str) -> str:
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"])


def _cpu_seconds(pid: int) -> float:
    """Of all its threads, from the scheduler's own count."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def fill_repository(files: int) -> None:
    """Commits that many small files in the current folder."""
    for number in range(files):
        path = Path(f"src/part-{number // 50}/file-{number}.rs")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"// {number}\n")
    identity = [
        "-c",
        "user.name=Bench",
        "-c",
        "user.email=bench@example.invalid",
        "-c",
        "gc.auto=0",
    ]
    subprocess.run(["git", "add", "."], check=True)
    subprocess.run(["git", *identity, "commit", "--quiet", "--message", "Fill"], check=True)
