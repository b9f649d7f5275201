"""Agents start each other's turns, and only as far as the policy lets them."""

import itertools
import os
import signal
from datetime import datetime, timedelta

import pytest

from harness import processes
from harness.hosts.codex import NEW_THREAD, NEW_WORKTREE
from harness.script import Costing, Say, Shell, Tool, Usage
from harness.waiting import never, until

# A scripted model answers at once, so the limits on pace would set the length of each test.
UNHURRIED = "[wakes]\nsettle_seconds = 0\nper_minute = 100\n"
DEPTH = 4


def on_mail(session, sender, respond):
    """Has `session` answer each message with the steps `respond(message)`.

    It lets `sender` finish first, as a real model's thinking would. Otherwise the answer might
    join the sender's running turn and need no wake.
    """

    def react(request):
        if request.messages:
            sender.await_idle()
        return [step for message in request.messages for step in respond(message)]

    session.model.reaction = react


def ask_back(message):
    return [Tool("reply", message=message.id, text="And what do you think?", intent="ask")]


def assert_stay_quiet(world):
    calls = len(world.model.log)
    never("another model call", lambda: world.model.log[calls:])


def assert_stopped_at_depth(world, synapse):
    (refusal, *_) = until("a refused wake", synapse.refusals)
    for session in world.sessions:
        session.await_idle()
    assert_stay_quiet(world)

    assert "depth" in refusal["rule"]
    wakes = synapse.wakes()
    assert sorted(wake["depth"] for wake in wakes) == list(range(1, DEPTH + 1))
    assert len({wake["chain"] for wake in wakes}) == 1
    assert sum(len(session.model.wakes) for session in world.sessions) == DEPTH
    assert synapse.agents()[refusal["agent"]]["unread"] == 1


@pytest.fixture
def pair(world, synapse):
    world.configure(f"{UNHURRIED}chain_depth = {DEPTH}\n")
    return world.open("claude", "api"), world.open("codex", "web")


@pytest.fixture
def subscribed(world, synapse, host):
    """An idle agent, and a script whose questions may wake it."""
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.open(host, "api")
    synapse("link", "ci", "api", "--wake")
    return api, ci


def test_one_prompt_leads_to_six_turns_with_nobody_typing(world, synapse):
    world.configure(UNHURRIED)
    api, web = world.open("claude", "api"), world.open("codex", "web")
    synapse("link", "api", "web", "--wake")

    def count_on(message):
        number = int(message.text) + 1
        reply = Tool("reply", message=message.id, text=str(number), intent="ask")
        return [reply] if number <= 6 else []

    on_mail(api, web, count_on)
    on_mail(web, api, count_on)
    api.begin("Count with web.", Tool("send", to="web", text="1", intent="ask"))

    until("six wakes", lambda: len(api.model.wakes) + len(web.model.wakes) == 6)
    assert [wake.messages[0].text for wake in web.model.wakes] == ["1", "3", "5"]
    assert [wake.messages[0].text for wake in api.model.wakes] == ["2", "4", "6"]
    assert len({wake["chain"] for wake in synapse.wakes()}) == 1


def test_two_agents_that_always_ask_back_stop_at_the_depth_limit(world, synapse, pair):
    api, web = pair
    synapse("link", "api", "web", "--wake")
    on_mail(api, web, ask_back)
    on_mail(web, api, ask_back)

    api.begin("Ask web.", Tool("send", to="web", text="Tabs or spaces?", intent="ask"))

    assert_stopped_at_depth(world, synapse)


def test_a_ring_of_three_stops_at_the_depth_limit(world, synapse, pair):
    ring = dict(zip(["api", "web", "docs"], [*pair, world.open("claude", "docs")], strict=True))
    names = [*ring, *ring]
    for (before, name), after in zip(itertools.pairwise(names[:4]), names[2:5], strict=True):
        synapse("link", before, name, "--wake")
        pass_on = Tool("send", to=after, text="Do you know?", intent="ask")
        on_mail(ring[name], ring[before], lambda _message, step=pass_on: [step])

    ring["api"].begin("Ask around.", Tool("send", to="web", text="Who owns this?", intent="ask"))

    assert_stopped_at_depth(world, synapse)


def test_a_link_without_a_subscription_makes_no_model_call(world, synapse, host):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.open(host, "api")
    synapse("link", "ci", "api")

    ci.send("api", "Is anyone there?", intent="ask")

    assert_stay_quiet(world)
    assert api.model.wakes == []
    assert [m.text for m in api.turn("Any news?")[0].messages] == ["Is anyone there?"]


def test_quiet_hours_make_no_model_call(world, synapse, host):
    now, hour = datetime.now(), timedelta(hours=1)
    world.configure(f'{UNHURRIED}quiet_hours = "{now - hour:%H:%M}-{now + hour:%H:%M}"\n')
    ci = synapse.script("ci")
    api = world.open(host, "api")
    synapse("link", "ci", "api", "--wake")

    sent = ci.send("api", "Are you awake?", intent="ask")

    assert_stay_quiet(world)
    assert api.model.wakes == []
    assert ci.state_of(sent) == "queued"


def test_three_messages_to_a_busy_agent_make_one_turn(world, synapse, subscribed):
    api, ci = subscribed
    questions = ["Is lint green?", "Are the tests green?", "Is the build green?"]
    thinking = api.busy()
    before = len(api.model.requests)

    for question in questions:
        ci.send("api", question, intent="ask")
    thinking.release()

    request = api.model.sent(questions[0])
    api.await_idle()
    assert_stay_quiet(world)
    assert [message.text for message in request.messages] == questions
    assert api.model.requests[before:] == [request]
    assert len(synapse.wakes()) == 1


def test_a_half_typed_draft_survives_a_wake(subscribed):
    api, ci = subscribed
    api.draft("I was just about to")

    ci.send("api", "Is the build green?", intent="ask")

    assert api.model.sent("Is the build green?").is_wake
    api.await_idle()
    assert "I was just about to" in api.input_line()
    assert api.model.times_sent("I was just about to") == 0


def test_after_escape_a_session_is_not_woken_until_the_person_types(world, synapse, subscribed):
    api, ci = subscribed
    api.busy()
    api.stop()
    synapse.await_state("api", "idle")

    sent = ci.send("api", "Shall we go on?", intent="ask")

    assert_stay_quiet(world)
    assert api.model.wakes == []
    assert ci.state_of(sent) == "queued"

    api.turn("Go on.")
    ci.send("api", "Are you back?", intent="ask")
    assert api.model.sent("Are you back?").is_wake


def test_a_session_that_was_never_prompted_is_woken(world, synapse, host):
    ci = synapse.script("ci")
    world.launch(host, "api")
    synapse.await_reach("api", "wake")
    synapse("link", "ci", "api", "--wake")

    ci.send("api", "Is anyone there?", intent="ask")

    ((_, request),) = until("a model call", lambda: list(world.model.log))
    assert request.is_wake
    assert [message.text for message in request.messages] == ["Is anyone there?"]


def test_what_a_wake_cost_reaches_the_log(synapse, subscribed):
    api, ci = subscribed
    steps = [
        Costing(Usage(input=1_000, cached=20_000, output=300), Shell("echo checked")),
        Costing(Usage(input=500, cached=10_000, output=200), Say("All green.")),
    ]
    api.model.reaction = lambda request: steps if request.is_wake else []

    ci.send("api", "Is the build green?", intent="ask")

    # Cache reads count at a tenth.
    until("the tokens", lambda: [wake["tokens"] for wake in synapse.wakes()] == [5_000])
    assert "echo checked" in synapse("log")


@pytest.mark.parametrize("how", ["quit", "kill", "new"])
def test_a_codex_thread_that_its_terminal_has_left_is_not_woken(world, synapse, how):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.open("codex", "api")
    synapse("link", "ci", "api", "--wake")

    {"quit": api.quit, "kill": api.kill, "new": lambda: api.clear(*NEW_THREAD)}[how]()
    synapse.await_reach("api", "hooks")
    sent = ci.send("api", "Is anyone there?", intent="ask")

    assert "terminal has gone" in sent["receipts"][0]["outlook"]
    assert synapse.wakes() == []


def test_when_codex_moves_to_a_new_worktree_only_the_new_thread_can_be_woken(world, synapse):
    world.git("-C", "api", "commit", "--allow-empty", "--message", "Start")
    session = world.open("codex", "api")
    synapse.await_reach("api", "wake")

    session.clear(*NEW_WORKTREE)

    synapse.await_reach(session.whoami(), "wake")
    synapse.await_reach("api", "hooks")


def test_claude_is_not_rung_against_its_users_setting(world, synapse):
    world.configure(UNHURRIED)
    world.hosts["claude"].add_settings(crossSessionInbound="refuse")
    ci = synapse.script("ci")
    api = world.open("claude", "api")
    synapse("link", "ci", "api", "--wake")

    sent = ci.send("api", "Is anyone there?", intent="ask")

    assert "crossSessionInbound" in sent["receipts"][0]["outlook"]
    assert synapse.wakes() == []
    assert [m.text for m in api.turn("Any news?")[0].messages] == ["Is anyone there?"]


def test_a_killed_mcp_server_is_reported_to_sender_user_and_model(world, synapse):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.open("claude", "api")
    synapse("link", "ci", "api", "--wake")
    synapse.await_reach("api", "wake")

    (server,) = processes.children_running(api.terminal.pid, "mcp")
    os.kill(server, signal.SIGKILL)
    synapse.await_reach("api", "hooks")

    sent = ci.send("api", "Is anyone there?", intent="ask")
    assert "MCP server is not connected" in sent["receipts"][0]["outlook"]
    assert "MCP server has stopped" in api.turn("Any news?")[0].news
    api.terminal.shows("MCP server has stopped")


def test_a_turn_over_its_budget_is_told_to_wrap_up_and_then_refused(world, synapse, host):
    world.configure(f"{UNHURRIED}[tokens]\nper_chain = 10000\n")
    ci = synapse.script("ci")
    api = world.open(host, "api")
    synapse("link", "ci", "api", "--wake")
    steps = [Costing(Usage(input=6_000), Shell(f"echo ran-$((0 + {n}))")) for n in range(12)]
    api.model.reaction = lambda request: steps if request.is_wake else []

    ci.send("api", "Work through the list.", intent="request")
    api.model.sent("Work through the list.")
    api.model.await_script()

    assert api.model.times_sent("ran-0") == 1
    assert "wrap up" in api.model.requests[-1].text.lower()
    assert api.model.times_sent("ran-11") == 0
    until("the outcome", lambda: [wake["outcome"] for wake in synapse.wakes()] == ["over_budget"])


def test_a_channel_gets_a_revision_that_has_notifications_and_the_socket_follows(world, synapse):
    """Without an account Claude Code drops the notification, for that reason alone."""
    ci = synapse.script("ci")
    api = world.launch("claude", "api", "--channels", "server:synapse")
    api.turn("Hello.", Tool("peers"))

    def log():
        files = world.home.glob(".cache/claude-cli-nodejs/*/mcp-logs-synapse/*.jsonl")
        return "".join(file.read_text() for file in files)

    until("the host's verdict on the channel", lambda: "Channel notifications skipped" in log())
    assert "skipped: channels feature is not currently available" in log()

    ci.send("api", "The main branch is red.")

    api.model.sent("The main branch is red.")
    assert [wake["route"] for wake in synapse.wakes()] == ["doorbell"]
