"""Codex CLI, on its default shared daemon and in its default sandbox."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from .base import Host

CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
daemon_updates = false

[tui]
animations = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""
WHERE = "Where should the new conversation run?"
NEW_THREAD = "/new", (WHERE, "1. Use current Git worktree")
NEW_WORKTREE = "/new", (WHERE, "2. Create new Git worktree")
TURN_EVENT = re.compile(rb'"payload":\{"type":"(task_started|task_complete|turn_aborted)"')


class Codex(Host):
    name = "codex"
    unattended = ("--sandbox", "danger-full-access", "--ask-for-approval", "never")
    pointer = "›"
    startup_dialogs: Mapping[str, str] = {"Hooks need review": "2. Trust all and continue"}
    shows_gates = False
    permission_dialog = "Would you like to run"
    permission_granted = "1. Yes"
    # The daemon runs from its own 400 MB copy of Codex, which it makes if the home has none.
    downloads = (".codex/packages",)

    def configure(self, folders: Sequence[Path]) -> dict[str, str]:
        trust = "".join(f'\n[projects."{path}"]\ntrust_level = "trusted"\n' for path in folders)
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(CONFIG.format(url=self.model_url) + trust)
        return {}

    def unload_threads_after(self, seconds: int) -> None:
        """By default the daemon keeps a thread for a minute after its terminal has left it."""
        path = self.home / ".codex/config.toml"
        path.write_text(f"thread_unload_delay_secs = {seconds}\n{path.read_text()}")

    def is_loaded(self, session: str) -> bool:
        return (self.home / f".codex/thread-writer-locks/{session}.lock").exists()

    def fork(self, session: str) -> list[str]:
        return ["fork", session]

    def resume(self, session: str) -> list[str]:
        return ["resume", session]

    def headless(self, prompt: str) -> list[str]:
        return ["exec", prompt]

    def is_ready(self, screen: str) -> bool:
        # The input line is drawn before any dialog. The footer names the model once a thread runs.
        return re.search(r"^ +GPT-.* · ~/", screen, re.MULTILINE | re.IGNORECASE) is not None

    def is_idle(self, session: str) -> bool:
        rollouts = sorted(self.home.glob(f".codex/sessions/*/*/*/rollout-*{session}*.jsonl"))
        events = TURN_EVENT.findall(rollouts[-1].read_bytes()) if rollouts else []
        return bool(events) and events[-1] != b"task_started"
