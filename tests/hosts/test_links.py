"""Context that flows along links."""

import time

from harness.script import Edit, Say, Shell
from harness.waiting import until

CLAUDE_CONTEXT_CAP = 10_000


def test_a_conversation_crosses_a_link_once_and_does_not_echo(world, synapse, host, other_host):
    api, web = world.open(host, "api"), world.open(other_host, "web")
    synapse("link", "api", "web")

    api.turn(
        "Add a rate limiter.",
        Edit(str(world.home / "api/limiter.rs"), "struct Bucket;\n"),
        Shell("git --version"),
        Say("The bucket refills lazily."),
    )
    # The last reply can reach a transcript after its turn has ended.
    until("the reply to be readable", lambda: "refills lazily" in synapse("read", "api"))
    web.turn("What is api up to?")
    web.terminal.shows("pulled context from api")
    web.turn("And now?")
    api.turn("What is web up to?")

    assert web.model.times_sent("Add a rate limiter.") == 1
    assert web.model.times_sent("The bucket refills lazily.") == 1
    assert web.model.times_sent("limiter.rs") == 1
    assert web.model.times_sent("git version") == 0, "tool output stays behind"
    assert api.model.times_sent("What is api up to?") == 1
    assert api.model.times_sent("Add a rate limiter.") == 1, "only as it was typed"


def test_a_one_way_link_leaks_nothing_backwards(world, synapse, host, other_host):
    api, web = world.open(host, "api"), world.open(other_host, "web")
    synapse("link", "api", "web", "--out")

    api.turn("Plan the shared endpoint.")
    web.turn("Sketch the private redesign.", Say("The redesign is purple."))
    api.turn("Carry on.", Shell("synapse read web"))

    assert web.model.times_sent("Plan the shared endpoint.") == 1
    assert api.model.times_sent("private redesign") == 0
    assert api.model.times_sent("redesign is purple") == 0


def test_five_busy_links_and_mail_fit_claudes_cap(world, synapse):
    ci = synapse.script("ci")
    api = world.open("claude", "api")
    for number, host in enumerate(["claude", "codex", "claude", "codex", "claude"]):
        peer = world.open(host, "web")
        name = peer.whoami()
        synapse("link", name, "api", "--out")
        peer.turn("Explain at length.", Say("The design has many parts. " * 400))
        peer.turn(f"The latest from peer {number}.")
    ci.send("api", "Mail goes first.")

    (request,) = api.turn("Catch up.")

    assert [message.text for message in request.messages] == ["Mail goes first."]
    assert all(f"The latest from peer {number}." in request.news for number in range(5))
    assert "persisted-output" not in request.news, "Claude swapped the context for a file preview"
    assert request.news.count("The design has many parts. ") * 27 < CLAUDE_CONTEXT_CAP
    assert "synapse read" in request.news


def test_a_codex_rewind_keeps_what_came_before_it(world, synapse):
    api, web = world.open("codex", "api"), world.open("claude", "web")
    ci = synapse.script("ci")
    synapse("link", "api", "web", "--out")
    api.turn("Write the parser.")
    web.turn("Look.")
    api.turn("Add tests.")
    api.turn("Wrong idea.")

    def rewound():
        return list(world.home.glob(".codex/sessions/*/*/*/rollout-*_*.jsonl"))

    # Keys that arrive together are taken for one.
    for key in ("Escape", "Escape", "Enter"):
        time.sleep(0.5)
        api.terminal.press(key)
    until("a new rollout", rewound)
    until("the prompt to come back", lambda: "Wrong idea." in api.input_line())
    api.erase_draft()
    api.turn("Use tabs.")
    web.turn("Look again.")

    prompts = ["Write the parser.", "Add tests.", "Wrong idea.", "Use tabs."]
    assert [web.model.times_sent(prompt) for prompt in prompts] == [1, 1, 0, 1]
    assert [synapse("read", "api").count(prompt) for prompt in prompts] == [1, 1, 0, 1]
    synapse("handoff", "ci", "--from", "api")
    assert "as the person put it\n> Hello." in ci("inbox"), "the prompt that opened the session"


def test_a_codex_fork_begins_with_its_parents_conversation(world, synapse):
    api = world.open("codex", "api")
    api.turn("Write the parser.")
    parent = api.id
    api.quit()

    fork = world.launch("codex", "api", "fork", parent)
    fork.turn("Use tabs.")

    page = synapse("read", fork.whoami())
    assert [page.count(prompt) for prompt in ("Write the parser.", "Use tabs.")] == [1, 1]
