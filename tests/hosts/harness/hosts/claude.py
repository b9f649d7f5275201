"""Claude Code."""

import contextlib
import json
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from .base import Host

DUMMY_KEY = "sk-ant-not-a-key-for-a-scripted-model"


class Claude(Host):
    name = "claude"
    unattended = ("--dangerously-skip-permissions",)
    pointer = "❯"
    startup_dialogs: Mapping[str, str] = {}
    shows_gates = True
    permission_dialog = "Do you want to"
    permission_granted = "1. Yes"

    def configure(self, folders: Sequence[Path]) -> dict[str, str]:
        state = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]]},
            "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in folders},
        }
        settings = {
            # The default mode, auto, has a second model judge each call. Nothing of Synapse's is
            # allowed here: that is for `synapse setup` to do.
            "permissions": {"defaultMode": "acceptEdits", "allow": ["Bash(git *)", "Bash(echo *)"]},
            "skipDangerousModePermissionPrompt": True,
        }
        (self.home / ".claude").mkdir(exist_ok=True)
        (self.home / ".claude.json").write_text(json.dumps(state, indent=2))
        (self.home / ".claude/settings.json").write_text(json.dumps(settings, indent=2))
        return {
            "ANTHROPIC_BASE_URL": self.model_url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            # A suggestion is requested like a turn, and would take a step from the script.
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        }

    def add_settings(self, **settings: object) -> None:
        path = self.home / ".claude/settings.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | settings, indent=2))

    def post(self, pid: int, text: str) -> None:
        """Starts a turn through the session's inbox socket, as another tool of its user's may."""
        entry = json.loads((self.home / f".claude/sessions/{pid}.json").read_text())
        message = {"type": "user", "message": {"role": "user", "content": text}}
        with socket.socket(socket.AF_UNIX) as inbox:
            inbox.connect(entry["messagingSocketPath"])
            inbox.sendall(f"{json.dumps(message)}\n".encode())

    def fork(self, session: str) -> list[str]:
        return ["--resume", session, "--fork-session"]

    def resume(self, session: str) -> list[str]:
        return ["--resume", session]

    def headless(self, prompt: str) -> list[str]:
        return ["-p", prompt]

    def is_ready(self, screen: str) -> bool:
        return "shift+tab to cycle" in screen

    def is_idle(self, session: str) -> bool:
        for path in self.home.glob(".claude/sessions/*.json"):
            with contextlib.suppress(OSError, ValueError):  # Caught in mid-write.
                entry = json.loads(path.read_text())
                if entry.get("sessionId") == session and entry.get("status") == "idle":
                    return True
        return False
