"""What the scripted model can do. Each step answers one request."""

import threading
from dataclasses import dataclass, field

from .waiting import until


@dataclass
class Say:
    """Ends the turn."""

    text: str


@dataclass
class Shell:
    command: str


@dataclass
class Edit:
    """Creates a file with the host's own editing tool. The path is absolute."""

    path: str
    content: str


class Tool:
    """Calls one of Synapse's MCP tools: `Tool("send", to="api", text="hi")`."""

    def __init__(self, verb: str, /, **arguments: object):
        self.name = f"synapse_{verb}"
        self.arguments = arguments

    def __repr__(self) -> str:
        return f"Tool({self.name}, {self.arguments})"


@dataclass
class Spawn:
    """Starts a subagent. `Session.subagent` makes one, together with the subagent's script."""

    prompt: str


Call = Shell | Edit | Tool | Spawn


class Parallel:
    def __init__(self, *calls: Call):
        self.calls = calls

    def __repr__(self) -> str:
        return f"Parallel{self.calls}"


Action = Say | Call | Parallel


@dataclass
class Usage:
    """Tokens of one response. `input` excludes `cached`."""

    input: int = 100
    cached: int = 0
    output: int = 10


@dataclass
class Costing:
    """`action`, reported to have used `usage`."""

    usage: Usage
    action: Action


@dataclass
class Hold:
    """Keeps the model thinking until the test releases it. The next step then gives the answer."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def await_reached(self) -> None:
        until("the model to be asked", self.reached.is_set)

    def release(self) -> None:
        self.released.set()


Step = Action | Costing | Hold


def calls_of(action: Call | Parallel) -> tuple[Call, ...]:
    return action.calls if isinstance(action, Parallel) else (action,)
