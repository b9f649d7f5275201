"""The mod that draws a band above Claude Code's prompt, and toasts."""

import shutil
from pathlib import Path

from harness import processes
from harness.waiting import until

CHECKOUT = Path(__file__).parents[2]
BOTH_WAYS = "synapse  ⇠ reads web  ·  ⇢ shares with web"


def band(session):
    """Hooks print lines like it, but never at the margin."""
    lines = session.terminal.screen().splitlines()
    found = [line for line in lines if line.lstrip().startswith("synapse  ")]
    return found[-1].removesuffix("[-]").strip() if found else None


def await_band(session, text):
    until(f"the band to be {text!r}", lambda: band(session) == text)


def test_band_and_toasts_follow_links_and_mail_without_a_prompt(world, synapse):
    web = synapse.script("web")
    api = world.open("claude", "api")
    web.send("api", "All green.")
    await_band(api, "synapse  ✉ 1 message from web")
    api.turn("Any news?")
    await_band(api, None)

    synapse("link", "web", "api")
    api.terminal.shows("web linked")
    await_band(api, BOTH_WAYS)

    synapse("unlink", "web", "api")
    api.terminal.shows("web unlinked")
    await_band(api, None)

    web.send("api", "Which port?", intent="ask")
    api.terminal.shows("question from web")
    assert len(api.model.requests) == 2


def test_the_band_stays_right_after_clear_a_new_broker_and_a_rename(world, synapse):
    synapse.script("web")
    api = world.open("claude", "api")
    synapse("link", "web", "api")
    await_band(api, BOTH_WAYS)

    api.clear()
    await_band(api, BOTH_WAYS)
    synapse("unlink", "web", "api", "--in")
    await_band(api, "synapse  ⇠ reads web")

    synapse("broker", "stop")
    synapse("link", "web", "api")
    await_band(api, BOTH_WAYS)
    synapse("rename", "web", "site")
    await_band(api, BOTH_WAYS.replace("web", "site"))

    (feed,) = processes.children_running(api.terminal.pid, "band")
    api.kill()
    until("the band's process to end", lambda: not processes.is_running(feed, "band"))


def test_the_band_follows_a_session_that_resumes_another_agent(world, synapse):
    synapse.script("web")
    ended, session = world.open("claude", "api"), world.open("claude", "api")
    synapse("link", "web", "api")
    ended.quit()
    synapse.await_state("api", "offline")

    session.command(f"/resume {ended.id}")

    await_band(session, BOTH_WAYS)
    assert session.whoami() == "api"


def test_setup_takes_the_mod_out_of_a_claude_that_is_too_old_for_it(world, synapse):
    mod = world.home / ".claude/skills/synapse-band"
    (mod / "hooks/register.ts").unlink()
    assert "synapse-band" in world.run("api", "sh", "-c", "! synapse doctor")
    old = world.home / "bin/claude"
    old.write_text("#!/bin/sh\necho '2.1.286 (Claude Code)'\n")
    old.chmod(0o755)

    synapse("setup")

    assert [path for path in mod.rglob("*") if path.is_file()] == []


def test_the_mod_passes_claudes_checks_and_the_linters(bare_world):
    world = bare_world
    mod = shutil.copytree(CHECKOUT / "hooks/src/claude/band", world.home / "band")
    world.run("band", "claude", "plugin", "validate", "--strict", ".")
    world.run("band", "claude", "plugin", "test")

    # Only a session that loads a mod writes out the types of the API.
    world.launch("claude", "api", "--plugin-dir", str(mod))
    types = ["types/claude-code", "types/claude-code-tools", "types/claude-code-mcp"]
    written = [mod / ".claude-plugin" / folder / "index.d.ts" for folder in types]
    until("the types", lambda: all(path.exists() for path in [*written, mod / "tsconfig.json"]))
    world.run("band", "tsc", "--noEmit", "false", "--rootDir", ".", "--outDir", "plain")
    # ESLint reads no TypeScript.
    world.run("band", "eslint", "--config", str(CHECKOUT / "eslint.config.js"), "plain")
