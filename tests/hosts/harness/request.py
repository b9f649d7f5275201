"""What a host sent to its model, in terms that hold for every vendor."""

import re
from dataclasses import dataclass
from typing import Literal

Role = Literal["user", "context", "result", "model"]

# A host may put its own words in front of a header. A quoted line is never one.
MESSAGE = re.compile(
    r"^(?!>).*?\[(?P<id>m\d+) from (?P<sender>\S+)(?: · the person)?"
    r"(?: · (?P<intent>ask|warn|request))?.*? · thread (?P<thread>t\d+).*"
    r"(?P<body>(?:\n>[^\n]*)*)",
    re.MULTILINE,
)
WAKE = "synapse: wake "


@dataclass(frozen=True)
class Part:
    role: Role
    text: str


@dataclass(frozen=True)
class Message:
    """A Synapse message, as a model reads it."""

    id: str
    sender: str
    intent: str
    thread: str
    text: str


@dataclass
class Request:
    session: str
    subagent: str | None
    parts: list[Part]

    @property
    def text(self) -> str:
        """The whole conversation, less the model's own words."""
        return "\n".join(part.text for part in self.parts if part.role != "model")

    @property
    def new_parts(self) -> list[Part]:
        """What the host added after the model last spoke."""
        spoken = [index for index, part in enumerate(self.parts) if part.role == "model"]
        return self.parts[spoken[-1] + 1 :] if spoken else self.parts

    @property
    def news(self) -> str:
        return "\n".join(part.text for part in self.new_parts)

    @property
    def results(self) -> list[str]:
        return [part.text for part in self.new_parts if part.role == "result"]

    @property
    def starts_turn(self) -> bool:
        return not self.results

    @property
    def is_wake(self) -> bool:
        return self.starts_turn and WAKE in self.news

    @property
    def messages(self) -> list[Message]:
        return [
            Message(
                id=found["id"],
                sender=found["sender"],
                intent=found["intent"] or "inform",
                thread=found["thread"],
                text="\n".join(line[2:] for line in found["body"].splitlines()[1:]),
            )
            for found in MESSAGE.finditer(self.news)
        ]
