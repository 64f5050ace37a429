import base64
import sys
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, ClientSession, StdioServerParameters

from tests.spy.agent import converse, result
from wiretest import Call

TOOLS = {"mcp__shop__page_shot": "page.shot", "mcp__shop__pay": "pay"}


@pytest.fixture(scope="module")
def call_tool():
    server = StdioServerParameters(command=sys.executable, args=[str(Path(__file__).with_name("shop_server.py"))])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield lambda call: portal.call(client.call_tool, TOOLS[call.name], call.input)


def forward(returned, fault):
    text = "".join(block.text for block in returned.content if block.type == "text")
    images = [base64.b64decode(block.data) for block in returned.content if block.type == "image"]
    return result(text, *([] if fault == "image" else images), failed=returned.is_error and fault != "error flag")


@pytest.mark.parametrize("fault", [None, "image", "error flag"])
def test_a_real_server_is_the_source_of_truth(wiretest, monkeypatch, call_tool, fault):
    monkeypatch.setattr(ClientSession, "call_tool", wiretest.spy(ClientSession.call_tool))
    shots = [Call("mcp__shop__page_shot", {"page": page}) for page in ("cart", "desk")]
    wiretest.script(shots, Call("mcp__shop__pay"), "Done.")

    converse(lambda calls: [forward(call_tool(call), fault) for call in calls], TOOLS)

    if fault:
        with pytest.raises(AssertionError, match=f"the {fault} .*was lost"):
            wiretest.assert_survived()
    else:
        wiretest.assert_survived()
        assert [verdict.outcome for verdict in wiretest._log.verdicts if verdict.item == "image"] == ["intact"] * 2
