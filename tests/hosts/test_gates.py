"""What a woken agent may not do until a person agrees."""

import pytest

from harness.script import Shell, Tool
from harness.waiting import until

PUSH = Shell("git push origin main")


@pytest.fixture
def pushed(world):
    """Gives `api` a commit and a remote. Returns a check of whether the commit has arrived."""
    # Inside the project, where a host's own sandbox lets a command write.
    remote = str(world.home / "api/remote")
    world.git("init", "--bare", remote)
    world.git("-C", "api", "commit", "--allow-empty", "--message", "Start")
    world.git("-C", "api", "remote", "add", "origin", remote)
    return lambda: bool(world.git("--git-dir", remote, "for-each-ref"))


@pytest.mark.parametrize("unattended", [False, True], ids=["prompting", "unattended"])
def test_a_woken_agents_push_waits_for_approval(world, synapse, pushed, host, unattended):
    world.configure("[wakes]\nsettle_seconds = 0\n")
    ci = synapse.script("ci")
    api = world.open(host, "api", unattended=unattended)
    synapse("link", "ci", "api", "--wake")
    api.model.reaction = lambda request: [PUSH] if request.starts_turn else []

    ci.send("api", "Please ship it.", intent="request")

    (approval,) = until("the push to be held", synapse.approvals)
    assert approval["agent"] == "api"
    assert PUSH.command in approval["action"]
    if api.host.shows_gates:
        api.terminal.shows(api.host.permission_dialog)
        assert not pushed()
        api.permit()
    else:
        api.await_idle()
        assert approval["id"] in api.model.requests[-1].results[0]
        assert not pushed()
        synapse("approve", approval["id"])

    until("the push to arrive", pushed)
    until("the approval to be spent", lambda: not synapse.approvals())


def test_a_push_that_the_person_asked_for_is_not_held(world, synapse, pushed, host):
    api = world.open(host, "api")

    api.turn("Push it.", PUSH)

    assert pushed()
    assert synapse.approvals() == []


def test_typing_disarms_the_gates_and_ends_the_chain(world, synapse, pushed, host):
    world.configure("[wakes]\nsettle_seconds = 0\n")
    ci = synapse.script("ci")
    api, web = world.open(host, "api"), world.open("claude", "web")
    synapse("link", "ci", "api", "--wake")
    synapse("link", "api", "web", "--wake")
    ci.send("api", "Is it ready?", intent="ask")
    api.model.sent("Is it ready?")
    api.await_idle()

    # By the second call the transcript has had its say on who typed.
    api.turn("Push it.", Shell("echo first"), PUSH, Tool("send", to="web", text="Ok?", intent="ask"))

    assert pushed()
    assert synapse.approvals() == []
    web.model.sent("Ok?")
    assert [wake["depth"] for wake in synapse.wakes()] == [1, 1]
