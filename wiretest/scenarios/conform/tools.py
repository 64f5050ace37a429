"""Serves the tools of the scenarios that are running, each at its own URL, over MCP's streamable HTTP."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from wiretest.errors import WiretestError
from wiretest.proxy.acceptor import HOST
from wiretest.scenarios.scenario import Output, Scenario

try:
    import uvicorn
    from mcp import MCPError, types
    from mcp.server.context import ServerRequestContext
    from mcp.server.lowlevel import Server
except ImportError as error:
    raise WiretestError(
        f"an agent gets its tools over MCP, which needs version 2 of the package `mcp` ({error}); "
        "install wiretest with the extra `[mcp]`, or run `pip install 'mcp>=2.4'`"
    ) from None

_STOP_SECONDS = 5


@dataclass
class Toolbox:
    """One scenario's tools, and what the agent did with them."""

    scenario: Scenario
    url: str
    was_listed: bool = False
    was_called: bool = False
    got_a_get: bool = False


class ToolServer:
    """Listens on loopback within its block. It keeps no sessions, so an agent may connect any number of times."""

    def __init__(self) -> None:
        self._boxes: dict[str, Toolbox] = {}
        server: Server[Any] = Server("wiretest", on_list_tools=self._list, on_call_tool=self._call)
        app = server.streamable_http_app(streamable_http_path="/{box}/mcp", json_response=True, stateless_http=True)

        async def noting_gets(scope: Any, receive: Any, send: Any) -> None:
            if scope.get("method") == "GET" and (box := self._boxes.get(scope["path"][1:].partition("/")[0])):
                box.got_a_get = True
            await app(scope, receive, send)

        config = uvicorn.Config(
            noting_gets, log_config=None, log_level="critical", ws="none", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)

    def __enter__(self) -> Self:
        # An early client waits in the socket's queue.
        self._socket = socket.create_server((HOST, 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.address = f"{HOST}:{self._socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._server.should_exit = True
        self._thread.join(_STOP_SECONDS)
        self._socket.close()

    @contextmanager
    def serving(self, scenario: Scenario) -> Iterator[Toolbox]:
        key = secrets.token_hex(4)
        self._boxes[key] = box = Toolbox(scenario, f"http://{self.address}/{key}/mcp")
        try:
            yield box
        finally:
            del self._boxes[key]

    def _box(self, context: ServerRequestContext[Any]) -> Toolbox:
        if not (context.request and (box := self._boxes.get(context.request.path_params["box"]))):
            raise MCPError(types.INVALID_REQUEST, "no scenario is running at this URL; each run has a new one")
        return box

    async def _list(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        box = self._box(context)
        box.was_listed = True
        tools = box.scenario.tools
        return types.ListToolsResult(
            tools=[types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in tools]
        )

    async def _call(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        box = self._box(context)
        box.was_called = True
        try:
            output = box.scenario.call(call.name, call.arguments or {})
        except WiretestError as error:
            output = Output(str(error), failed=True)
        return types.CallToolResult(content=list(_blocks(output)), is_error=output.failed)


def _blocks(output: Output) -> Iterator[types.ContentBlock]:
    if output.text:
        yield types.TextContent(text=output.text)
    for image in output.images:
        yield types.ImageContent(data=image.base64, mime_type=image.media_type)
    for file in output.documents:
        resource = types.BlobResourceContents(
            uri=f"shop://files/{file.name}", mime_type=file.media_type, blob=file.base64
        )
        yield types.EmbeddedResource(resource=resource)
