"""What the harness needs to know about an agent CLI."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path


class Host(ABC):
    name: str
    """Its command, and Synapse's word for it."""

    unattended: Sequence[str]
    """The arguments with which it never asks for permission."""

    pointer: str
    """Marks the selected line of a dialog, and the input line."""

    startup_dialogs: Mapping[str, str]
    """For each dialog's title, the answer that a user of Synapse gives."""

    shows_gates: bool
    """Whether a gate opens the host's permission dialog, rather than waiting for `approve`."""

    permission_dialog: str
    permission_granted: str

    quit_key = "Enter"
    """Enter, after `/exit`, or a key that quits by itself."""

    downloads: Sequence[str] = ()
    """Folders in the home that hold only program files, and so may pass from test to test."""

    def __init__(self, home: Path, model_url: str):
        self.home = home
        self.model_url = model_url

    @abstractmethod
    def configure(self, folders: Sequence[Path]) -> dict[str, str]:
        """Writes the config of someone who works in `folders`. Returns the variables it needs."""

    @abstractmethod
    def resume(self, session: str) -> list[str]:
        """The arguments that reopen a conversation."""

    @abstractmethod
    def headless(self, prompt: str) -> list[str]:
        """The arguments that run one prompt without a terminal."""

    @abstractmethod
    def is_ready(self, screen: str) -> bool:
        """Whether start-up is over and a prompt can be typed."""

    @abstractmethod
    def is_idle(self, session: str) -> bool:
        """By the host's own records, so that a fault in Synapse can't mislead the harness."""

    def looks_busy(self, screen: str) -> bool:
        """For a host whose records don't say when a turn is over."""
        return False

    def input_line(self, screen: str) -> str:
        """The input line comes last of the lines that start with the host's pointer."""
        return screen.rpartition(f"\n{self.pointer}")[2].partition("\n")[0]
