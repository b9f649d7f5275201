"""Google's generateContent API, with Gemini CLI's tools."""

import html
import json
from collections.abc import Mapping
from typing import Any

from ..request import Part, Request
from ..script import Action, Call, Edit, Say, Shell, Spawn, Tool, Usage, calls_of
from . import unnamed

Json = dict[str, Any]
MODEL = "gemini-2.5-flash"
ROUTE = f"/v1beta/models/{MODEL}:streamGenerateContent"


def read(headers: Mapping[str, str], body: Json) -> Request | None:
    if not body.get("tools"):
        return None
    contents = body["contents"]
    return unnamed.request([_part(turn["role"], p) for turn in contents for p in turn["parts"]])


def reflex(body: Json) -> list[Json] | None:
    return None


def write(body: Json, action: Action, usage: Usage) -> list[Json]:
    tools = [tool["name"] for tool in body.get("tools", [{}])[0].get("functionDeclarations", [])]
    parts: list[Json]
    if not isinstance(action, Say):
        parts = [{"functionCall": _tool(call)} for call in calls_of(action)]
    elif "complete_task" in tools:  # A subagent can end in no other way.
        result = {"result": {"response": action.text}}
        parts = [{"functionCall": {"name": "complete_task", "args": result}}]
    else:
        parts = [{"text": action.text}]
    spent = {
        "promptTokenCount": usage.input + usage.cached,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": usage.input + usage.cached + usage.output,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": spent}]


def _part(role: str, part: Json) -> Part:
    """The host escapes angle brackets in what hooks add, which a model reads through."""
    if role == "model":
        return Part("model", json.dumps(part))
    if response := part.get("functionResponse"):
        return Part("result", html.unescape("\n".join(map(str, response["response"].values()))))
    return Part("user", html.unescape(part.get("text", "")))


def _tool(call: Call) -> Json:
    match call:
        case Shell(command):
            return {"name": "run_shell_command", "args": {"command": command}}
        case Edit(path, content):
            return {"name": "write_file", "args": {"file_path": path, "content": content}}
        case Tool():
            return {"name": f"mcp_synapse_{call.name}", "args": call.arguments}
        case Spawn(prompt):
            return {"name": "invoke_agent", "args": {"agent_name": "generalist", "prompt": prompt}}
