"""OpenAI's Chat Completions API, with the tools of OpenCode or of Copilot CLI."""

import json
import uuid
from collections.abc import Mapping
from typing import Any

from ..request import Part, Request, Role
from ..script import Action, Call, Edit, Say, Shell, Spawn, Tool, Usage, calls_of
from . import unnamed

Json = dict[str, Any]
ROLES: dict[str, Role] = {"user": "user", "assistant": "model", "tool": "result"}


def read(headers: Mapping[str, str], body: Json) -> Request | None:
    if not body.get("tools"):
        return None
    messages = (message for message in body["messages"] if message["role"] in ROLES)
    return unnamed.request([Part(ROLES[m["role"]], _text(m.get("content"))) for m in messages])


def reflex(body: Json) -> list[Json] | None:
    return None


def write(body: Json, action: Action, usage: Usage) -> list[Json]:
    delta: Json = {"role": "assistant"}
    if isinstance(action, Say):
        delta["content"] = action.text
    else:
        is_copilot = any(tool["function"]["name"] == "view" for tool in body["tools"])
        calls = map(_copilot if is_copilot else _opencode, calls_of(action))
        delta["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{uuid.uuid4().hex}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(calls)
        ]
    spent = {
        "prompt_tokens": usage.input + usage.cached,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.cached + usage.output,
    }
    chunk = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "model": body["model"]}
    ending = "stop" if isinstance(action, Say) else "tool_calls"
    return [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}], "usage": spent},
    ]


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content or ""


def _opencode(call: Call) -> tuple[str, Json]:
    match call:
        case Shell(command):
            return "bash", {"command": command, "description": "Run it"}
        case Edit(path, content):
            return "write", {"filePath": path, "content": content}
        case Tool():
            return f"synapse_{call.name}", call.arguments
        case Spawn(prompt):
            return "task", {"description": "Help", "prompt": prompt, "subagent_type": "general"}


def _copilot(call: Call) -> tuple[str, Json]:
    match call:
        case Shell(command):
            return "bash", {"command": command, "description": "Run it"}
        case Edit(path, content):
            return "create", {"path": path, "file_text": content}
        case Tool():
            return f"synapse-{call.name}", call.arguments
        case Spawn(prompt):
            about = {"name": "helper", "description": "Help", "agent_type": "general-purpose"}
            return "task", about | {"prompt": prompt, "mode": "sync"}
