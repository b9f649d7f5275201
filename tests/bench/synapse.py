"""Synapse. Each agent is a sleeping process that stands in for Claude Code."""

import json
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from .contestant import BODY, Agent, Contestant, let_block
from .interfaces import Http, Mcp
from .process import PATIENCE, Command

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
SEEDERS = 32
# Mail is read off as the history grows, since no real inbox holds thousands.
SEED_ROUND = 10_000


def resident(pid: int) -> str:
    kilobytes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()))
    now, peak = (int(kilobytes[field]) / 1000 for field in ("VmRSS", "VmHWM"))
    return f"{now:.1f} MB, peak {peak:.1f}, {int(kilobytes['RssAnon']) / 1000:.1f} its own"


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
        receivers = [agent.name for agent in self.correspondents()]
        for done in range(0, messages, SEED_ROUND):
            count = min(SEED_ROUND, messages - done)
            self._post_history([receivers[n % len(receivers)] for n in range(count)])
            for receiver in receivers:
                with closing(self.connect(receiver)) as http:
                    while lease := json.loads(http.post("inbox", {}))["lease"]:
                        http.post("confirm", {"lease": lease})
        # Waits for the search index, which would otherwise be filled while other rows are timed.
        self.command("search", "backoff").run()

    def memory(self) -> str:
        return resident(self.broker()["pid"])

    def broker(self) -> Any:
        return json.loads((self.home / ".synapse/broker.json").read_text())

    def connect(self, agent: str) -> Http:
        token = (self.home / ".synapse/token").read_text().strip()
        return Http(self.broker()["url"], token, {"agent": agent, "cwd": str(Path.cwd())})

    def mcp(self, agent: Agent) -> Mcp:
        """With its doorbell stream open, to a socket that is there only for the sleeper."""
        socket_path = str(self.home / f"{agent.name}.sock")
        inbox = {
            "CLAUDE_CODE_MESSAGING_SOCKET": socket_path,
            "CLAUDE_CODE_MESSAGING_TOKEN": "dummy",
        }
        return Mcp(self.binary, {**agent.env, **inbox})

    def _post_history(self, recipients: list[str]) -> None:
        """Sends from many connections at once, so that the broker can share commits among them."""

        def post(share: list[str]) -> None:
            with closing(self.connect("historian")) as http:
                for to in share:
                    http.post("send", {"to": to, "text": BODY})

        with ThreadPoolExecutor(SEEDERS) as pool:
            list(pool.map(post, (recipients[n::SEEDERS] for n in range(SEEDERS))))

    @cached_property
    def _inbox(self) -> socket.socket:
        """The sleeper's inbox socket, with a `synapse mcp` that rings it."""
        sleeper = self.agent("sleeper")
        inbox = socket.create_server(str(self.home / "sleeper.sock"), family=socket.AF_UNIX)
        inbox.settimeout(PATIENCE)
        # Kept, because the server exits when its input closes.
        self._server = self.mcp(sleeper)
        self.command("link", self.agent("asker").name, sleeper.name, "--wake").run()
        let_block()
        return inbox
