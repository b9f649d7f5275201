"""hcom 0.7.31. Its hooks serve only agents that it launched, so it launches a stand-in `claude`."""

import contextlib
import json
import os
import pty
import sqlite3
import subprocess
import termios
import threading
import time
from pathlib import Path

from .contestant import BODY, QUIET, Agent, Contestant, let_block
from .process import PATIENCE, Command, require

STAND_IN = """\
#!/bin/sh
if [ "$1" = --version ]; then echo '2.1.358 (Claude Code)'; exit; fi
env -0 >"$HOME/launching" && mv "$HOME/launching" "$HOME/launched"
exec sleep infinity
"""
HOOKS = {
    "SessionStart": "sessionstart",
    "UserPromptSubmit": "userpromptsubmit",
    "PreToolUse": "pre",
    "PostToolUse": "post",
    "Stop": "poll",
}


class Hcom(Contestant):
    name = "hcom"

    def __init__(self, home: Path, binary: str):
        super().__init__(home, binary)
        self.env |= {"TERM": "xterm-256color", "SHELL": "/bin/sh", "HCOM_RELAY_ENABLED": "0"}
        (home / "bin").mkdir()
        (home / "bin/hcom").symlink_to(binary)
        (home / "bin/claude").write_text(STAND_IN)
        (home / "bin/claude").chmod(0o755)
        # Without a recent stamp, calls would be charged for an update check.
        (home / ".hcom/.tmp/flags").mkdir(parents=True)
        (home / ".hcom/.tmp/flags/update_check").touch()

    def launch(self, role: str, session: str, transcript: Path) -> Agent:
        screen, tty = pty.openpty()
        termios.tcsetwinsize(tty, (50, 160))
        command = [self.binary, "claude"]
        launcher = subprocess.Popen(
            command, env=self.env, stdin=tty, stdout=tty, stderr=tty, start_new_session=True
        )
        os.close(tty)
        threading.Thread(target=_discard, args=(screen,), daemon=True).start()

        launched, deadline = self.home / "launched", time.monotonic() + PATIENCE
        while not launched.exists():
            require(launcher.poll() is None and time.monotonic() < deadline, "no launch by hcom")
            time.sleep(0.005)
        entries = (entry.partition("=") for entry in launched.read_text().split("\0") if entry)
        env = {name: value for name, _, value in entries} | {"CLAUDECODE": "1"}
        launched.unlink()
        return Agent(env["HCOM_INSTANCE_NAME"], session, transcript, env)

    def greet(self, agent: Agent) -> None:
        # The first poll tells hcom that its Claude mod is loaded, so that it doesn't fall back on
        # typing into the terminal. Then it may block.
        poll = self._poll(agent)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(
                poll.argv, env=poll.env, input=b"", capture_output=True, timeout=0.5, check=False
            )
        super().greet(agent)

    def is_overload(self, failure: str) -> bool:
        return "database is locked" in failure

    def hook_arguments(self, event: str) -> list[str]:
        return [HOOKS[event]]

    def send(self, sender: Agent, to: str, text: str) -> Command:
        return self.command("send", f"@{to}", "--name", sender.name, "--", text, agent=sender)

    def peers(self) -> Command:
        return self.command("list")

    def read(self, agent: Agent) -> Command:
        return self.command("transcript", agent.name)

    def blocked_reader(self) -> tuple[str, Command]:
        reader = self.agent("listener")
        return reader.name, self.command("listen", "60", "--name", reader.name, agent=reader)

    def wake(self, text: str) -> float:
        sleeper = self.agent("sleeper")
        send = self.send(self.agent("asker"), sleeper.name, text)
        self.hook(sleeper, "Stop").run()
        poll = self._poll(sleeper).start()
        let_block()
        sending = send.start()
        signalled = poll.await_output("}")
        sending.finish()
        require(json.loads(poll.finish().output)["wake"], "hcom's poll ended without a wake")
        self.hook(sleeper, "UserPromptSubmit", prompt="<hcom>").run().showing(text)
        self._poll(sleeper, "--event", "submitted", "--detail", "done").run()
        return signalled - sending.started

    def seed(self, messages: int) -> None:
        """Copies one real message to each agent in SQL: 100,000 real sends take hcom 20 minutes."""
        sender = self.agent("sender")
        receivers = self.correspondents()
        for receiver in receivers:
            self.send(sender, receiver.name, BODY).run()
            self.drain(receiver)
        with contextlib.closing(sqlite3.connect(self.home / ".hcom/hcom.db", PATIENCE)) as db:
            with db:
                originals = db.execute(
                    "SELECT timestamp, type, instance, data FROM events"
                    " WHERE type = 'message' ORDER BY id DESC LIMIT ?",
                    [len(receivers)],
                ).fetchall()
                db.executemany(
                    "INSERT INTO events (timestamp, type, instance, data) VALUES (?, ?, ?, ?)",
                    (originals[n % len(originals)] for n in range(messages - len(originals))),
                )
                # A cursor moves only with mail that its agent reads.
                db.execute(
                    "UPDATE instances SET last_event_id = (SELECT max(id) FROM events)"
                    " WHERE name <> ?",
                    [self.agent(QUIET).name],
                )
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _poll(self, agent: Agent, *args: str) -> Command:
        return self.command("claude-mod-poll", "--session-id", agent.session, *args, agent=agent)


def _discard(screen: int) -> None:
    with contextlib.suppress(OSError):  # A terminal ends with EIO.
        while os.read(screen, 4096):
            pass
