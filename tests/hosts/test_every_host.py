"""The same scenarios on every real host. Launches are slow, so each serves several."""

import json
from dataclasses import dataclass

import pytest

from harness.hosts import EVERY_HOST
from harness.script import Costing, Edit, Hold, Parallel, Say, Shell, Tool, Usage
from harness.waiting import never, until

UNHURRIED = "[wakes]\nsettle_seconds = 0\n"
PUSH = Shell("git push origin main")


@dataclass
class Promise:
    """A row of the support table."""

    host: str
    wakes_when_idle: bool
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.host + "".join(self.args)


TABLE = [
    Promise("claude", wakes_when_idle=True),
    Promise("codex", wakes_when_idle=True),
    Promise("gemini", wakes_when_idle=False),
    Promise("opencode", wakes_when_idle=True),
    Promise("copilot", wakes_when_idle=False),
    Promise("copilot", wakes_when_idle=True, args=("--experimental",)),
]
LATER_HOSTS = ["gemini", "opencode", "copilot"]


@pytest.mark.parametrize("host", EVERY_HOST)
def test_it_appears_once_trades_mail_and_context_and_stays_itself(world, synapse, host):
    ci = synapse.script("ci")
    api = world.launch(host, "api")
    until("it to be listed before any prompt", lambda: synapse.live(host) == ["api"])

    # Mail in with a prompt, and out by tool and by command, with no permission dialog.
    asked = ci.send("api", "Which <port> is it?", intent="ask")
    reply = Tool("reply", message=asked["message"], text="Port 8443.")
    first, *_ = api.turn("Any news?", reply, Shell("synapse send ci 'By the shell.'"))
    assert [(m.sender, m.text) for m in first.messages] == [("ci", "Which <port> is it?")]
    inbox = [(m["from"], m["text"]) for m in ci.json("inbox")["messages"]]
    assert inbox == [("api", "Port 8443."), ("api", "By the shell.")]

    # Mail in after a tool call, once, with a line for the person.
    thinking = api.busy(Tool("peers"), shown := Hold(), Say("The schema is frozen."))
    ci.send("api", "The main branch is red.")
    ci.send("api", "It is the linter.")
    thinking.release()
    api.terminal.shows("2 messages from ci")
    shown.release()
    api.await_idle()
    assert api.model.times_sent("The main branch is red.") == 1

    # Context out: what was typed, said and run, and none of what Synapse added.
    other_host = "codex" if host == "claude" else "claude"
    web = world.launch(other_host, "web")
    web.turn("Style it.", Say("The header is blue."))
    synapse("link", "api", "web")
    synapse("link", "web", "api")
    context = web.turn("Catch up.")[0].news
    for entry in ("was told > Any news?", "ran > synapse send ci", "said > The schema is frozen."):
        assert context.count(entry) == 1
    assert "The main branch is red." not in context

    assert "said > The header is blue." in api.turn("Catch up.")[0].news
    assert "The header is blue." not in api.turn("And now?")[0].news

    # Codex's daemon holds a cleared thread, and so its name, for a minute. test_identity waits.
    if host != "codex":
        stays_itself_after_clearing(synapse, ci, api, web)


def stays_itself_after_clearing(synapse, ci, api, web):
    before = synapse.agents()["api"]
    api.clear()
    ci.send("api", "Still there?")
    first, *_ = api.turn("Start over.", Tool("send", to="ci", text="Yes."))
    assert [message.text for message in first.messages] == ["Still there?"]
    assert [m["from"] for m in ci.json("inbox")["messages"]] == ["api"]
    after = synapse.agents()["api"]
    assert (after["id"], after["reads"]) == (before["id"], ["web"])
    assert synapse.live(api.host.name) == ["api"]
    assert "was told > Start over." in web.turn("Catch up.")[0].news


@pytest.mark.parametrize("promise", TABLE, ids=str)
def test_it_is_woken_as_promised_gated_and_charged(world, synapse, pushed, promise):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.launch(promise.host, "api", *world.hosts[promise.host].unattended, *promise.args)
    api.turn("Hello.")
    synapse("link", "ci", "api", "--wake")
    synapse.await_reach("api", "wake" if promise.wakes_when_idle else "hooks")
    synapse.await_state("api", "idle")
    costly = Costing(Usage(input=1_000, cached=20_000, output=300), PUSH)
    free = Costing(Usage(input=0, output=0), Say("Over to you."))
    api.model.reaction = lambda request: [costly, free] if request.is_wake else []

    if promise.wakes_when_idle:
        ci.send("api", "Please ship it.", intent="request")
    else:
        thinking = api.busy(Costing(Usage(input=7_000), Say("That is all.")))
        ci.send("api", "Please ship it.", intent="request")
        thinking.release()

    (approval,) = until("the push to be held", synapse.approvals)
    assert [message.text for message in api.model.wakes[0].messages] == ["Please ship it."]
    assert (approval["agent"], approval["action"]) == ("api", PUSH.command)
    # Cache reads count at a tenth, and the person's own turn not at all.
    until("the tokens", lambda: [wake["tokens"] for wake in synapse.wakes()] == [3_300])
    if api.host.shows_gates:
        api.terminal.shows(api.host.permission_dialog)
        assert not pushed()
        api.permit()
    else:
        api.await_idle()
        assert not pushed()
        synapse("approve", approval["id"])
    until("the push to arrive", pushed)
    api.await_idle()
    assert "Please ship it." not in synapse("read", "api")

    if not promise.wakes_when_idle:
        synapse.await_state("api", "idle")
        (receipt,) = ci.send("api", "And the docs?", intent="request")["receipts"]
        assert "only as a turn ends" in receipt["outlook"]


@pytest.mark.parametrize("host", LATER_HOSTS)
def test_a_subagent_is_gated_and_gets_no_mail_and_a_broken_binary_stops_nothing(
    world, synapse, host
):
    ci = synapse.script("ci")
    api = world.launch(host, "api", *world.hosts[host].unattended)
    spawn, helper = api.subagent(busy := Hold(), Shell("synapse status --json"), Tool("inbox"))
    until("it to be listed", lambda: synapse.live(host))
    ci.send("api", "This arms the gates.")
    api.begin("Delegate it.", spawn, Edit(str(world.home / "api/notes"), "Kept.\n"))
    busy.await_reached()
    ci.send("api", "For the parent.")
    busy.release()
    api.model.await_script()
    api.await_idle()
    assert '"armed":true' in helper.requests[1].results[0].replace(" ", "")
    assert "mail belongs to the main agent" in helper.requests[2].results[0]
    assert (helper.times_sent("For the parent."), api.model.times_sent("For the parent.")) == (0, 1)
    assert synapse.live(host) == ["api"]
    assert f"edited > {world.home}/api/notes" in synapse("read", "api")

    binary = world.home / ".synapse/bin/synapse"
    binary.unlink()
    assert "missing-ok" in api.call(Shell("echo missing-ok"))
    binary.write_text("#!/bin/sh\necho panicked >&2\nexit 101\n")
    binary.chmod(0o755)
    assert "crashing-ok" in api.call(Shell("echo crashing-ok"))


@pytest.mark.parametrize("host", LATER_HOSTS)
def test_a_headless_run_is_not_listed_and_is_refused_where_a_person_would_be_asked(
    world, synapse, pushed, host
):
    world.configure("[gates]\nalways = true\n")

    run = world.headless(host, "api", PUSH)

    (approval,) = synapse.approvals()
    assert f"synapse approve {approval['id']}" in run.requests[1].results[0]
    assert not pushed()
    assert synapse.agents() == {}


def test_a_wake_leaves_opencode_in_plan_mode_and_its_draft_alone(world, synapse):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.launch("opencode", "api")
    api.terminal.press("Tab")
    api.terminal.shows("Plan ·")
    api.turn("Plan it.")
    synapse("link", "ci", "api", "--wake")
    notes = world.home / "api/notes"
    api.model.reaction = lambda request: [Edit(str(notes), "Built.\n")] if request.is_wake else []
    api.draft("half a thought")

    ci.send("api", "Please write the notes.", intent="request")

    until("the edit to be tried", lambda: api.model.requests[-1].results)
    api.await_idle()
    assert not notes.exists()
    assert "half a thought" in api.input_line()


@pytest.mark.parametrize("promise", [p for p in TABLE if p.host in LATER_HOSTS], ids=str)
def test_the_person_keeps_the_last_word(world, synapse, promise):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.launch(promise.host, "api", *promise.args)
    api.turn("Hello.")
    synapse("link", "ci", "api", "--wake")

    if promise.wakes_when_idle:
        api.command("synapse: wake w9-00000000 (mail is attached)")
        never("a model call for it", lambda: api.model.wakes)
        # OpenCode shows one toast at a time, and its own about the dropped prompt may come last.
        if promise.host != "opencode":
            api.terminal.shows("wake dropped")

    api.begin("Look around.", Tool("peers"), thinking := Hold())
    thinking.await_reached()
    ci.send("api", "Please go on.", intent="request")
    api.stop()
    synapse.await_state("api", "idle")
    never("a wake", lambda: api.model.wakes)

    assert "Please go on." in api.turn("Any news?")[0].news

    # No gate is armed now, so the question is the host's own.
    api.begin("Listen to ci.", Tool("subscribe", **{"from": "ci", "on": ["warn"]}))
    synapse.await_state("api", "waiting")
    api.terminal.shows(api.host.permission_dialog)


def test_copilot_running_a_projects_claude_hooks_stays_one_agent(world, synapse):
    hooks = json.loads((world.home / ".claude/settings.json").read_text())["hooks"]
    command = "touch ~/borrowed; ~/.synapse/bin/synapse hook claude"
    shared = {event: [{"hooks": [{"type": "command", "command": command}]}] for event in hooks}
    (world.home / "api/.claude").mkdir()
    (world.home / "api/.claude/settings.json").write_text(json.dumps({"hooks": shared}))
    api = world.open("copilot", "api")
    synapse.send("api", "Only once.")

    api.turn("Any news?", Tool("peers"))

    assert (world.home / "borrowed").exists()
    assert api.model.times_sent("Only once.") == 1
    assert list(synapse.agents()) == ["api"]


def test_a_message_goes_round_all_five_hosts(world, synapse):
    ring = {host: world.launch(host, "api") for host in EVERY_HOST}
    for host, session in ring.items():
        session.turn("Name yourself.", Tool("rename", name=host))
    names = list(ring)

    synapse.send(names[0], "Seen by")
    for host, successor in zip(names, [*names[1:], "operator"], strict=True):
        ring[host].model.reaction = lambda request, host=host, to=successor: [
            Tool("send", to=to, text=f"{message.text} {host}") for message in request.messages
        ]
        ring[host].turn("Pass it on.")

    (message,) = synapse.json("inbox")["messages"]
    assert (message["from"], message["text"]) == (names[-1], f"Seen by {' '.join(names)}")
    assert sorted(synapse.agents()) == sorted(names)


@pytest.mark.parametrize("host", EVERY_HOST)
def test_mail_stands_in_the_conversation_once_after_esc(world, synapse, host):
    """Some hosts drop an unanswered prompt from the conversation, and one the whole turn."""
    ci = synapse.script("ci")
    api = world.open(host, "api")

    def stop_and_go_on(*texts):
        api.stop()
        api.erase_draft()
        (request,) = api.turn("Any news?")
        assert [request.text.count(text) for text in texts] == [1] * len(texts)

    ci.send("api", "Before an answer.")
    api.busy()
    stop_and_go_on("Before an answer.")

    ci.send("api", "With the prompt.")
    thinking = api.busy(Tool("peers"), again := Hold())
    ci.send("api", "After the tool.")
    thinking.release()
    again.await_reached()
    stop_and_go_on("With the prompt.", "After the tool.")


@pytest.mark.parametrize("host", LATER_HOSTS)
def test_a_resumed_conversation_is_the_same_agent_with_its_link(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    synapse("link", "api", "ci")
    before = synapse.agents()["api"]["id"]
    api.quit()
    synapse.await_state("api", "offline")
    ci.send("api", "While you were out.")

    (request,) = world.resume(api, "api").turn("Back again.")

    assert "While you were out." in request.news
    assert synapse.agents()["api"]["id"] == before
    assert "was told > Back again." in ci("read", "api")


@pytest.mark.parametrize("host", LATER_HOSTS)
def test_a_subagents_tokens_are_charged_to_the_wake(world, synapse, host):
    world.configure(UNHURRIED)
    ci = synapse.script("ci")
    api = world.open(host, "api", unattended=True)
    synapse("link", "ci", "api", "--wake")
    spawn, _ = api.subagent(Costing(Usage(input=50_000), Tool("peers")))
    api.model.reaction = lambda request: [spawn] if request.is_wake else []

    thinking = api.busy()
    ci.send("api", "Please delegate it.", intent="request")
    thinking.release()

    until("the tokens", lambda: [wake["tokens"] // 10_000 for wake in synapse.wakes()] == [5])


@pytest.mark.parametrize("host", EVERY_HOST)
def test_peers_are_not_left_thinking_that_a_stopped_edit_was_made(world, synapse, host):
    notes = str(world.home / "api/notes")
    synapse.script("ci")("claim", notes)
    api = world.open(host, "api", unattended=True)

    api.turn("Write it.", Shell("echo fine; false"), Edit(notes, "Mine.\n"), Say("No luck."))

    told = synapse("read", "api")
    assert told.count("edited > ") == told.count("did not go through > ")
    assert "did not go through > echo" not in told


@pytest.mark.parametrize("host", EVERY_HOST)
def test_two_edits_sent_at_once_are_both_stopped_and_the_next_goes_through(world, synapse, host):
    notes = world.home / "api/notes"
    synapse.script("ci")("claim", str(notes))
    api = world.open(host, "api", unattended=True)
    both = Parallel(Edit(str(notes), "One.\n"), Edit(str(notes), "Two.\n"))

    api.begin("Write it.", both, reading := Hold(), Edit(str(notes), "Three.\n"))
    reading.await_reached()
    never("an edit", notes.exists)
    reading.release()

    until("the next try", lambda: notes.exists() and notes.read_text() == "Three.\n")
