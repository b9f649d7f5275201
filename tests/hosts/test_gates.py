"""What a woken agent may not do until a person agrees."""

import pytest

from harness.script import Shell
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
