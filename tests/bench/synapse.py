"""Synapse. Each agent is a sleeping process that stands in for Claude Code."""

import json
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .contestant import BODY, Agent, Contestant, let_block
from .process import PATIENCE, Command, require

# Limits are still checked and charged, but lie beyond what the benchmark reaches.
CONFIG = """\
[mail]
max_unread = 1000000

[wakes]
settle_seconds = 0
per_minute = 100000
per_link = 100000
per_agent = 100000
per_day = 100000
"""
HANDSHAKE: list[dict[str, object]] = [
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "claude-code", "version": "2.1.358"},
        },
    },
    {"method": "notifications/initialized"},
]
SEEDERS = 32


class Synapse(Contestant):
    name = "Synapse"

    def __init__(self, home: Path, binary: str):
        super().__init__(home, binary)
        self.env["SYNAPSE_PORT"] = "0"
        (home / ".synapse").mkdir(mode=0o700)
        (home / ".synapse/config.toml").write_text(CONFIG)
        self.command("broker", "start").run()

    def launch(self, role: str, session: str, transcript: Path) -> Agent:
        stand_in = subprocess.Popen(["sleep", "infinity"], env=self.env)
        env = self.env | {
            "CLAUDECODE": "1",
            "CLAUDE_CODE_ENTRYPOINT": "cli",
            "CLAUDE_CODE_SESSION_ATTENDED": "1",
            "CLAUDE_CODE_SESSION_ID": session,
            "CLAUDE_PID": str(stand_in.pid),
            "SYNAPSE_AGENT_NAME": role,
        }
        return Agent(role, session, transcript, env)

    def hook_arguments(self, event: str) -> list[str]:
        return ["hook", "claude"]

    def send(self, sender: Agent, to: str, text: str) -> Command:
        return self.command("send", to, text, agent=sender)

    def peers(self) -> Command:
        return self.command("peers")

    def read(self, agent: Agent) -> Command:
        return self.command("read", agent.name)

    def blocked_reader(self) -> tuple[str, Command]:
        script = self.env | {"SYNAPSE_AGENT": "listener"}
        Command([self.binary, "status"], script).run()
        return "listener", Command([self.binary, "inbox", "--wait", "60"], script)

    def wake(self, text: str) -> float:
        inbox, sleeper = self._inbox, self.agent("sleeper")
        ask = self.command("send", sleeper.name, text, "--intent", "ask", agent=self.agent("asker"))
        self.hook(sleeper, "Stop").run()
        let_block()
        sending = ask.start()
        connection, _ = inbox.accept()
        with connection, connection.makefile() as lines:
            _auth, doorbell = lines.readline(), lines.readline()
            rung = time.perf_counter()
        sending.finish()
        posted = json.loads(doorbell)["message"]["content"]
        self.hook(sleeper, "UserPromptSubmit", prompt=posted).run().showing(text)
        return rung - sending.started

    def seed(self, messages: int) -> None:
        sender = self.agent("sender")
        receivers = [agent for agent in self.agents.values() if agent is not sender]
        self._post_history([receivers[n % len(receivers)].name for n in range(messages)])
        for receiver in receivers:
            self.drain(receiver)

    def memory(self) -> str:
        status = Path(f"/proc/{self._broker()['pid']}/status").read_text()
        kilobytes = dict(re.findall(r"(Vm\w+):\s+(\d+) kB", status))
        now, peak = (int(kilobytes[field]) / 1000 for field in ("VmRSS", "VmHWM"))
        return f"{now:.1f} MB, peak {peak:.1f}"

    def _broker(self) -> Any:
        return json.loads(self.command("broker", "status", "--json").run().output)

    def _post_history(self, recipients: list[str]) -> None:
        """Sends from many connections at once, so that the broker can share commits among them."""
        address = self._broker()["url"].removeprefix("http://").rstrip("/")
        headers = {
            "Authorization": f"Bearer {(self.home / '.synapse/token').read_text().strip()}",
            "Content-Type": "application/json",
            "Synapse-Caller": json.dumps({"agent": "historian"}),
        }

        def post(share: list[str]) -> None:
            with closing(HTTPConnection(address, timeout=PATIENCE)) as http:
                for to in share:
                    body = json.dumps({"to": to, "text": BODY}).encode()
                    http.request("POST", "/v1/send", body, headers)
                    response = http.getresponse()
                    answer = response.read()
                    require(response.status == 200, f"seeding failed: {answer!r}")

        with ThreadPoolExecutor(SEEDERS) as pool:
            list(pool.map(post, (recipients[n::SEEDERS] for n in range(SEEDERS))))

    @cached_property
    def _inbox(self) -> socket.socket:
        """The sleeper's inbox socket, with a `synapse mcp` that rings it."""
        sleeper, path = self.agent("sleeper"), str(self.home / "inbox.sock")
        inbox = socket.create_server(path, family=socket.AF_UNIX)
        inbox.settimeout(PATIENCE)
        messaging = {"CLAUDE_CODE_MESSAGING_SOCKET": path, "CLAUDE_CODE_MESSAGING_TOKEN": "dummy"}
        # Kept, because the server exits when its input closes.
        self._server = server = subprocess.Popen(
            [self.binary, "mcp"],
            env={**sleeper.env, **messaging},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
        )
        for message in HANDSHAKE:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        self.command("link", self.agent("asker").name, sleeper.name, "--wake").run()
        let_block()
        return inbox
