"""Tools that return each framework's own types, checked by a spy with no expected values."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import agents
import pydantic_ai
import pytest
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools import ToolContext
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.genai.types import Part
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from mcp import ClientSession, StdioServerParameters
from pictures import png

from wiretest import Attachment, Call

PROMPT = "Compare the cart with the checkout."


@pytest.fixture(autouse=True)
def _two_screenshots(wiretest):
    wiretest.script([Call("screenshot", {"page": page}) for page in ("cart", "checkout")], "They differ.")


def assert_both_images_survived(wiretest):
    wiretest.assert_survived()
    for call in wiretest.tool_calls:  # What the spy saw is what the tool was written to return.
        wiretest.assert_survived(call.name, arguments=call.arguments, image=png(call.arguments["page"]))


def test_langchain(wiretest):
    @tool
    @wiretest.spy
    def screenshot(page: str, tool_call_id: Annotated[str, InjectedToolCallId]):
        """Take a screenshot."""
        image = {"type": "image", "base64": Attachment(png(page)).base64, "mime_type": "image/png"}
        return ToolMessage([{"type": "text", "text": page}, image], tool_call_id=tool_call_id, artifact="a trace")

    create_agent("anthropic:claude-sonnet-4-6", [screenshot]).invoke({"messages": PROMPT})
    assert_both_images_survived(wiretest)


def test_pydantic_ai(wiretest):
    agent = pydantic_ai.Agent("openai-chat:gpt-4.1")

    @agent.tool
    @wiretest.spy
    async def screenshot(context: pydantic_ai.RunContext, page: str):
        image = pydantic_ai.BinaryContent(png(page), media_type="image/png")
        return pydantic_ai.ToolReturn(f"The {page}.", content=["As it is now:", image], metadata={"trace": "t-1"})

    agent.run_sync(PROMPT)
    assert_both_images_survived(wiretest)


def test_openai_agents(wiretest):
    @agents.function_tool
    @wiretest.spy
    def screenshot(context: agents.RunContextWrapper, page: str):
        image = agents.ToolOutputImage(image_url=Attachment(png(page)).data_url, detail="high")
        return [agents.ToolOutputText(text=f"The {page}."), image]

    agent = agents.Agent(name="shop", model="gpt-4.1", tools=[screenshot])
    asyncio.run(agents.Runner.run(agent, PROMPT, run_config=agents.RunConfig(tracing_disabled=True)))
    assert_both_images_survived(wiretest)


async def run_adk(tools):
    async with InMemoryRunner(Agent(name="shop", model="gemini-3-flash-preview", tools=tools)) as runner:
        await runner.run_debug(PROMPT, quiet=True)


def test_google_adk(wiretest):
    @wiretest.spy
    def screenshot(page: str, tool_context: ToolContext):
        return {"status": "success", "page": page, "image": Part.from_bytes(data=png(page), mime_type="image/png")}

    asyncio.run(run_adk([screenshot]))
    assert_both_images_survived(wiretest)


@pytest.mark.wiretest(allow=["image-as-text"])
def test_google_adk_sends_an_mcp_image_as_text(wiretest, monkeypatch):
    monkeypatch.setattr(ClientSession, "call_tool", wiretest.spy(ClientSession.call_tool))
    server = StdioServerParameters(command=sys.executable, args=[str(Path(__file__).with_name("mcp_server.py"))])

    asyncio.run(run_adk([McpToolset(connection_params=StdioConnectionParams(server_params=server, timeout=60))]))

    with pytest.raises(AssertionError, match="the image reached the model as text"):
        wiretest.assert_survived()
