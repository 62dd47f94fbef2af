"""The tools on offer, in a stable order."""

from gateway.toolrunner.base.tool import Tool, ToolError
from gateway.toolrunner.files.index.index import Index
from gateway.toolrunner.files.index.tool import search_notes
from gateway.toolrunner.files.listing import file_list, glob
from gateway.toolrunner.files.patch import apply_patch
from gateway.toolrunner.files.read import file_read
from gateway.toolrunner.files.search import search_code
from gateway.toolrunner.files.sharing import grant_access, send_file
from gateway.toolrunner.files.write import edit, file_write
from gateway.toolrunner.mcp import McpTools
from gateway.toolrunner.shell import Shell
from gateway.toolrunner.small_tools.calc import calc
from gateway.toolrunner.small_tools.clock import time_get
from gateway.toolrunner.small_tools.skills import skill
from gateway.toolrunner.web.fetch import fetch_tool
from gateway.toolrunner.web.search import web_search


class ToolRegistry:
    def __init__(self, shell: Shell, mcp: McpTools, index: Index) -> None:
        self.shell, self.network = shell, shell.network
        self._mcp = mcp
        tools = (
            *(file_read, file_write, file_list, edit, apply_patch, shell.tool, glob, search_code),
            search_notes(index),
            *(fetch_tool(self.network), web_search, calc, time_get, grant_access, send_file, skill),
        )
        self._builtin = {each.spec.name: each for each in tools}

    async def all(self) -> list[Tool]:
        return [*self._builtin.values(), *await self._mcp.all()]

    async def find(self, name: str) -> Tool:
        if found := self._builtin.get(name):
            return found
        for each in await self._mcp.all():
            if each.spec.name == name:
                return each
        raise ToolError(f"The tool {name[:80]} is not available now. Use another.")
