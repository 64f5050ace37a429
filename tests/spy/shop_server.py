"""An MCP server on standard input and output."""

import os

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from wiretest.scenarios.sample_media import png

server = MCPServer("shop")


@server.tool(name="page.shot")
def screenshot(page: str):
    # The test cannot know these values, so they can only come from the spy.
    return [f"The {page}, by process {os.getpid()}.", Image(data=png(f"{page} {os.getpid()}"), format="png")]


@server.tool()
def pay() -> str:
    raise ToolError("The card was declined.")


if __name__ == "__main__":
    server.run()
