"""Times mail between the brokers of a team. Nothing here stops a process: the sandbox ends them."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .contestant import BODY, let_block
from .process import PATIENCE, Command, InvalidSample, require

SERVER = Path.home() / "server"
CONFIG = "[mail]\nmax_unread = 1000000\n\n[discovery]\nscan = false\n"
# What docs/teams.md estimates that presence costs the server of 1,000 machines.
PRESENCE_PACKETS_A_SECOND = 4_000


class Machine:
    """A broker with a home of its own, and one script agent."""

    def __init__(self, number: int):
        self.name = f"machine-{number}"
        self._home = Path.home() / self.name
        (self._home / ".synapse").mkdir(mode=0o700, parents=True)
        (self._home / ".synapse/config.toml").write_text(CONFIG)
        self._address = self.run("broker", "start")["url"].removeprefix("http://")
        self._headers = {
            "Authorization": f"Bearer {(self._home / '.synapse/token').read_text().strip()}",
            "Synapse-Caller": json.dumps({"agent": "agent"}),
        }

    def run(self, *args: str) -> Any:
        env = {
            "HOME": str(self._home),
            "SYNAPSE_PORT": "0",
            "SYNAPSE_TEAM_CREDENTIALS": "first:first-password",
        }
        return json.loads(Command([os.environ["SYNAPSE_BIN"], "--json", *args], env).run().output)

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(self._address, timeout=PATIENCE))

    def call(self, http: HTTPConnection, verb: str, **request: object) -> Any:
        http.request("POST", f"/v1/{verb}", json.dumps(request).encode(), self._headers)
        response = http.getresponse()
        answer = response.read()
        require(response.status == 200, f"{verb} failed: {answer!r}")
        return json.loads(answer)

    def send(self, to: "Machine", texts: Sequence[str]) -> float:
        """Returns the moment at which it began."""
        with self.connect() as http:
            began = time.perf_counter()
            for text in texts:
                self.call(http, "send", to=f"agent@{to.name}", text=text)
        return began

    def receive(self, texts: Sequence[str]) -> float:
        """Returns the moment at which the last of them was read."""
        read: list[str] = []
        with self.connect() as http:
            while len(read) < len(texts):
                mail = self.call(http, "inbox", wait=PATIENCE / 2)
                moment = time.perf_counter()
                require(mail["messages"], f"{self.name} got {len(read)} of {len(texts)} messages")
                read += [message["text"] for message in mail["messages"]]
                self.call(http, "confirm", lease=mail["lease"])
        require(read == list(texts), "messages were repeated or reordered")
        return moment

    def agents_in_reach(self) -> int:
        return sum(agent["state"] != "offline" for agent in self.run("peers")["agents"])


def until(what: str, holds: Callable[[], bool]) -> None:
    end = time.monotonic() + PATIENCE
    while not holds():
        require(time.monotonic() < end, f"gave up waiting for {what}")
        time.sleep(0.05)


def form_team(size: int) -> list[Machine]:
    log = Path.home() / "server.log"
    with log.open("w") as output:
        subprocess.Popen(["tests/nats-server", SERVER, "4222"], stderr=output)
    until("the server", lambda: "Server is ready" in log.read_text())
    founder, *others = machines = [Machine(number) for number in range(size)]
    access = ("--url", "tls://localhost:4222", "--ca", str(SERVER / "ca.pem"))
    founder.run("team", "create", "--name", founder.name, *access)
    for machine in others:
        invitation = founder.run("team", "invite")["invitation"]
        machine.run("team", "join", "--name", machine.name, invitation)
    for machine in machines:
        with machine.connect() as http:
            machine.call(http, "status")
        machine.run("team", "share", "agent")
    until("every agent", lambda: all(machine.agents_in_reach() == size for machine in machines))
    return machines


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/sandbox python -m tests.bench.team")
    parser.add_argument("--quick", action="store_true", help="shrink all sizes, to try it")
    brokers, samples, each = (3, 3, 10) if parser.parse_args().quick else (20, 200, 250)
    if "SYNAPSE_SANDBOX" not in os.environ:
        parser.error("the benchmark starts servers, so it runs only in tests/sandbox")
    load = os.getloadavg()[0]
    machines = form_team(brokers)
    ring = list(zip(machines, [*machines[1:], machines[0]], strict=True))

    with ThreadPoolExecutor(2 * brokers) as pool:
        times = []
        for sample in range(samples):
            sender, receiver = ring[sample % brokers]
            arrival = pool.submit(receiver.receive, [BODY])
            let_block()
            began = sender.send(receiver, [BODY])
            times.append(1000 * (arrival.result() - began))

        texts = [f"{number}: {BODY}" for number in range(each)]
        arrivals = [pool.submit(machine.receive, texts) for machine in machines]
        starts = [pool.submit(sender.send, receiver, texts) for sender, receiver in ring]
        began = min(start.result() for start in starts)
        rate = brokers * each / (max(arrival.result() for arrival in arrivals) - began)

    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(f"{brokers} brokers and their server on {os.cpu_count()} cores, load {load:.1f}.\n")
    print("| | |\n|---|--:|")
    print(f"| Delivery, median of {samples} | {statistics.median(times):,.1f} ms |")
    print(f"| Delivery, 95th percentile | {slow:,.1f} ms |")
    print(f"| Throughput, {brokers * each:,} messages | {rate:,.0f} a second |")
    times_seen = PRESENCE_PACKETS_A_SECOND / (2 * rate)
    print(f"| Estimate: presence of 1,000 machines ÷ the load seen here | {times_seen:.1f}x |")


try:
    main()
except InvalidSample as error:
    sys.exit(f"invalid benchmark: {error}")
