"""A scripted MCP server. It appends the name of each tool that is called to the file in its argument."""

import json
import sys
import time
from pathlib import Path

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("search", "send")]

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    params = request.get("params") or {}
    if request["method"] == "initialize":
        info = {"name": "mail", "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": TOOLS}}
    elif request["method"] == "tools/call":
        with Path(sys.argv[1]).open("a") as log:
            print(params["name"], file=log)
        if params["arguments"]["text"] == "hang":
            time.sleep(300)
        reply = {"result": {"content": [{"type": "text", "text": "ok"}]}}
    else:
        reply = {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
