"""Agents are listed while their sessions run, with no prompt and no hook to tell of them."""

from harness.waiting import never, until

# What the product promises, in seconds, and a factor for a machine that is short of processors.
APPEARS, GOES_OFFLINE, SLACK = 2, 5, 3


def listed(synapse):
    return [(agent["name"], agent["host"]) for agent in synapse.agents().values()]


def test_an_agent_is_listed_once_before_and_after_its_first_prompt(world, synapse, host):
    synapse("broker", "start")
    session = world.launch(host, "api")

    until("the agent", lambda: listed(synapse) == [("api", host)], APPEARS * SLACK)
    never("a second agent", lambda: listed(synapse)[1:], seconds=2)
    session.turn("Hello.")

    assert listed(synapse) == [("api", host)]


def test_sessions_that_began_before_setup_are_listed_and_can_be_read(bare_world):
    world, synapse = bare_world, bare_world.synapse
    world.launch("claude", "api").turn("Plan the endpoint.")
    world.launch("codex", "web").turn("Sketch the page.")

    synapse("setup")

    expected = [("api", "claude"), ("web", "codex")]
    until("both agents", lambda: sorted(listed(synapse)) == expected, APPEARS * SLACK)
    assert "Plan the endpoint." in synapse("read", "api")
    assert "Sketch the page." in synapse("read", "web")


def test_a_killed_agent_goes_offline(world, synapse, host):
    unloading = 1
    world.hosts["codex"].unload_threads_after(unloading)
    session = world.open(host, "api")

    session.kill()

    until("it to be offline", lambda: not synapse.live(host), (unloading + GOES_OFFLINE) * SLACK)
    assert listed(synapse) == [("api", host)]


def test_asking_claude_about_the_mcp_server_makes_no_agent(world, synapse):
    synapse("broker", "start")

    assert "Connected" in world.run("api", "claude", "mcp", "get", "synapse")

    assert listed(synapse) == []
