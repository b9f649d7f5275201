"""Synapse's two interfaces that stay open between calls."""

import json
import subprocess
from collections.abc import Mapping
from http.client import HTTPConnection
from typing import Any

from .process import PATIENCE, require


class Http:
    def __init__(self, url: str, token: str, caller: Mapping[str, str]):
        self._connection = HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE)
        self._headers = {"Authorization": f"Bearer {token}", "Synapse-Caller": json.dumps(caller)}

    def post(self, verb: str, body: Mapping[str, object]) -> str:
        try:
            return self._post(verb, body)
        except ConnectionError:  # The broker closes a connection that has been idle.
            self.close()
            return self._post(verb, body)

    def _post(self, verb: str, body: Mapping[str, object]) -> str:
        self._connection.request("POST", f"/v1/{verb}", json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        answer = response.read().decode()
        require(response.status == 200, f"{verb} failed: {answer}")
        return answer

    def close(self) -> None:
        self._connection.close()


class Mcp:
    def __init__(self, binary: str, env: Mapping[str, str]):
        pipe = subprocess.PIPE
        self._server = subprocess.Popen(
            [binary, "mcp"], env=env, stdin=pipe, stdout=pipe, text=True
        )
        self.pid = self._server.pid
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.instructions: str = self.request("initialize", hello)["instructions"]
        self._write({"method": "notifications/initialized"})

    def _write(self, message: Mapping[str, object]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)

    def request(self, method: str, params: Mapping[str, object]) -> Any:
        self._write({"id": 1, "method": method, "params": params})
        assert self._server.stdout
        return json.loads(self._server.stdout.readline())["result"]

    def call(self, verb: str, arguments: Mapping[str, object]) -> str:
        result = self.request("tools/call", {"name": f"synapse_{verb}", "arguments": arguments})
        require(not result.get("isError"), f"{verb} failed: {result}")
        return str(result["content"][0]["text"])

    def close(self) -> None:
        self._server.communicate()
