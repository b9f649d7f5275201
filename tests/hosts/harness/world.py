"""A developer's machine in miniature: a scratch home, the hosts' configs and a few repositories."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import processes
from .hosts import EVERY_HOST
from .model import Actor, Model
from .script import Step
from .session import Session
from .synapse import Synapse
from .terminal import Terminal
from .waiting import DEADLINE

# Trusted in advance, since a running host may overwrite later edits to its config.
PROJECTS = ("api", "web", "docs")
GIT_CONFIG = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"
# Claude Code calls it an error when a hook denies a tool call, too.
COMPLAINT = re.compile(
    r"^.*\b(?:hook|plugin|mcp)s?\b.{0,40}\b(?:error(?!: Synapse)|failed|invalid|timed out).*$",
    re.IGNORECASE | re.MULTILINE,
)


class World:
    def __init__(self, home: Path, binary: Path):
        """`home` is the same path in every test: a host's downloads refer to their own location."""
        self.home = home
        self.model = Model()
        self.sessions: list[Session] = []
        self.hosts = {name: host(home, self.model.url) for name, host in EVERY_HOST.items()}
        self.env = {name: os.environ[name] for name in ("USER", "LANG", "TERM", "SHELL")}
        self.env |= {"HOME": str(home), "PATH": f"{home}/bin:{os.environ['PATH']}"}
        self.env["SYNAPSE_PORT"] = "0"
        self.synapse = Synapse(self.env)

        (home / "bin").mkdir(parents=True)
        (home / "bin/synapse").symlink_to(binary)
        (home / ".gitconfig").write_text(GIT_CONFIG)
        for project in PROJECTS:
            self.git("init", project)
        for host in self.hosts.values():
            self.env |= host.configure([home / project for project in PROJECTS])

    def configure(self, toml: str) -> None:
        """Sets Synapse's config.toml, and leaves a broker running that started with it."""
        self.synapse("broker", "start")
        (self.home / ".synapse/config.toml").write_text(toml)
        self.synapse("broker", "stop")
        self.synapse("broker", "start")

    def launch(self, host: str, project: str, *args: str, **variables: str) -> Session:
        """Starts a CLI and leaves it at its first prompt."""
        name = f"{len(self.sessions) + 1}-{host}-{project}"
        command = [*(f"{key}={value}" for key, value in variables.items()), host, *args]
        terminal = Terminal(name, command, self.home / project, self.env)
        session = Session(self.hosts[host], terminal, self.model)
        self.sessions.append(session)
        session.await_ready()
        return session

    def open(self, host: str, project: str, *, unattended: bool = False) -> Session:
        """Starts a CLI and plays one turn, so that the model knows the session when it wakes."""
        session = self.launch(host, project, *(self.hosts[host].unattended if unattended else ()))
        session.turn("Hello.")
        return session

    def resume(self, ended: Session, project: str) -> Session:
        return self.launch(ended.host.name, project, *ended.host.resume(ended.id))

    def headless(self, host: str, project: str, *steps: Step) -> Actor:
        """Runs one prompt without a terminal, to its end."""
        actor = Actor(f"headless {host}")
        prompt = f"Do one job. {self.model.cue(actor, steps)}"
        self._run([host, *self.hosts[host].headless(prompt)], self.home / project)
        return actor

    def run(self, project: str, *command: str) -> str:
        """Runs a command that must succeed, as from a plain terminal, and returns its output."""
        return self._run(list(command), self.home / project)

    def complaints(self) -> list[str]:
        """The lines on any screen in which a host reports trouble with what Synapse installed."""
        screens = (session.terminal.screen() for session in self.sessions)
        return [line for screen in screens for line in COMPLAINT.findall(screen)]

    def git(self, *args: str) -> str:
        return self._run(["git", *args], self.home)

    def report(self) -> Iterator[tuple[str, str]]:
        """Titled sections that explain a failure."""
        for session in self.sessions:
            lines = map(str.rstrip, session.terminal.screen().splitlines())
            yield f"screen of {session.terminal.name}", "\n".join(filter(None, lines))
        requests = (
            f"{actor.name} <- {part.role}: {_abridged(part.text)}"
            for actor, request in self.model.log
            for part in request.new_parts
        )
        yield "sent to the model", "\n".join(requests)
        yield "faults of the model server", "\n".join(self.model.faults)
        if (log := self.home / ".synapse/broker.log").exists():
            yield "broker.log", log.read_text(errors="replace")[-20_000:]

    def close(self) -> None:
        processes.end_descendants()
        self.model.close()
        old = Path(tempfile.mkdtemp(dir=self.home.parent))
        self.home.rename(old)
        for host in self.hosts.values():
            for folder in host.downloads:
                if (old / folder).exists():
                    (self.home / folder).parent.mkdir(parents=True, exist_ok=True)
                    (old / folder).rename(self.home / folder)
        shutil.rmtree(old)

    def _run(self, command: list[str], folder: Path) -> str:
        done = subprocess.run(
            command,
            env=self.env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
            check=False,
        )
        assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
        return done.stdout


def _abridged(text: str) -> str:
    """Shortens the hosts' boilerplate more than what may have come from Synapse."""
    limit = 3000 if "synapse" in text.lower() or " · thread " in text else 300
    return text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-limit // 2 :]}"
