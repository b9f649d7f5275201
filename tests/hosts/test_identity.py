"""Hooks, the MCP server and shell commands must agree on which agent a session is."""

from harness.script import Hold, Shell, Tool


def assert_is(session, name, ci):
    """Tries each of the three ways by which a session reaches Synapse."""
    ci.send(name, f"Only for {name}, in {session.terminal.name}.")
    first, *_ = session.turn("Report in.", Tool("send", to="ci", text=f"Here is {name}."))
    assert [m.text for m in first.messages] == [f"Only for {name}, in {session.terminal.name}."]
    assert f"from {name} " in ci("inbox")
    assert session.whoami() == name


def live(synapse, host):
    agents = synapse.agents().values()
    return sorted(a["name"] for a in agents if a["host"] == host and a["state"] != "offline")


def test_two_sessions_in_one_folder_stay_distinct(world, synapse, host):
    ci = synapse.script("ci")
    first, second = world.open(host, "api"), world.open(host, "api")
    assert live(synapse, host) == ["api", "api-2"]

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
    assert live(synapse, "claude") == ["backend"]


def test_a_resumed_session_is_the_same_agent(world, synapse, host):
    ci = synapse.script("ci")
    ended = world.open(host, "api")
    ended.call(Tool("rename", name="backend"))
    ended.quit()

    resumed = world.resume(ended, "api")

    assert_is(resumed, "backend", ci)
    assert live(synapse, host) == ["backend"]


def test_a_subagent_takes_none_of_its_parents_mail(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    parent_thinks, child_thinks = Hold(), Hold()
    spawn, child = api.subagent(child_thinks, Shell("echo probe-ran"), Tool("inbox"))
    api.begin("Delegate.", spawn, parent_thinks)
    parent_thinks.await_reached()
    child_thinks.await_reached()

    sent = ci.send("api", "For the parent alone.")
    child_thinks.release()
    child.await_script()

    assert child.times_sent("probe-ran") == 1
    assert child.times_sent("For the parent alone.") == 0
    assert ci.state_of(sent) == "queued"
    assert live(synapse, host) == ["api"]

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
