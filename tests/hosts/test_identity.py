"""Hooks, the MCP server and shell commands must agree on which agent a session is."""

import re

import pytest

from harness.hosts.codex import NEW_THREAD
from harness.script import Hold, Shell, Tool
from harness.waiting import never, until


def assert_is(session, name, ci):
    """Tries each of the three ways by which a session reaches Synapse."""
    ci.send(name, f"Only for {name}, in {session.terminal.name}.")
    first, *_ = session.turn("Report in.", Tool("send", to="ci", text=f"Here is {name}."))
    assert [m.text for m in first.messages] == [f"Only for {name}, in {session.terminal.name}."]
    assert f"from {name} " in ci("inbox")
    assert session.whoami() == name


def test_two_sessions_in_one_folder_stay_distinct(world, synapse, host):
    ci = synapse.script("ci")
    first, second = world.open(host, "api"), world.open(host, "api")
    assert synapse.live(host) == ["api", "api-2"]

    ci.send("api-2", "The second session's mail.")
    assert_is(first, "api", ci)
    assert first.model.times_sent("The second session's mail.") == 0

    assert [m.text for m in second.turn("Any news?")[0].messages] == ["The second session's mail."]
    assert_is(second, "api-2", ci)


def test_claude_is_the_same_agent_after_clear(world, synapse):
    ci = synapse.script("ci")
    session = world.open("claude", "api")
    # A name that a new session in this folder would not be given.
    session.call(Tool("rename", name="backend"))
    before = session.id

    session.clear()

    assert_is(session, "backend", ci)
    assert session.id != before
    assert synapse.live("claude") == ["backend"]


def test_a_resumed_session_is_the_same_agent(world, synapse, host):
    ci = synapse.script("ci")
    ended = world.open(host, "api")
    ended.call(Tool("rename", name="backend"))
    ended.quit()

    resumed = world.resume(ended, "api")

    assert_is(resumed, "backend", ci)
    assert synapse.live(host) == ["backend"]


def test_a_subagent_takes_none_of_its_parents_mail(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    parent_thinks, child_thinks = Hold(), Hold()
    spawn, child = api.subagent(child_thinks, Shell("echo probe-ran"), Tool("inbox"))
    api.begin("Delegate.", spawn, parent_thinks)
    parent_thinks.await_reached()
    child_thinks.await_reached()
    # Discovery gets a few rounds in which to mistake the subagent for a session.
    never("another agent", lambda: set(synapse.agents()) - {"api", "ci"}, seconds=1.5)

    sent = ci.send("api", "For the parent alone.")
    child_thinks.release()
    child.await_script()

    assert child.times_sent("probe-ran") == 1
    assert child.times_sent("For the parent alone.") == 0
    assert ci.state_of(sent) == "queued"
    assert synapse.live(host) == ["api"]

    parent_thinks.release()
    api.await_idle()
    api.turn("Any news?")
    assert api.model.times_sent("For the parent alone.") == 1


def test_a_headless_run_in_the_same_folder_takes_no_mail(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    sent = ci.send("api", "For the open session.")

    run = world.headless(host, "api", Shell("echo probe-ran"), Tool("inbox"))

    assert run.times_sent("probe-ran") == 1
    assert run.times_sent("For the open session.") == 0
    assert ci.state_of(sent) == "queued"
    assert sorted(synapse.agents()) == ["api", "ci"]
    assert [m.text for m in api.turn("Any news?")[0].messages] == ["For the open session."]


def test_a_fork_is_a_new_agent(world, synapse, host):
    ci = synapse.script("ci")
    original = world.open(host, "api")
    original.call(Tool("rename", name="backend"))
    sent = ci.send("backend", "For the original.")

    fork = world.launch(host, "api", *original.host.fork(original.id))

    assert fork.whoami() == "api"
    assert synapse.live(host) == ["api", "backend"]
    assert ci.state_of(sent) == "queued"


def test_claudes_own_session_name_names_the_agent(world, synapse):
    ci = synapse.script("ci")
    session = world.launch("claude", "api", "--name", "backend")
    synapse.await_state("backend", "idle")
    ci.send("backend", "Sent under the old name.")

    session.command("/rename billing")

    until("the new name", lambda: synapse.live("claude") == ["billing"])
    assert [m.text for m in session.turn("Any news?")[0].messages] == ["Sent under the old name."]


def test_a_session_in_a_created_agents_folder_is_that_agent(world, synapse, host):
    ci = synapse.script("ci")
    world.run("api", "synapse", "create-agent", "reviewer", "Reviews each change with care.")
    ci.send("reviewer", "Waiting since before you began.")

    (first,) = world.launch(host, "api/agents/reviewer").turn("Hello.")

    assert [m.text for m in first.messages] == ["Waiting since before you began."]
    assert "Reviews each change with care." in first.text
    assert sorted(synapse.agents()) == ["ci", "reviewer"]


def test_codex_without_its_daemon_takes_its_launch_name_and_is_woken(world, synapse):
    world.configure("[wakes]\nsettle_seconds = 0\n")
    ci = synapse.script("ci")
    session = world.launch("codex", "api", "--no-daemon", SYNAPSE_AGENT_NAME="backend")

    session.turn("Hello.")
    assert_is(session, "backend", ci)
    assert sorted(synapse.agents()) == ["backend", "ci"]

    synapse("link", "ci", "backend", "--wake")
    ci.send("backend", "Is the build green?", intent="ask")
    assert session.model.sent("Is the build green?").is_wake

    session.kill()
    synapse.await_state("backend", "offline")


@pytest.mark.parametrize("how", ["new", "restart"])
def test_codex_hands_name_and_mail_on_when_the_old_thread_unloads(world, synapse, how):
    world.hosts["codex"].unload_threads_after(5)
    ci = synapse.script("ci")
    session = world.open("codex", "api")
    session.call(Tool("rename", name="backend"))
    ci.send("backend", "Left unread.")
    old = session.id

    if how == "new":
        session.clear(*NEW_THREAD)
    else:
        session.quit()
        session = world.launch("codex", "api")
    until("the old thread to unload", lambda: not session.host.is_loaded(old))
    until("one agent to be left", lambda: synapse.live("codex") == ["backend"])

    assert [m.text for m in session.turn("Any news?")[0].messages] == ["Left unread."]
    assert session.whoami() == "backend"
    assert sorted(synapse.agents()) == ["backend", "ci"]


def test_claude_takes_its_launch_name_and_adopts_that_agent(world, synapse):
    ci = synapse.script("ci")
    world.open("claude", "api").quit()
    synapse("rename", "api", "backend")
    synapse("link", "ci", "backend")

    session = world.launch("claude", "web", SYNAPSE_AGENT_NAME="backend")

    assert_is(session, "backend", ci)
    assert sorted(synapse.agents()) == ["backend", "ci"]
    assert synapse.agents()["backend"]["reads"] == ["ci"]


def test_after_compacting_the_agent_is_reminded_of_its_name_and_threads(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    sent = ci.send("api", "Which port?", intent="ask")
    api.turn("Any news?")

    api.command("/compact")
    until("it to be compacted", lambda: "compacted" in api.terminal.screen().lower())

    (request,) = api.turn("Carry on.")
    assert "Other agents know you as api." in request.text
    assert re.search(rf"Open threads.*\b{sent['thread']}\b", request.text)
    assert sorted(synapse.agents()) == ["api", "ci"]
