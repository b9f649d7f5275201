"""What `synapse setup` installs, as the hosts take it."""

from harness.waiting import until


def test_doctor_is_content_once_codex_trusts_the_hooks(world, synapse):
    world.open("claude", "api")
    world.open("codex", "web")

    checks = synapse.json("doctor")["checks"]

    assert {"broker", "Claude Code", "Codex"} <= {check["part"] for check in checks}
    assert sorted(synapse.agents()) == ["api", "web"]


def test_claudes_status_line_gains_the_name_and_the_unread_count(bare_world):
    world, synapse = bare_world, bare_world.synapse
    own = {"type": "command", "command": "echo my-own-line", "refreshInterval": 1}
    world.hosts["claude"].add_settings(statusLine=own)
    synapse("setup")
    api = world.launch("claude", "api")
    api.terminal.shows("my-own-line [synapse: api]")

    synapse.script("ci").send("api", "All green.")

    api.terminal.shows("my-own-line [synapse: api (1)]")


def test_uninstall_leaves_nothing_in_a_claude_that_has_run(world, synapse):
    api = world.open("claude", "api")
    synapse.script("ci").send("api", "All green.")
    api.terminal.shows("1 message from ci")
    api.quit()
    until("it to be offline", lambda: not synapse.live("claude"))

    synapse("uninstall")

    assert list(world.home.glob(".claude/skills/**/*")) == []
    assert "synapse" not in (world.home / ".claude/settings.json").read_text()
