"""One adapter a host. Scenarios that take the `host` fixture run on each entry of `HOSTS`."""

from .base import Host
from .claude import Claude
from .codex import Codex

__all__ = ["HOSTS", "Host"]

HOSTS: dict[str, type[Host]] = {"claude": Claude, "codex": Codex}
