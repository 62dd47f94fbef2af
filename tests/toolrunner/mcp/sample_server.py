"""An MCP server on the official SDK. Usage: sample_server.py stdio | streamable-http PORT | sse PORT"""

import os
import random
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import CallToolResult, TextContent

server = MCPServer("sample", log_level="ERROR")


def identity() -> str:
    return os.environ.get("GREETING", "") + START


def read(path: str) -> str:
    return Path(path).read_text()


def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


def picture() -> Image:
    return Image(data=b"x" * 1000, format="png")


def flood() -> str:
    return "я" * 1_000_000


def dim(level: int, rooms: list[str], note: str) -> str:
    return repr((level, rooms, note))


def hang() -> str:
    time.sleep(600)


def die() -> str:
    os._exit(1)


def summed_up() -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text="1 room")], structured_content={"rooms": ["hall"]}
    )


def babble(piece: str, times: int) -> str:
    os.write(OUTPUT, piece.encode() * times)
    return "Done."


OUTPUT = os.dup(1)
START = str(random.random())
for each in random.sample([identity, read, header, picture, flood, dim, hang, die, summed_up, babble], 10):
    server.add_tool(each)
server.run(sys.argv[1], **({"host": "127.0.0.1", "port": int(sys.argv[2])} if sys.argv[2:] else {}))
