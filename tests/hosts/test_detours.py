"""The hosts' own ways to move, branch and step aside from a conversation."""

import sqlite3
from contextlib import closing

import pytest

from harness.hosts.codex import NEW_THREAD
from harness.script import Hold, Shell
from harness.waiting import never, until

PUSH = Shell("git push origin main")


def opened(world, synapse, host, *args):
    world.configure("[wakes]\nsettle_seconds = 0\n")
    ci = synapse.script("ci")
    api = world.launch(host, "api", *args)
    api.turn("Hello.")
    synapse("link", "ci", "api", "--wake")
    return ci, api


def was_sent(world, text):
    return any(text in request.news for _, request in world.model.log)


def test_claude_sent_to_the_background_in_a_woken_turn_is_still_gated(world, synapse, pushed):
    ci, api = opened(world, synapse, "claude")
    api.model.steps.append(thinking := Hold())
    ci.send("api", "Please ship it.", intent="request")
    thinking.await_reached()
    world.model.unscripted = [PUSH]

    api.draft("/background")
    api.terminal.press("Enter")

    (approval,) = until("the push to be held", synapse.approvals)
    assert (approval["agent"], pushed()) == ("api", False)
    assert synapse.live("claude") == ["api"]


def test_claude_stays_its_agent_behind_the_list_of_agents(world, synapse):
    ci, api = opened(world, synapse, "claude")
    api.terminal.press("Left")
    api.terminal.shows("describe a task")
    with closing(sqlite3.connect(world.home / ".synapse/synapse.db")) as db:
        until("the move", lambda: db.execute("SELECT 1 FROM sessions WHERE ended_at").fetchall())
    synapse.await_reach("api", "wake")
    assert "was told > Hello." in ci("read", "api")

    ci.send("api", "Are you there?", intent="ask")

    until("the wake", lambda: was_sent(world, "Are you there?"))
    assert list(synapse.agents()) == ["api", "ci"]
    until("the copy", lambda: ci("read", "api").count("was told > Hello.") == 1)


@pytest.mark.parametrize("args", [(), ("--no-daemon",)], ids=["daemon", "no-daemon"])
def test_a_codex_review_or_side_chat_takes_no_mail_and_is_no_agent(world, synapse, args):
    ci, api = opened(world, synapse, "codex", *args)
    ci.send("api", "For the conversation.")

    api.command("/review Look at it.")
    until("the review", lambda: was_sent(world, "Look at it."))
    api.await_idle()
    assert "was told > Hello." in ci("read", "api")
    api.command("/side What is up?")
    until("the side chat", lambda: was_sent(world, "What is up?"))

    never("another agent", lambda: synapse.live("codex") != ["api"])
    assert not was_sent(world, "For the conversation.")
    assert synapse.agents()["api"]["reach"] == "wake"


@pytest.mark.parametrize("unloaded", [False, True], ids=["at once", "after the thread unloads"])
def test_codex_keeps_its_agent_and_links_through_clear(world, synapse, unloaded):
    if unloaded:
        world.hosts["codex"].unload_threads_after(3)
    ci, api = opened(world, synapse, "codex")
    first = api.id
    api.clear()
    if unloaded:
        until("the old thread to unload", lambda: not api.host.is_loaded(first))
        until("the name to pass on", lambda: synapse.agents()["api"]["reads"] == [])
    else:
        synapse.await_reach("api", "hooks")
    ci.send("api", "Still there?")

    (request,) = api.turn("Start over.")

    assert "Other agents know you as api." in request.text
    assert "Still there?" in request.news
    assert synapse.agents()["api"]["reads"] == ["ci"]
    never("another agent", lambda: synapse.live("codex") != ["api"])


def test_the_codex_thread_that_was_last_typed_to_is_the_one_that_can_be_woken(world, synapse):
    _, api = opened(world, synapse, "codex")
    first = api.id
    api.clear(*NEW_THREAD)
    api.turn("Something else.")
    api.command(f"/resume {first}")
    api.terminal.shows("Hello. (cue")
    api.await_ready()

    api.turn("Back again.")

    synapse.await_reach("api", "wake")
    synapse.await_reach("api-2", "hooks")


def test_a_woken_turn_that_dies_on_a_model_error_is_logged_as_failed(world, synapse, host):
    ci, api = opened(world, synapse, host)

    def refuse(_request):
        raise RuntimeError("out of quota")

    api.model.reaction = refuse
    ci.send("api", "Please look.", intent="request")

    until("the outcome", lambda: [wake["outcome"] for wake in synapse.wakes()] == ["failed"])
    assert "api's woken turn broke off" in ci("inbox")
    world.model.faults.clear()
