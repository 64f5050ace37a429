"""The Agents SDK on its two WebSocket transports."""

import asyncio
import json

import pytest
from agents import Agent, OpenAIProvider, RunConfig, Runner, ToolOutputImage, function_tool
from agents.realtime import RealtimeAgent, RealtimeRunner

from tests.support.loopback import NOWHERE
from tests.support.sockets import DATA_URL, PNG, provider
from wiretest import Call, Session

RETURNS = {
    "sound": ToolOutputImage(image_url=DATA_URL),
    "dropped": "The checkout page.",
    "stringified": json.dumps({"image": DATA_URL}),
}


def tools(kind):
    return [function_tool(lambda: RETURNS[kind], name_override="screenshot")]


async def responses(url, kind):
    models = OpenAIProvider(base_url=f"{url}/v1", api_key="dummy", use_responses_websocket=True)
    config = RunConfig(model_provider=models, tracing_disabled=True)
    await Runner.run(Agent(name="shop", model="gpt-5", tools=tools(kind)), "Look.", run_config=config)
    await models.aclose()


async def realtime(url, kind):
    config = {"url": f"{url.replace('http', 'ws')}/v1/realtime?model=gpt-realtime", "api_key": "dummy"}
    runner = RealtimeRunner(RealtimeAgent(name="shop", tools=tools(kind)), config={"tracing_disabled": True})
    async with await runner.run(model_config=config) as session:
        await session.send_message("Look.")
        ends = 0
        async for event in session:
            assert event.type != "error", event.error
            if (ends := ends + (event.type == "agent_end")) == 2:
                return


def run(agent, url, kind, cassette=None, mode="replay"):
    with Session(cassette, mode) as session:
        if cassette is None:
            session.script(Call("screenshot"), "Done.")
        asyncio.run(agent(url, kind))
        assert [exchange.request.url[:3] for exchange in session.exchanges] == ["ws:"] * 2
        assert session.tool_calls[0].result
        if agent is responses:
            session.assert_survived("screenshot", image=PNG)


@pytest.mark.parametrize(
    ("agent", "good", "faults"),
    [
        (responses, "sound", {"dropped": "image .* was lost", "stringified": "as text"}),
        # The SDK itself writes a tool's image into the result's text, so only a text result is sound.
        (realtime, "dropped", {"sound": "the image reached the model as text"}),
    ],
    ids=["responses", "realtime"],
)
def test_sound_code_passes_and_a_loss_fails(agent, good, faults, tmp_path):
    with provider() as url:
        run(agent, url, good, tmp_path / "call.json", "record")
    for cassette in (None, tmp_path / "call.json"):
        run(agent, url if cassette else NOWHERE, good, cassette)
        for kind, message in faults.items():
            with pytest.raises(AssertionError, match=message):
                run(agent, url if cassette else NOWHERE, kind, cassette)
