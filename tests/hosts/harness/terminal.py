"""A tmux window: keys in, screen out."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .waiting import until

CONFIG = """\
set -g remain-on-exit on
set -g status off
set -s escape-time 0
"""


class Terminal:
    def __init__(self, name: str, command: Sequence[str], folder: Path, env: Mapping[str, str]):
        self.name = name
        self._env = env
        self._home = Path(env["HOME"])
        (self._home / ".tmux.conf").write_text(CONFIG)
        # Large enough that no line a test looks for wraps or scrolls away.
        size = ("-x", "200", "-y", "100")
        # Through `env`, since tmux hands a lone word to a shell.
        self._tmux("new-session", "-d", "-s", name, *size, "-c", str(folder), "env", *command)
        self.pid = int(self._show("pane_pid"))

    def screen(self) -> str:
        return self._tmux("capture-pane", "-p", "-J", "-t", f"{self.name}:").rstrip()

    def shows(self, text: str) -> str:
        """Waits for `text` and returns the screen that has it."""
        return until(
            f"{text!r} on the screen of {self.name}",
            lambda: screen if text in (screen := self.screen()) else None,
        )

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", "-t", f"{self.name}:", *keys)

    def paste(self, text: str) -> None:
        """A bracketed paste has a definite end. After fast keystrokes, hosts guess whether Enter
        is one more pasted character."""
        self._tmux("set-buffer", "--", text, ";", "paste-buffer", "-dp", "-t", f"{self.name}:")

    def has_exited(self) -> bool:
        return self._show("pane_dead") == "1"

    def _show(self, variable: str) -> str:
        return self._tmux("display", "-p", "-t", f"{self.name}:", f"#{{{variable}}}").strip()

    def _tmux(self, *args: str) -> str:
        command = ["tmux", "-S", str(self._home / "tmux.sock"), *args]
        return subprocess.check_output(command, env=self._env, stdin=subprocess.DEVNULL, text=True)
