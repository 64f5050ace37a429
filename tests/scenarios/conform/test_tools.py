"""The MCP server and its form on stdio, through the official client."""

import asyncio
import io
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wiretest.cli import main
from wiretest.scenarios.builtin import SCENARIOS

mcp = pytest.importorskip("mcp")

from wiretest.scenarios.conform.tools import ToolServer  # noqa: E402

FAILING = next(one for one in SCENARIOS if one.name == "failure-with-image")


@pytest.fixture(scope="module")
def box():
    with ToolServer() as server, server.serving(FAILING) as box:
        yield box


def relay(url, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        patch.setattr(sys, "stdout", out := io.StringIO())
        return main(["mcp", url]), [json.loads(line) for line in out.getvalue().splitlines()]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_official_client_gets_the_whole_result(box, transport, mode):
    async def use():
        stdio = mcp.StdioServerParameters(command=sys.executable, args=["-m", "wiretest", "mcp", box.url])
        async with mcp.Client(box.url if transport == "http" else stdio, mode=mode) as client:
            [tool] = (await client.list_tools()).tools
            results = [await client.call_tool(tool.name, {"page": page}) for page in ("checkout", "other")]
            return client.protocol_version, *results

    version, result, wrong = asyncio.run(use())
    [text, image], output = result.content, FAILING.answers[0].output
    assert (version >= "2026") == (mode == "auto")
    assert (result.is_error, text.text) == (True, output.text)
    assert (image.mime_type, image.data) == ("image/png", output.images[0].base64)
    assert "arguments unchanged" in wrong.content[0].text


def test_stdio_starts_without_the_rest():
    code = "import sys; from wiretest.cli import main; main(['mcp', 'http://127.0.0.1:1/']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], input="", capture_output=True, text=True).stdout.split()
    assert "wiretest.cli.mcp" in loaded
    assert {"mcp", "wiretest.rules", "wiretest.wires"}.isdisjoint(loaded)


def test_a_url_whose_run_has_ended_gets_an_error():
    request = b'{"jsonrpc": "2.0", "id": 7, "method": "tools/list"}\r\n'
    with ToolServer() as server:
        with server.serving(FAILING) as box:
            pass
        assert "no scenario is running" in relay(box.url, request)[1][0]["error"]["message"]
    status, [answer] = relay(box.url, request)
    assert (status, answer["id"]) == (2, 7)
    assert "no run of `wiretest conform` answers" in answer["error"]["message"]


@pytest.mark.parametrize("url", ["", "{mcp_url}", "https://127.0.0.1:1/mcp", "http://127.0.0.1:port/"])
def test_only_a_url_of_conform_is_taken(url, monkeypatch, capsys):
    monkeypatch.delenv("WIRETEST_MCP_URL", raising=False)
    assert relay(url, b"") == (2, [])
    assert "WIRETEST_MCP_URL" in capsys.readouterr().err


VALUES = st.recursive(st.none() | st.integers() | st.text(max_size=5), lambda inner: st.lists(inner, max_size=2))
PARAMS = st.dictionaries(st.sampled_from(["name", "uri", "_meta", "arguments"]), VALUES)
METHODS = st.sampled_from(["initialize", "tools/call", "tools/list"]) | VALUES
REQUESTS = st.fixed_dictionaries({"jsonrpc": st.just("2.0"), "id": st.just(1), "method": METHODS, "params": PARAMS})


@settings(max_examples=40)
@given(line=REQUESTS.map(json.dumps).map(str.encode) | st.binary().map(lambda data: b"!" + data.replace(b"\n", b"")))
def test_any_line_gets_one_answer(box, line):
    _, [answer] = relay(box.url, line)
    assert len(answer.keys() & {"result", "error"}) == 1
