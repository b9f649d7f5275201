"""The binary under test, run outside any host: by the operator, or by a script with a name."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .waiting import DEADLINE, until

Json = dict[str, Any]


class Synapse:
    def __init__(self, env: Mapping[str, str]):
        self._env = env

    def __call__(self, *args: str) -> str:
        """Runs a command that must succeed, and returns its output."""
        done = subprocess.run(
            ["synapse", *args],
            env=self._env,
            cwd=Path(self._env["HOME"]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
            check=False,
        )
        assert done.returncode == 0, f"synapse {' '.join(args)} failed:\n{done.stdout}{done.stderr}"
        return done.stdout

    def json(self, *args: str) -> Json:
        report: Json = json.loads(self(*args, "--json"))
        return report

    def script(self, name: str) -> "Synapse":
        """Registers a script agent, and returns the means to act as it."""
        script = Synapse({**self._env, "SYNAPSE_AGENT": name})
        script("status")
        return script

    def send(self, to: str, text: str, intent: str = "inform") -> Json:
        return self.json("send", to, text, "--intent", intent)

    def agents(self) -> dict[str, Json]:
        return {agent["name"]: agent for agent in self.json("peers", "--all")["agents"]}

    def live(self, host: str) -> list[str]:
        agents = self.agents().values()
        return sorted(a["name"] for a in agents if a["host"] == host and a["state"] != "offline")

    def await_state(self, name: str, state: str) -> None:
        until(f"{name} to be {state}", lambda: self.agents().get(name, {}).get("state") == state)

    def await_reach(self, name: str, reach: str) -> None:
        until(f"{name}'s reach: {reach}", lambda: self.agents().get(name, {}).get("reach") == reach)

    def thread(self, thread: str) -> list[Json]:
        return list(self.json("threads", thread)["threads"][0]["messages"])

    def state_of(self, sent: Json) -> str:
        """How far a message to one recipient has got. `sent` is what `send` returned."""
        (message,) = (m for m in self.thread(sent["thread"]) if m["id"] == sent["message"])
        return str(message["to"][0]["state"])

    def approvals(self) -> list[Json]:
        return list(self.json("approvals")["approvals"])

    def wakes(self) -> list[Json]:
        log = self.json("log")["wakes"]
        return [wake for wake in log if wake["outcome"] not in ("refused", "held")]

    def refusals(self) -> list[Json]:
        return [wake for wake in self.json("log")["wakes"] if wake["outcome"] == "refused"]
