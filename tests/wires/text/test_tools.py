"""What counts as offering a tool in a prompt."""

import json

import pytest

from tests.stand_in.bridges import CITY, FORMAT, LAYOUTS, TOOLS, start
from wiretest import Call, Session
from wiretest.wires.text.tools import read_tools

PARIS = Call("get_weather", {"city": "Paris"})
SCHEMA = json.dumps(CITY)


def play(prompt, step=PARIS, **options):
    with Session(**options) as session:
        session.script(step)
        start(session.cli("model").path, prompt=f"{prompt}\n\n{FORMAT}\n\nUSER: Which city is warm?")


@pytest.mark.parametrize(
    "listing",
    [
        json.dumps(TOOLS),
        json.dumps(TOOLS, indent=2),
        repr([{"type": "function", "function": tool} for tool in TOOLS]),
        json.dumps({"name": "get_weather", "input_schema": CITY}),
        json.dumps({"name": "get_weather", "parameters": {"city": "string"}}),
        json.dumps({"get_weather": {"description": "Weather.", "parameters": CITY}}),
        json.dumps({"get_weather": CITY}),
        f"get_weather {SCHEMA}",
        f"Tools: get_weather: {SCHEMA}",
        f"Tool: get_weather\nDescription: Weather.\nParameters: {SCHEMA}",
        "Tool Name: get_weather\nTool Arguments: {'city': {'type': 'str'}}\nTool Description: Weather.",
        "Functions:\n1. **get_weather** - Weather. Arguments: city (string)",
        "Tools:\n* `get_weather`: Weather.\n  - city: where",
        "tools:\n  - name: get_weather\n    description: Weather.\n    parameters:\n      city: string",
        "Available tools:\nget_weather(city: str) -> str",
        "You can call get_weather(city) and nothing else.",
        'Functions:\ndef get_weather(\n    city: str,\n):\n    """Weather."""',
        "namespace functions {\n// Weather.\ntype get_weather = (_: {\ncity: string,\n}) => any;\n}",
        "| tool | purpose | parameters |\n|---|---|---|\n| get_weather | Weather. | city: string |",
        "<tool_description>\n<tool_name>get_weather</tool_name>\n<parameters><name>city</name></parameters>",
        "# Tools\n\n## get_weather\n\nWeather.\n\nParameters:\n- city: where\n\n## clock\n\nThe time.",
        "Tools:\n- get_weather (city): Weather.",
        f"Use the function 'get_weather' to: get the weather\n{SCHEMA}",
    ],
)
def test_a_tool_with_its_parameters_is_offered(listing):
    play(listing)


@pytest.mark.parametrize(
    "listing",
    [
        "",
        "Tools: get_weather, clock",
        "Tools:\n- get_weather\n- clock",
        "Tools:\nget_weather\nclock",
        "Always use get_weather before you answer.",
        'Tools: ["get_weather", "clock"]',
        'Tools: [{"name": "get_weather"}]',
        'For example: {"name": "get_weather", "arguments": {"city": "Oslo"}}',
        f"Tools:\n- get_weather\n- clock: The time. {SCHEMA}",
    ],
)
def test_a_name_alone_is_no_schema(listing):
    with pytest.raises(AssertionError, match="never offered"):
        play(listing)


@pytest.mark.parametrize(
    "listing", ["Tools:\n- get_weather: The weather in a city.", '{"name": "get_weather", "description": "Weather."}']
)
def test_a_description_is_enough_only_for_a_call_without_arguments(listing):
    play(listing, Call("get_weather"))
    with pytest.raises(AssertionError, match="names the tool, but not its parameters"):
        play(listing)
    play(listing, allow=["schema-not-in-prompt"])


def test_a_reply_that_calls_with_no_schema_in_the_prompt_fails():
    with pytest.raises(AssertionError, match="the prompt holds no tool's schema"):
        play("Be brief.", '{"tool_calls": [{"name": "clock"}]}')


@pytest.mark.parametrize("name", sorted(LAYOUTS.keys() - {"one json document"}))
def test_nothing_else_in_a_prompt_reads_as_a_tool(name):
    assert {tool.name for tool in read_tools(LAYOUTS[name].prompt([]), "stdin")} == {"get_weather", "clock"}
