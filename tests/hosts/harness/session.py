"""One running agent CLI: what a person does at its terminal, and what its model is sent."""

import json
import os
import signal
import time
from collections.abc import Callable

from .hosts import Host
from .model import Actor, Model
from .request import Request
from .script import Call, Hold, Shell, Spawn, Step
from .terminal import Terminal
from .waiting import until

# Hosts drop keys that arrive just as a dialog opens, in case they were meant for something else.
# A second Enter is harmless. A second Down overshoots if the first was only slow, so it comes late.
KEY_RETRY = {"Enter": 1.0, "Down": 8.0, "C-d": 0.2}


class Session:
    def __init__(self, host: Host, terminal: Terminal, server: Model):
        self.host = host
        self.terminal = terminal
        self.model = Actor(terminal.name)
        self._server = server

    @property
    def id(self) -> str:
        """The host's id for the conversation of the latest turn."""
        return self.model.requests[-1].session

    def await_ready(self) -> None:
        def answer_dialogs() -> bool:
            screen = self.terminal.screen()
            assert not self.terminal.has_exited(), f"{self.host.name} exited:\n{screen}"
            for title, answer in self.host.startup_dialogs.items():
                if title in screen:
                    self._choose(title, answer)
                    return False
            return self.host.is_ready(screen)

        until(f"{self.terminal.name} to start", answer_dialogs)

    def begin(self, prompt: str, *steps: Step) -> Request:
        """Types a prompt that the model answers with `steps`. Returns the turn's first request."""
        cue = self._server.cue(self.model, steps)
        self._enter(f"{prompt} {cue}")

        def taken() -> bool:
            """A host that is still loading a conversation can hide a prompt, and show it again."""
            if any(cue in request.news for request in self.model.requests):
                return True
            if cue in self.input_line():
                self.terminal.press("Enter")
                time.sleep(KEY_RETRY["Enter"])
            return False

        until(f"{cue} to reach the model of {self.terminal.name}", taken)
        return self.model.sent(cue)

    def turn(self, prompt: str, *steps: Step) -> list[Request]:
        """Plays a whole turn and returns its requests."""
        before = len(self.model.requests)
        self.begin(prompt, *steps)
        self.await_idle()
        return self.model.requests[before:]

    def call(self, call: Call) -> str:
        """Has the model make one call, in a turn of its own, and returns the result."""
        return self.turn("Go ahead.", call)[1].results[0]

    def whoami(self) -> str:
        """The agent's name, as a shell command in the session learns it."""
        output = self.call(Shell("synapse status --json"))
        status, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
        return str(status["name"])

    def busy(self, *then: Step) -> Hold:
        """Starts a turn whose model is thinking until the hold is released."""
        hold = Hold()
        self.begin("Take your time.", hold, *then)
        hold.await_reached()
        return hold

    def subagent(self, *steps: Step) -> tuple[Spawn, Actor]:
        """The step that starts a subagent which plays `steps`, and that subagent's model."""
        actor = Actor(f"a subagent of {self.terminal.name}", is_subagent=True)
        return Spawn(f"Lend a hand. {self._server.cue(actor, steps)}"), actor

    def await_idle(self) -> None:
        until(
            f"the turn of {self.terminal.name} to end",
            lambda: (
                not self.model.in_turn
                and self.host.is_idle(self.id)
                and not self.host.looks_busy(self.terminal.screen())
            ),
        )

    def draft(self, text: str) -> None:
        """Leaves `text` on the input line."""
        self.terminal.paste(text)
        until(f"{text!r} on the input line", lambda: text in self.input_line())

    def input_line(self) -> str:
        return self.host.input_line(self.terminal.screen())

    def erase_draft(self) -> None:
        """Some hosts put a prompt that was interrupted back on the input line."""
        time.sleep(KEY_RETRY["Enter"])
        self.terminal.press("C-u")
        until("an empty input line", lambda: "(cue " not in self.input_line())

    def stop(self) -> None:
        """Interrupts a host that may ask for the key again. One press too many opens a menu."""

        def busy() -> bool:
            return self.host.looks_busy(self.terminal.screen()) or not self.host.is_idle(self.id)

        until(f"{self.terminal.name} to look busy", busy)
        self.terminal.press("Escape")
        until("an answer to Esc", lambda: not busy() or "esc again" in self.terminal.screen())
        if busy():
            self.terminal.press("Escape")
        until(f"{self.terminal.name} to stop", lambda: not busy())

    def permit(self) -> None:
        """Says yes to the host's permission dialog."""
        self.terminal.shows(self.host.permission_dialog)
        self._choose(self.host.permission_dialog, self.host.permission_granted)

    def command(self, line: str) -> None:
        """Enters one of the host's own slash commands."""
        self._enter(line)

    def clear(self, command: str = "/clear", dialog: tuple[str, str] | None = None) -> None:
        """`dialog` is the title of one that the command opens, and the answer."""
        self._enter(command)
        if dialog:
            self.terminal.shows(dialog[0])
            self._choose(*dialog)
        until("the conversation to clear", lambda: "(cue " not in self.terminal.screen())
        self.await_ready()

    def quit(self) -> None:
        if self.host.quit_key == "Enter":
            self.draft("/exit")
        self._press_until(
            self.host.quit_key, f"{self.terminal.name} to exit", self.terminal.has_exited
        )

    def kill(self) -> None:
        """Ends the CLI and its launcher with no chance to clean up."""
        os.killpg(self.terminal.pid, signal.SIGKILL)

    def _enter(self, text: str) -> None:
        self.draft(text)
        self._press_until("Enter", f"{text!r} to be taken", lambda: text not in self.input_line())

    def _choose(self, title: str, answer: str) -> None:
        screen = self.terminal.screen
        selected = f"{self.host.pointer} {answer}"
        self._press_until("Down", f"{answer!r} to be selected", lambda: selected in screen())
        self._press_until("Enter", f"{title!r} to close", lambda: selected not in screen())
        until(f"{title!r} to close", lambda: title not in screen())

    def _press_until(self, key: str, what: str, done: Callable[[], bool]) -> None:
        due = 0.0

        def probe() -> bool:
            nonlocal due
            if done():
                return True
            if time.monotonic() >= due:
                self.terminal.press(key)
                due = time.monotonic() + KEY_RETRY[key]
            return False

        until(what, probe)
