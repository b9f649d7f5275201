"""The vendors' model APIs, each reduced to reading a request and writing a streamed answer."""

from collections.abc import Mapping
from typing import Any, Protocol

from ..request import Request
from ..script import Action, Usage
from . import chat, generate, messages, responses


class Wire(Protocol):
    def read(self, headers: Mapping[str, str], body: dict[str, Any]) -> Request | None:
        """`None` for a host's errands, such as choosing a title."""

    def write(self, body: dict[str, Any], action: Action, usage: Usage) -> list[dict[str, Any]]:
        """The events of the answer to `body`."""

    def reflex(self, body: dict[str, Any]) -> list[dict[str, Any]] | None:
        """An answer that the host's mechanics call for, which takes no step from the script."""


ROUTES: dict[str, Wire] = {
    "/v1/messages": messages,
    "/v1/responses": responses,
    "/v1/chat/completions": chat,
    generate.ROUTE: generate,
}
