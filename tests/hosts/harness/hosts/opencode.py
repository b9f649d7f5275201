"""OpenCode, with a custom provider."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from .base import Host


class OpenCode(Host):
    name = "opencode"
    unattended = ("--auto",)
    pointer = "┃"
    startup_dialogs: Mapping[str, str] = {}
    shows_gates = False
    permission_dialog = "Permission required"
    permission_granted = "Allow once"

    def configure(self, folders: Sequence[Path]) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model_url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {}},
        }
        config = {"model": "local/scripted", "provider": {"local": provider}}
        root = self.home / ".config/opencode"
        root.mkdir(parents=True, exist_ok=True)
        (root / "opencode.json").write_text(json.dumps(config))
        off = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD")
        # With a plugin, it otherwise spends a minute trying to install that plugin's types.
        return {f"OPENCODE_DISABLE_{what}": "1" for what in off} | {"npm_config_offline": "true"}

    def resume(self, session: str) -> list[str]:
        return ["--continue"]

    def headless(self, prompt: str) -> list[str]:
        return ["run", prompt]

    def is_ready(self, screen: str) -> bool:
        return "ctrl+p commands" in screen and "scripted" in screen

    def is_idle(self, session: str) -> bool:
        return True

    def looks_busy(self, screen: str) -> bool:
        return "esc interrupt" in screen or "esc again" in screen

    def input_line(self, screen: str) -> str:
        """The input box ends in a line with the mode, a blank one and its lower edge."""
        return "\n".join(screen.rpartition("╹")[0].splitlines()[-5:-2])
