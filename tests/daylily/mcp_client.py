"""Lets a test drive `daylily mcp` through the official Python client.

It prints the server's tools. Then, for each line of `{"name": ..., "arguments": ...}`, it prints that call's result.
The argument is the client's mode: `auto` for the newest protocol, or `legacy` for the `initialize` handshake.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from pydantic import BaseModel


def show(result: BaseModel) -> None:
    print(result.model_dump_json(by_alias=True, exclude_none=True), flush=True)


async def relay(mode: str) -> None:
    server = StdioServerParameters(command=os.environ["DAYLILY"], args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=mode, client_info=Implementation(name="tester", version="1")) as client:
        show(await client.list_tools())
        while line := await asyncio.to_thread(sys.stdin.readline):
            call = json.loads(line)
            show(await client.call_tool(call["name"], call["arguments"]))


if __name__ == "__main__":
    asyncio.run(relay(sys.argv[1]))
