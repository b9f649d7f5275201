"""One adapter a host. Scenarios that take the `host` fixture run on each entry of `HOSTS`."""

from .base import Host
from .claude import Claude
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .opencode import OpenCode

__all__ = ["EVERY_HOST", "HOSTS", "Host"]

HOSTS: dict[str, type[Host]] = {"claude": Claude, "codex": Codex}
EVERY_HOST: dict[str, type[Host]] = {
    **HOSTS,
    "gemini": Gemini,
    "opencode": OpenCode,
    "copilot": Copilot,
}
