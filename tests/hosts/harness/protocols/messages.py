"""Anthropic's Messages API, with Claude Code's tools."""

import json
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from ..request import Part, Request, Role
from ..script import Action, Call, Edit, Say, Shell, Spawn, Tool, Usage, calls_of

Json = dict[str, Any]
ROLES: dict[str, Role] = {"user": "user", "system": "context", "assistant": "model"}


def read(headers: Mapping[str, str], body: Json) -> Request | None:
    if not body.get("tools"):
        return None
    return Request(
        session=headers["x-claude-code-session-id"],
        subagent=headers.get("x-claude-code-agent-id"),
        parts=[
            part
            for message in body["messages"]
            for part in _parts(ROLES[message["role"]], message["content"])
        ],
    )


def reflex(body: Json) -> list[Json] | None:
    return None


def write(body: Json, action: Action, usage: Usage) -> list[Json]:
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "usage": {
            "input_tokens": usage.input,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": 0,
        },
    }
    events: list[Json] = [{"type": "message_start", "message": message}]
    for index, (block, delta) in enumerate(_blocks(action)):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": "end_turn" if isinstance(action, Say) else "tool_use"}
    spent = {"output_tokens": usage.output}
    events.append({"type": "message_delta", "delta": ending, "usage": spent})
    events.append({"type": "message_stop"})
    return events


def _parts(role: Role, content: str | list[Json]) -> Iterator[Part]:
    if isinstance(content, str):
        yield Part(role, content)
        return
    for block in content:
        if block["type"] == "tool_result":
            pieces = _parts("result", block.get("content", ""))
            yield Part("result", "\n".join(piece.text for piece in pieces))
        else:
            yield Part(role, block["text"] if "text" in block else json.dumps(block))


def _blocks(action: Action) -> Iterator[tuple[Json, Json]]:
    if isinstance(action, Say):
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": action.text}
        return
    for call in calls_of(action):
        name, arguments = _tool(call)
        yield (
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )


def _tool(call: Call) -> tuple[str, Json]:
    match call:
        case Shell(command):
            return "Bash", {"command": command}
        case Edit(path, content):
            return "Write", {"file_path": path, "content": content}
        case Tool():
            return f"mcp__synapse__{call.name}", call.arguments
        case Spawn(prompt):
            kind = "general-purpose"
            return "Agent", {"description": "Help out", "prompt": prompt, "subagent_type": kind}
