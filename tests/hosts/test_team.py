"""Agents on two machines, each with a home and a broker of its own, and a real server between."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.script import Tool
from harness.waiting import until
from harness.world import World

# The two machines share a process table, in which each would find the other's agents.
CONFIG = "[wakes]\nsettle_seconds = 0\n\n[discovery]\nscan = false\n"


@pytest.fixture
def laptop(world, tmp_path):
    """The founder of a team that `world` has joined as `build`."""
    log = tmp_path / "server.log"
    with log.open("w") as output:
        subprocess.Popen(["tests/nats-server", tmp_path, "4222"], stderr=output)
    until("the server", lambda: "Server is ready" in log.read_text())
    laptop = World(Path.home() / "laptop", Path(os.environ["SYNAPSE_BIN"]))
    laptop.synapse("setup")
    for machine, user in ((laptop, "first"), (world, "second")):
        machine.configure(CONFIG)
        (machine.home / "credential").write_text(f"{user}:{user}-password")
    server = ("--url", "tls://localhost:4222", "--ca", str(tmp_path / "ca.pem"))
    laptop.synapse("team", "create", "--name", "laptop", "--credentials", "credential", *server)
    invitation = laptop.synapse.json("team", "invite")["invitation"]
    world.synapse("team", "join", "--name", "build", "--credentials", "credential", invitation)
    yield laptop
    # Its processes end with those of `world`, and its home with the sandbox.
    laptop.model.close()
    assert not laptop.complaints()
    assert not laptop.model.faults, "\n".join(laptop.model.faults)


def test_claude_on_one_machine_wakes_codex_on_another(world, synapse, laptop):
    api, web = laptop.open("claude", "api"), world.open("codex", "web")
    laptop.synapse("team", "share", "api")
    synapse("team", "share", "web")
    laptop.synapse.await_state("web@build", "idle")
    synapse.await_state("api@laptop", "idle")
    synapse("link", "web", "api@laptop", "--in", "--wake")
    (request,) = until("the request to link", laptop.synapse.approvals)
    laptop.synapse("approve", request["id"])
    until("the link", lambda: synapse.agents()["web"]["reads"])

    web.model.reaction = lambda request: [
        Tool("reply", message=message.id, text="All green.") for message in request.messages
    ]
    api.turn("Have the build checked.", Tool("send", to="web@build", text="Green?", intent="ask"))

    (wake,) = until("Codex's model to be woken", lambda: web.model.wakes)
    (question,) = wake.messages
    assert (question.sender, question.text) == ("api@laptop", "Green?")
    assert [(wake["from"], wake["agent"]) for wake in synapse.wakes()] == [("api@laptop", "web")]

    # Nobody on the laptop has subscribed, so the answer waits for the next prompt.
    until("the answer", lambda: laptop.synapse.agents()["api"]["unread"])
    assert not api.model.wakes
    api.turn("Any news?")
    (answer,) = api.model.sent("All green.").messages
    assert answer.sender == "web@build"
