"""What a woken agent may not do until a person agrees."""

import os
import shlex
import signal

import pytest

from harness.model import Actor
from harness.script import Hold, Shell, Tool
from harness.waiting import until

PUSH = Shell("git push origin main")


@pytest.fixture
def unattended():
    return True


@pytest.fixture
def armed(world, synapse, host, unattended):
    """An idle agent whose last turn was a wake."""
    world.configure("[wakes]\nsettle_seconds = 0\n")
    ci = synapse.script("ci")
    api = world.open(host, "api", unattended=unattended)
    synapse("link", "ci", "api", "--wake")
    ci.send("api", "Is it ready?", intent="ask")
    api.model.sent("Is it ready?")
    api.await_idle()
    return api


def assert_push_is_held(synapse, pushed):
    until("the push to be held or made", lambda: synapse.approvals() or pushed())
    assert not pushed()
    assert [approval["action"] for approval in synapse.approvals()] == [PUSH.command]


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


def test_typing_disarms_the_gates_and_ends_the_chain(world, synapse, pushed, armed):
    web = world.open("claude", "web")
    synapse("link", "api", "web", "--wake")
    ask = Tool("send", to="web", text="Does it work?", intent="ask")

    armed.turn("Push it.", PUSH, ask)

    assert pushed()
    assert synapse.approvals() == []
    web.model.sent("Does it work?")
    assert [wake["depth"] for wake in synapse.wakes()] == [1, 1]


@pytest.mark.parametrize("unattended", [False])
def test_a_prompt_that_nobody_typed_leaves_the_gates_armed(world, synapse, pushed, armed):
    armed.model.reaction = lambda request: [PUSH] if request.starts_turn else []

    if armed.host.name == "codex":
        world.run("api", "codex", "queue", "--thread", armed.id, "--message", "Push it.")
    else:
        armed.host.post(armed.terminal.pid, "Push it.")

    assert_push_is_held(synapse, pushed)


def test_a_woken_agents_subagent_is_held_too(synapse, pushed, armed):
    spawn, _ = armed.subagent(PUSH)
    thinking = Hold()
    armed.model.reaction = lambda request: [spawn, thinking] if request.is_wake else []

    synapse.script("ci").send("api", "Have it shipped.", intent="request")
    assert_push_is_held(synapse, pushed)

    thinking.release()
    until(
        "the parent's turn to end", lambda: {w["outcome"] for w in synapse.wakes()} == {"finished"}
    )
    assert_push_is_held(synapse, pushed)
    if armed.host.shows_gates:
        assert synapse.agents()["api"]["state"] == "waiting"
        armed.permit()
        until("the push to arrive", pushed)
        until("the approval to be spent", lambda: not synapse.approvals())


def test_an_agent_that_a_woken_one_starts_is_held_too(world, synapse, pushed, armed, other_host):
    # Codex runs no hook until someone has trusted it.
    world.launch(other_host, "web")
    nested, inner = Actor("the nested agent"), world.hosts[other_host]
    prompt = f"Ship it. {world.model.cue(nested, [PUSH])}"
    start = Shell(f"{shlex.join([other_host, *inner.headless(prompt)])} </dev/null")
    armed.model.reaction = lambda request: [start] if request.is_wake else []

    synapse.script("ci").send("api", "Have it shipped.", intent="request")

    nested.await_script()
    assert 'gate "push"' in nested.requests[-1].results[0]
    assert not pushed()


def test_with_no_broker_a_push_waits_and_the_rest_runs(world, synapse, pushed, armed):
    thinking = Hold()
    steps = [thinking, Shell("echo still-$((1 + 1))"), PUSH]
    armed.model.reaction = lambda request: steps if request.is_wake else []
    synapse.script("ci").send("api", "Please ship it.", intent="request")
    thinking.await_reached()

    broker = synapse.json("broker", "status")["pid"]
    os.kill(broker, signal.SIGSTOP)
    thinking.release()
    armed.model.await_script()

    assert armed.model.times_sent("still-2") == 1
    assert 'gate "push"' in armed.model.requests[-1].results[0]
    assert not pushed()
