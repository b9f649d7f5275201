"""GitHub Copilot CLI, offline with a custom provider."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from .base import Host


class Copilot(Host):
    name = "copilot"
    unattended = ("--yolo",)
    pointer = "❯"
    startup_dialogs: Mapping[str, str] = {}
    shows_gates = True
    permission_dialog = "Do you want to"
    permission_granted = "1. Yes"
    # It unpacks itself there.
    downloads = (".cache/copilot/pkg",)

    def configure(self, folders: Sequence[Path]) -> dict[str, str]:
        root = self.home / ".copilot"
        root.mkdir(exist_ok=True)
        (root / "config.json").write_text(json.dumps({"trustedFolders": list(map(str, folders))}))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model_url}/v1",
            "COPILOT_MODEL": "scripted",
        }

    def resume(self, session: str) -> list[str]:
        return ["--continue"]

    def headless(self, prompt: str) -> list[str]:
        return ["--yolo", "-p", prompt]

    def is_ready(self, screen: str) -> bool:
        return "/ commands" in screen and "Loading" not in screen

    def is_idle(self, session: str) -> bool:
        return True

    def looks_busy(self, screen: str) -> bool:
        return " esc " in screen.rpartition("\n")[2]
