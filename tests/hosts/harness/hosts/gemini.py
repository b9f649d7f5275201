"""Gemini CLI, with an API key."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..protocols.generate import MODEL
from .base import Host

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": MODEL},
    "tools": {"useRipgrep": False},
}


class Gemini(Host):
    name = "gemini"
    unattended = ("--yolo",)
    pointer = "●"
    startup_dialogs: Mapping[str, str] = {}
    shows_gates = True
    permission_dialog = "Allow execution of"
    permission_granted = "1. Allow once"
    # Enter on a command that was just pasted can pick a stale suggestion, such as `/clear`.
    quit_key = "C-d"

    def configure(self, folders: Sequence[Path]) -> dict[str, str]:
        root = self.home / ".gemini"
        root.mkdir(exist_ok=True)
        # As an editor on Windows leaves it.
        text = f"// Mine.\n{json.dumps(SETTINGS, indent=2)}\n"
        (root / "settings.json").write_text(text, newline="\r\n")
        trusted = {str(folder): "TRUST_FOLDER" for folder in folders}
        (root / "trustedFolders.json").write_text(json.dumps(trusted))
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model_url}

    def resume(self, session: str) -> list[str]:
        return ["--resume", "latest"]

    def headless(self, prompt: str) -> list[str]:
        return ["--yolo", "-p", prompt]

    def is_ready(self, screen: str) -> bool:
        return "Type your message" in screen and not self.looks_busy(screen)

    def is_idle(self, session: str) -> bool:
        return True

    def looks_busy(self, screen: str) -> bool:
        return "esc to cancel" in screen or "Executing Hook" in screen

    def input_line(self, screen: str) -> str:
        """It stands below the last rule. Earlier prompts look the same, and stand above it."""
        return screen.rpartition("──\n")[2]
