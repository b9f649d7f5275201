"""The jobs that several agents are run for: review, testing and handing work on."""

from harness.script import Edit, Hold, Say, Shell, Tool
from harness.waiting import until


def woken_by(session, *scripts):
    """Has `session` play one script for each wake. Each begins once `before` has ended its turn."""
    remaining = list(scripts)

    def react(request):
        if not request.is_wake or not remaining:
            return []
        before, *steps = remaining.pop(0)
        before.await_idle()
        return steps

    session.model.reaction = react


def test_one_prompt_leads_to_a_review_a_fix_and_a_test_run(world, synapse):
    world.configure("[wakes]\nsettle_seconds = 0\n")
    team = {"impl": "claude", "review": "codex", "tester": "opencode"}
    sessions = []
    for name, host in team.items():
        sessions.append(world.open(host, "api", unattended=True))
        synapse("rename", *synapse.live(host), name)
    impl, review, tester = sessions
    for reader, source, kind, *paths in [
        ("review", "impl", "commit"),
        ("impl", "review", "warn"),
        ("tester", "impl", "request"),
        ("impl", "tester", "warn", "--paths", "src/**"),
        ("review", "tester", "warn", "--paths", "docs/**"),
    ]:
        synapse("link", reader, source, "--in")
        synapse("subscribe", reader, "--from", source, "--on", kind, *paths)
    for name in team:
        synapse.await_reach(name, "wake")
    limits = world.home / "api/src/limits.py"

    woken_by(review, [impl, Tool("send", to="impl", text="The limit is zero.", intent="warn")])
    woken_by(
        impl,
        [
            review,
            Shell("sed -i s/0/9/ src/limits.py"),
            Tool("send", to="tester", text="Run the tests.", intent="request"),
        ],
        [tester, Say("I will raise it.")],
    )
    failure = Tool("send", to="@project", text="Expected 10.", intent="warn", ref=[str(limits)])
    woken_by(tester, [impl, Edit(str(limits), "LIMIT = 10\n"), failure])
    impl.begin(
        "Add a rate limit.",
        Tool("claim", paths=["src"], reason="adding the limit"),
        Edit(str(limits), "LIMIT = 0\n"),
        Shell("git add src && git commit -m 'Add a rate limit'"),
    )
    impl.model.sent("Expected 10.")
    for session in sessions:
        session.await_idle()

    (commit,) = review.model.wakes[0].messages
    assert world.git("-C", "api", "rev-parse", "HEAD").strip() in commit.text
    assert "src/limits.py" in commit.text
    assert "adding the limit" in tester.model.sent("stopped this edit").news
    assert limits.read_text() == "LIMIT = 9\n"
    assert [len(session.model.wakes) for session in sessions] == [2, 1, 1]
    assert synapse.agents()["review"]["unread"] == 1

    (story,) = synapse.json("digest")["projects"]
    assert sorted((wake["from"], wake["to"], wake["times"]) for wake in story["wakes"]) == [
        ("impl", "review", 1),
        ("impl", "tester", 1),
        ("review", "impl", 1),
        ("tester", "impl", 1),
    ]
    assert [(c["agent"], c["subject"]) for c in story["commits"]] == [("impl", "Add a rate limit")]
    edited = {agent["name"]: agent["files"] for agent in story["agents"]}
    assert edited == {"impl": ["src/limits.py"], "review": [], "tester": []}
    assert story["tokens"] > 0
    digest = synapse("digest")
    assert "tester was stopped from editing src/limits.py, which impl had claimed" in digest
    assert "impl → tester" in digest.partition("Needs you")[2].partition("\n\n")[0]


def test_a_handoff_from_a_killed_session_gives_the_task_the_conversation_and_the_diff(
    world, synapse
):
    stuck = world.launch("claude", "api", *world.hosts["claude"].unattended)
    limits = Edit(str(world.home / "api/limits.py"), "BUCKET = 10\n")
    stuck.busy()
    stuck.stop()
    stuck.erase_draft()
    stuck.turn("Add a rate limit to the login route.", limits, Say("Only the refill is left."))
    stuck.begin("Go on.", thinking := Hold())
    thinking.await_reached()
    heir = world.open("codex", "api")
    until("the transcript to be on disk", lambda: "Go on." in synapse("read", "api"))
    stuck.kill()
    synapse.await_state("api", "offline")

    synapse("handoff", "api-2", "It ran out of quota.", "--from", "api")

    (handoff,) = heir.model.sent("It ran out of quota.").messages
    assert (handoff.sender, handoff.intent) == ("api", "request")
    assert "as the person put it\nAdd a rate limit to the login route." in handoff.text
    assert "Only the refill is left." in handoff.text
    assert "+BUCKET = 10" in handoff.text
