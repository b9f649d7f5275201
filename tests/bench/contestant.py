"""What the rows need from a tool. Each is driven as Claude Code would drive it."""

import json
import random
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .process import Command

BODY = "The retry logic has landed in src/net; tell me if the backoff looks wrong to you."
# The one agent that a long history leaves without mail.
QUIET = "quiet"
TOOL_CALL = {"tool_name": "Bash", "tool_input": {"command": "ls src"}, "tool_use_id": "toolu_01"}
EVENTS: dict[str, Mapping[str, object]] = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "Carry on."},
    "PreToolUse": TOOL_CALL,
    "PostToolUse": {**TOOL_CALL, "tool_response": {"stdout": "lib.rs\nnet\n", "stderr": ""}},
    "Stop": {"stop_hook_active": False, "last_assistant_message": "Done."},
}


@dataclass(frozen=True)
class Agent:
    name: str
    session: str
    transcript: Path
    env: Mapping[str, str]


class Contestant(ABC):
    name: str

    def __init__(self, home: Path, binary: str):
        self.home = home
        self.binary = binary
        self.agents: dict[str, Agent] = {}
        self.env = {"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self._transcripts = home / ".claude/projects/bench"
        self._transcripts.mkdir(parents=True)

    def agent(self, role: str) -> Agent:
        """The agent that plays `role`, started on first use."""
        if role not in self.agents:
            session = str(uuid.uuid4())
            transcript = self._transcripts / f"{session}.jsonl"
            transcript.touch()
            self.agents[role] = agent = self.launch(role, session, transcript)
            self.hook(agent, "SessionStart").run()
            self.greet(agent)
        return self.agents[role]

    def command(self, *args: str, agent: Agent | None = None, stdin: str = "") -> Command:
        """Run by `agent`, or else by the operator."""
        return Command([self.binary, *args], agent.env if agent else self.env, stdin)

    def hook(self, agent: Agent, event: str, **fields: object) -> Command:
        payload = {
            "session_id": agent.session,
            "transcript_path": str(agent.transcript),
            "cwd": str(Path.cwd()),
            "permission_mode": "default",
            "hook_event_name": event,
            **EVENTS[event],
            **fields,
        }
        return self.command(*self.hook_arguments(event), agent=agent, stdin=json.dumps(payload))

    def drain(self, agent: Agent) -> str:
        """Takes all of an agent's mail."""
        outputs = []
        while output := self.hook(agent, "PostToolUse").run().output:
            outputs.append(output)
        return "".join(outputs)

    def correspondents(self) -> list[Agent]:
        """Those that get the mail of a long history."""
        return [agent for role, agent in self.agents.items() if role not in ("sender", QUIET)]

    def greet(self, agent: Agent) -> None:
        """Gets a new session to where its hooks have nothing more to say."""
        self.hook(agent, "UserPromptSubmit").run()

    def is_overload(self, failure: str) -> bool:
        """Whether a send that failed in a burst only goes uncounted, instead of ending the run."""
        return False

    def memory(self) -> str:
        """What stays resident between calls, if anything does."""
        return ""

    @abstractmethod
    def launch(self, role: str, session: str, transcript: Path) -> Agent: ...

    @abstractmethod
    def hook_arguments(self, event: str) -> list[str]: ...

    @abstractmethod
    def send(self, sender: Agent, to: str, text: str) -> Command: ...

    @abstractmethod
    def peers(self) -> Command: ...

    @abstractmethod
    def read(self, agent: Agent) -> Command: ...

    @abstractmethod
    def blocked_reader(self) -> tuple[str, Command]:
        """An address, and the command that waits for its next message."""

    @abstractmethod
    def wake(self, text: str) -> float:
        """Seconds from spawning a send until an idle agent's signal to wake."""

    @abstractmethod
    def seed(self, messages: int) -> None:
        """Spreads a history of read messages over the agents."""


def let_block() -> None:
    """Gives a reader time to block. The jitter keeps sends out of step with any polling."""
    time.sleep(random.uniform(0.25, 0.35))
