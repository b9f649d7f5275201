"""OpenAI's Responses API, with Codex's tools.

Most models work in code mode, where a call is a line of JavaScript given to the `exec` tool.
"""

import html
import json
import re
import uuid
from collections.abc import Mapping
from typing import Any

from ..request import Part, Request, Role
from ..script import Action, Call, Edit, Say, Shell, Spawn, Tool, Usage, calls_of

Json = dict[str, Any]
ROLES: dict[str, Role] = {"user": "user", "developer": "context", "assistant": "model"}
STOP_HOOK_PROMPT = re.compile(r"<hook_prompt[^>]*>(.*)</hook_prompt>", re.DOTALL)
UNFINISHED_SCRIPT = re.compile(r"Script running with cell ID (\S+)")


def read(headers: Mapping[str, str], body: Json) -> Request | None:
    if _wants_title(body):
        return None
    session, thread = headers["session-id"], headers["thread-id"]
    return Request(
        session=session,
        subagent=None if thread == session else thread,
        parts=[_part(item) for item in body["input"] if item.get("type") != "additional_tools"],
    )


def reflex(body: Json) -> list[Json] | None:
    if _wants_title(body):
        return write(body, Say('{"title":"A scripted session"}'), Usage())
    # A slow script hands control back early. Waiting keeps one step to one finished call.
    if unfinished := UNFINISHED_SCRIPT.match(_part(body["input"][-1]).text):
        return _events([_function("wait", {"cell_id": unfinished[1]})], Usage())
    return None


def write(body: Json, action: Action, usage: Usage) -> list[Json]:
    if isinstance(action, Say):
        content = [{"type": "output_text", "text": action.text}]
        said = {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
        return _events([{**said, "id": f"msg_{uuid.uuid4().hex}"}], usage)
    calls = calls_of(action)
    if not _in_code_mode(body):
        return _events([_direct(call) for call in calls], usage)
    items = [_direct(call) for call in calls if isinstance(call, Spawn)]
    if scripted := ", ".join(_javascript(call) for call in calls if not isinstance(call, Spawn)):
        items.append(_custom("exec", f"for (const r of await Promise.all([{scripted}])) text(r);"))
    return _events(items, usage)


def _wants_title(body: Json) -> bool:
    return bool((body.get("text") or {}).get("format"))


def _in_code_mode(body: Json) -> bool:
    return not any(tool.get("name") == "exec_command" for tool in body.get("tools") or [])


def _part(item: Json) -> Part:
    kind = item.get("type", "message")
    if kind.endswith("_output"):
        return Part("result", _text(item.get("output", "")))
    if kind == "agent_message":
        return Part("user", _text(item["content"]))
    if kind == "message":
        text = _text(item["content"])
        if continuation := STOP_HOOK_PROMPT.fullmatch(text):
            text = html.unescape(continuation[1])
        return Part(ROLES[item["role"]], text)
    return Part("model", json.dumps(item))


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(piece.get("text") or piece.get("encrypted_content", "") for piece in content)


def _direct(call: Call) -> Json:
    match call:
        case Shell(command):
            return _function("exec_command", _command(command))
        case Edit():
            return _custom("apply_patch", _patch(call))
        case Tool():
            return {**_function(call.name, call.arguments), "namespace": "mcp__synapse"}
        case Spawn(prompt):
            task = {"task_name": f"task_{uuid.uuid4().hex[:6]}", "message": prompt}
            spawn = _function("spawn_agent", {**task, "fork_turns": "none"})
            return {**spawn, "namespace": "collaboration"}


def _javascript(call: Shell | Edit | Tool) -> str:
    """A promise of the call's output as plain text, which is how the other modes return it."""
    match call:
        case Shell(command):
            promise = f"tools.exec_command({json.dumps(_command(command))}).then(r => r.output)"
        case Edit():
            promise = f"tools.apply_patch({json.dumps(_patch(call))})"
        case Tool():
            promise = f"tools.mcp__synapse__{call.name}({json.dumps(call.arguments)})"
            promise += r".then(r => r.content.map(block => block.text).join('\n'))"
    return f"{promise}.catch(String)"


def _command(command: str) -> Json:
    # A login shell would reset PATH, and a short yield would return before the command ends.
    return {"cmd": command, "login": False, "yield_time_ms": 30_000}


def _patch(edit: Edit) -> str:
    added = "".join(f"+{line}\n" for line in edit.content.splitlines())
    return f"*** Begin Patch\n*** Add File: {edit.path}\n{added}*** End Patch\n"


def _function(name: str, arguments: Json) -> Json:
    return {**_call("function_call", name), "arguments": json.dumps(arguments)}


def _custom(name: str, source: str) -> Json:
    return {**_call("custom_tool_call", name), "input": source}


def _call(kind: str, name: str) -> Json:
    return {"type": kind, "name": name, "call_id": f"call_{uuid.uuid4().hex}"}


def _events(items: list[Json], usage: Usage) -> list[Json]:
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    tokens = {
        "input_tokens": usage.input + usage.cached,
        "input_tokens_details": {"cached_tokens": usage.cached},
        "output_tokens": usage.output,
        "total_tokens": usage.input + usage.cached + usage.output,
    }
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {**response, "usage": tokens}},
    ]
