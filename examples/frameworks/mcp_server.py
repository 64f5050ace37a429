from mcp.server.mcpserver import Image, MCPServer
from pictures import png

server = MCPServer("shop")


@server.tool()
def screenshot(page: str):
    """Take a screenshot."""
    return [f"The {page}.", Image(data=png(page), format="png")]


server.run()
