"""The scripted model: one server for every host, which records all that it is sent.

A host doesn't say which terminal a request comes from. So each prompt carries a unique cue, and
the first request that has the cue ties its conversation to the actor whose script it was.
"""

import contextlib
import itertools
import json
import threading
import traceback
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .protocols import ROUTES, Wire
from .request import Request
from .script import Action, Costing, Hold, Say, Step, Usage
from .waiting import until

Reaction = Callable[[Request], Sequence[Step]]


class Actor:
    """The model's side of one terminal, subagent or headless run."""

    def __init__(self, name: str, *, is_subagent: bool = False):
        self.name = name
        self.is_subagent = is_subagent
        self.requests: list[Request] = []
        # Consulted on every request. The steps that it returns go behind those still to be played.
        self.reaction: Reaction = lambda _request: ()
        self.steps: deque[Step] = deque()
        self.in_turn = False

    def sent(self, text: str) -> Request:
        """Waits for the first request that brings `text`."""
        return until(
            f"{text!r} to reach the model of {self.name}",
            lambda: next((request for request in self.requests if text in request.news), None),
        )

    def await_script(self) -> None:
        """Waits until the model has played every step and ended its turn."""
        until(
            f"{self.name} to finish its script",
            lambda: self.requests and not self.steps and not self.in_turn,
        )

    def times_sent(self, text: str) -> int:
        """How often `text` stands in the conversation so far."""
        return max((request.text.count(text) for request in self.requests), default=0)

    @property
    def wakes(self) -> list[Request]:
        return [request for request in self.requests if request.is_wake]

    def answer(self, request: Request) -> tuple[Action, Usage]:
        self.in_turn = True
        self.requests.append(request)
        self.steps.extend(self.reaction(request))
        while isinstance(step := self.steps.popleft() if self.steps else Say("Done."), Hold):
            step.reached.set()
            step.released.wait()
        action, usage = (step.action, step.usage) if isinstance(step, Costing) else (step, Usage())
        self.in_turn = not isinstance(action, Say)
        return action, usage


class Model:
    def __init__(self) -> None:
        self.log: list[tuple[Actor, Request]] = []
        self.faults: list[str] = []
        # Played by the next conversation that comes without a cue.
        self.unscripted: list[Step] = []
        self._cues: dict[str, tuple[Actor, Sequence[Step]]] = {}
        self._actors: dict[tuple[str, str | None], Actor] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._server = Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def cue(self, actor: Actor, steps: Sequence[Step]) -> str:
        """Returns the words that make `actor` play `steps`, to be put in a prompt."""
        with self._lock:
            cue = f"(cue {next(self._numbers)})"
            self._cues[cue] = actor, steps
        return cue

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def respond(self, wire: Wire, headers: Mapping[str, str], body: Any) -> list[dict[str, Any]]:
        if reflex := wire.reflex(body):
            return reflex
        request = wire.read(headers, body)
        if request is None:
            return wire.write(body, Say("A scripted session"), Usage())
        return wire.write(body, *self._actor_of(request).answer(request))

    def _actor_of(self, request: Request) -> Actor:
        conversation = request.session, request.subagent
        # Only what a user said counts: a link may carry one agent's cue to another as context.
        said = "\n".join(part.text for part in request.new_parts if part.role == "user")
        with self._lock:
            for cue, (actor, steps) in list(self._cues.items()):
                if cue in said and actor.is_subagent == bool(request.subagent):
                    del self._cues[cue]
                    actor.steps = deque(steps)
                    self._actors[conversation] = actor
            if conversation not in self._actors:
                self._actors[conversation] = Actor(f"unscripted {conversation}")
                self._actors[conversation].steps, self.unscripted = deque(self.unscripted), []
            actor = self._actors[conversation]
            self.log.append((actor, request))
        return actor


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, model: Model):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model


def _event(data: dict[str, Any]) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        raw = self.rfile.read(length)
        if len(raw) < length:  # The host was ended in mid-request.
            return
        wire = ROUTES.get(self.path.partition("?")[0])
        if wire is None:
            self.send_error(404)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            events = self.server.model.respond(wire, headers, json.loads(raw))
        except Exception:
            self.server.model.faults.append(traceback.format_exc())
            self.send_error(400)
            return
        stream = "".join(map(_event, events)).encode()
        with contextlib.suppress(ConnectionError):  # An interrupted host hangs up.
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.send_header("content-length", str(len(stream)))
            self.end_headers()
            self.wfile.write(stream)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are reported from `Model.log`, and only when a test fails."""
