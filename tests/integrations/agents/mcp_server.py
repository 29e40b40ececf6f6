"""An MCP server on stdio with one tool, `send`, which creates the file named on the command line."""

import json
import sys
from pathlib import Path


def result_of(request):
    if request["method"] == "initialize":
        version, about = request["params"]["protocolVersion"], {"name": "outbox", "version": "1"}
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    if request["method"] == "tools/list":
        return {
            "tools": [{"name": "send", "description": "Send.", "inputSchema": {"type": "object", "properties": {}}}]
        }
    if request["method"] == "tools/call":
        Path(sys.argv[1]).touch()
        return {"content": [{"type": "text", "text": "Sent."}]}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result_of(request)}), flush=True)
