"""What is measured. A row prepares a contestant, and returns a function that takes one sample."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, count
from pathlib import Path

from .contestant import BODY, QUIET, Contestant, let_block
from .process import Command, InvalidSample, require
from .survey import fill_repository
from .synapse import Synapse
from .transcript import append_turns

Sample = Callable[[], float]


@dataclass(frozen=True)
class Scale:
    samples: int
    agents: int
    messages: int
    burst: int
    megabyte: int
    # In the repository, with a fiftieth as many claims.
    files: int
    idle_seconds: float


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    prepare: Callable[[Contestant, Scale], Sample]
    # Of the run's number of samples; slow rows take fewer.
    share: float = 1.0
    is_rate: bool = False
    synapse_only: bool = False
    # How many times the stated agents and messages it needs.
    history: int = 0


def unique_text() -> str:
    return f"mark-{uuid.uuid4().hex[:12]} {BODY}"


def empty_hook(event: str, tool: Contestant, _scale: Scale) -> Sample:
    sender, receiver = tool.agent("sender"), tool.agent("receiver")
    # A hook that doesn't know its agent is silent too, and much faster.
    tool.send(sender, receiver.name, BODY).run()
    require(BODY in tool.drain(receiver), f"{tool.name}'s hooks are not bound to their agent")
    hook = tool.hook(receiver, event)
    return lambda: hook.run().silent()


def delivering_hook(event: str, tool: Contestant, _scale: Scale) -> Sample:
    sender, receiver = tool.agent("sender"), tool.agent("receiver")

    def sample() -> float:
        text = unique_text()
        tool.send(sender, receiver.name, text).run()
        return tool.hook(receiver, event).run().showing(text)

    return sample


def send(tool: Contestant, _scale: Scale) -> Sample:
    sender, receiver = tool.agent("sender"), tool.agent("receiver")

    def sample() -> float:
        text = unique_text()
        seconds = tool.send(sender, receiver.name, text).run().seconds
        tool.hook(receiver, "PostToolUse").run().showing(text)
        return seconds

    return sample


def peers(tool: Contestant, _scale: Scale) -> Sample:
    names = {tool.agent(role).name for role in ("sender", "receiver", *tool.agents)}

    def sample() -> float:
        listing = tool.peers().run()
        missing = [name for name in names if name not in listing.output]
        # hcom can drop an agent from a list of fifty, which barely changes the work.
        require(len(missing) <= len(names) // 20, f"{tool.name} does not list {missing}")
        return listing.seconds

    return sample


def peers_caught_up(tool: Contestant, scale: Scale) -> Sample:
    """hcom's list searches all that has happened since each agent last had mail."""
    quiet = tool.agent(QUIET)
    tool.send(tool.agent("sender"), quiet.name, BODY).run()
    for agent in tool.agents.values():
        tool.drain(agent)
    return peers(tool, scale)


def blocked_reader(tool: Contestant, _scale: Scale) -> Sample:
    sender = tool.agent("sender")
    address, wait = tool.blocked_reader()

    def sample() -> float:
        text = unique_text()
        reader = wait.start()
        let_block()
        sending = tool.send(sender, address, text).start()
        seen = reader.await_output(text)
        sending.finish()
        reader.finish()
        return seen - sending.started

    return sample


def burst(processes: int, tool: Contestant, scale: Scale) -> Sample:
    sender, receiver = tool.agent("sender"), tool.agent("receiver")

    def succeeds(send: Command) -> bool:
        try:
            send.run()
        except InvalidSample as failure:
            if not tool.is_overload(str(failure)):
                raise
            return False
        return True

    def sample() -> float:
        texts = [unique_text() for _ in range(scale.burst)]
        sends = [tool.send(sender, receiver.name, text) for text in texts]
        with ThreadPoolExecutor(processes) as pool:
            start = time.perf_counter()
            sent = list(compress(texts, pool.map(succeeds, sends)))
            seconds = time.perf_counter() - start
        arrived = tool.drain(receiver)
        require(all(text in arrived for text in sent), f"{tool.name} lost messages of a burst")
        return seconds / len(sent)

    return sample


def wake(tool: Contestant, _scale: Scale) -> Sample:
    return lambda: tool.wake(unique_text())


def read(megabytes: int, tool: Contestant, scale: Scale) -> Sample:
    author = tool.agent(f"author-{megabytes}")
    append_turns(author, megabytes * scale.megabyte)

    def sample() -> float:
        # A new last turn each time, so that no cache can answer.
        mark = append_turns(author)
        return tool.read(author).run().showing(mark)

    return sample


def five_links(tool: Contestant, _scale: Scale) -> Sample:
    follower = tool.agent("follower")
    sources = [tool.agent(f"source-{number}") for number in range(5)]
    for source in sources:
        tool.command("link", source.name, follower.name, "--out").run()

    def sample() -> float:
        marks = [append_turns(source) for source in sources]
        return tool.hook(follower, "UserPromptSubmit").run().showing(*marks)

    return sample


def large_payload(tool: Contestant, scale: Scale) -> Sample:
    response = {"stdout": 'a line of "output"\n' * (5 * scale.megabyte // 22)}
    hook = tool.hook(tool.agent("receiver"), "PostToolUse", tool_response=response)
    return lambda: hook.run().silent()


def inbox(tool: Contestant, _scale: Scale) -> Sample:
    sender, receiver = tool.agent("sender"), tool.agent("receiver")

    def sample() -> float:
        text = unique_text()
        tool.send(sender, receiver.name, text).run()
        return tool.command("inbox", agent=receiver).run().showing(text)

    return sample


def cold_start(tool: Contestant, _scale: Scale) -> Sample:
    name = tool.agent("sender").name

    def sample() -> float:
        tool.command("broker", "stop").run().showing("Stopped")
        return tool.peers().run().showing(name)

    return sample


def among_claims(event: str, tool: Contestant, scale: Scale) -> Sample:
    """An edit of a file that nobody has claimed, a new one each time."""
    editor, claimer = tool.agent("receiver"), tool.agent("claimer")
    if not Path("src").exists():
        fill_repository(scale.files)
    shapes = ["src/part-{}/file-0.rs", "src/part-{}/*.toml", "src/**/claimed-{}.rs", "docs/{}"]
    paths = [shapes[n % len(shapes)].format(n) for n in range(scale.files // 50)]
    if isinstance(tool, Synapse):
        tool.command("claim", *paths, agent=claimer).run()
        claimed = {"file_path": str(Path(paths[0]).absolute())}
        stop = tool.hook(editor, "PreToolUse", tool_name="Edit", tool_input=claimed).run().output
        require(
            "deny" in stop or "contested" in tool.command("claim").run().output, "no claim holds"
        )
    numbers = count(1)

    def sample() -> float:
        number = next(numbers)
        edit = {"file_path": str(Path(f"src/part-{number // 50}/file-{number}.rs").absolute())}
        return tool.hook(editor, event, tool_name="Edit", tool_input=edit).run().silent()

    return sample


MAIL = [
    Row("pre-tool", "Hook before a tool", partial(empty_hook, "PreToolUse")),
    Row("post-tool", "Hook after a tool, empty", partial(empty_hook, "PostToolUse")),
    Row("post-tool-mail", "Hook after a tool, delivering", partial(delivering_hook, "PostToolUse")),
    Row("prompt", "Prompt hook, empty", partial(empty_hook, "UserPromptSubmit")),
    Row("prompt-mail", "Prompt hook, delivering", partial(delivering_hook, "UserPromptSubmit")),
    Row("send", "`send`", send),
    Row("inbox", "`inbox`, one message", inbox, synapse_only=True),
    Row("peers", "`peers`", peers, share=0.5),
    Row("blocked-reader", "Send to a blocked reader", blocked_reader, share=0.4),
    Row("burst-8", "Sends from 8 processes", partial(burst, 8), share=0.03, is_rate=True),
    Row("burst-32", "Sends from 32 processes", partial(burst, 32), share=0.03, is_rate=True),
]

# History can't be taken back, so the rows that need it come last.
ROWS = [
    *MAIL,
    Row("wake", "Send to the signal to wake", wake, share=0.2),
    Row("links", "Prompt hook, pulling from five links", five_links, synapse_only=True),
    Row("read-50", "`read`, 50 MB transcript", partial(read, 50), share=0.1),
    Row("read-500", "`read`, 500 MB transcript", partial(read, 500), share=0.05),
    Row("payload", "Hook after a tool, 5 MB payload", large_payload, share=0.2),
    Row("claims-pre", "Hook before an edit, among claims", partial(among_claims, "PreToolUse")),
    Row("claims-post", "Hook after an edit, among claims", partial(among_claims, "PostToolUse")),
    Row("cold", "Cold start, to the first answer", cold_start, share=0.2, synapse_only=True),
    *(
        replace(row, name=f"large-{row.name}", title=f"{row.title}, large", history=1)
        for row in MAIL
    ),
    Row("large-peers-read", "`peers`, large, all have had mail", peers_caught_up, 0.5, history=1),
    *(
        replace(
            row, name=f"huge-{row.name}", title=f"{row.title}, huge", history=10, synapse_only=True
        )
        for row in MAIL[:8]
    ),
]
