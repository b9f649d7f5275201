"""Claude Code transcripts, mostly tool output as real ones are."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from .contestant import Agent

TEST_OUTPUT = "test net::retries_after_a_timeout ... ok\n" * 100


def append_turns(agent: Agent, at_least_bytes: int = 1) -> str:
    """Returns a mark that only the last reply has."""
    with agent.transcript.open("a") as file:
        written = 0
        while written < at_least_bytes:
            mark = f"step-{uuid.uuid4().hex[:8]}"
            written += file.write(_turn(agent, mark))
    return mark


def _turn(agent: Agent, mark: str) -> str:
    call = {"type": "tool_use", "id": mark, "name": "Bash", "input": {"command": "cargo test"}}
    result = {"type": "tool_result", "tool_use_id": mark, "content": TEST_OUTPUT}
    reply = {"type": "text", "text": f"Finished {mark}. " + "The backoff doubles each time. " * 10}
    return (
        _record(
            agent, "user", "Take the next step.", promptSource="typed", origin={"kind": "human"}
        )
        + _record(agent, "assistant", [call])
        + _record(agent, "user", [result])
        + _record(agent, "assistant", [reply])
    )


def _record(agent: Agent, role: str, content: object, **extra: object) -> str:
    record_id = str(uuid.uuid4())
    record: dict[str, object] = {
        "isSidechain": False,
        "type": role,
        "message": {"id": record_id, "role": role, "content": content},
        "uuid": record_id,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "cwd": str(Path.cwd()),
        "sessionId": agent.session,
    }
    return json.dumps(record | extra, separators=(",", ":")) + "\n"
