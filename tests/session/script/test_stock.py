"""Stock answers meet the request's JSON schema."""

import datetime
import enum
import json
import uuid
from contextlib import suppress
from typing import Annotated, Literal

import anthropic
import jsonschema
import ollama
import openai
import pytest
from google import genai
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from tests.support.bodies import any_json, read
from tests.support.chat import body
from tests.support.sdks import bedrock_converse, cohere
from wiretest import Session
from wiretest.session.ledger import Miss
from wiretest.session.script.stock import stock_answer

ASK = [{"role": "user", "content": "Route this."}]


class Level(enum.Enum):
    LOW = "low"


class Route(BaseModel):
    reason: str
    level: Level
    score: Annotated[int, Field(ge=5, le=9)]
    tags: Annotated[list[str], Field(min_length=2)]
    note: str | None


class Tree(BaseModel):
    left: "Tree | None"
    children: list["Tree"]
    kind: Literal["a", "b"]
    day: datetime.date
    moment: datetime.datetime
    id: uuid.UUID
    code: Annotated[str, Field(pattern=r"^[A-Z]{2}-\d+$", min_length=6)]
    share: Annotated[float, Field(gt=0, lt=1)]
    pair: tuple[int, bool]
    names: Annotated[set[Annotated[str, Field(max_length=2)]], Field(min_length=3)]
    counts: Annotated[dict[str, int], Field(min_length=1)]
    route: Route


def answer_for(schema):
    text_format = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    return json.loads(stock_answer(read("/v1/chat/completions", body(response_format=text_format))))


def converse():
    text_format = {
        "type": "json_schema",
        "structure": {"jsonSchema": {"schema": json.dumps(Route.model_json_schema())}},
    }
    with bedrock_converse.connect(None) as client:
        request = {"modelId": bedrock_converse.MODEL, "messages": [{"role": "user", "content": [{"text": "Go."}]}]}
        reply = client.converse(**request, outputConfig={"textFormat": text_format})
    return reply["output"]["message"]["content"][0]["text"]


def gemini(**config):
    with genai.Client() as client:
        config["response_mime_type"] = "application/json"
        return client.models.generate_content(model="gemini-3.5-flash", contents="Go.", config=config).text


def interactions():
    text_format = {"type": "text", "mime_type": "application/json", "schema": Route.model_json_schema()}
    with genai.Client() as client:
        reply = client.interactions.create(model="gemini-3.5-flash", input="Go.", response_format=text_format)
    return reply.steps[-1].content[0].text


def on_cohere():
    text_format = {"type": "json_object", "json_schema": Route.model_json_schema()}
    return (
        cohere.cohere.ClientV2("dummy")
        .chat(model="c", messages=ASK, response_format=text_format)
        .message.content[0]
        .text
    )


CLIENTS = {
    "chat": lambda: (
        openai.OpenAI()
        .chat.completions.parse(model="gpt-4.1", messages=ASK, response_format=Route)
        .choices[0]
        .message.content
    ),
    "responses": lambda: openai.OpenAI().responses.parse(model="gpt-4.1", input=ASK, text_format=Route).output_text,
    "gemini": lambda: gemini(response_schema=Route),
    "gemini-json-schema": lambda: gemini(response_json_schema=Route.model_json_schema()),
    "interactions": interactions,
    "converse": converse,
    "cohere": on_cohere,
    "ollama": lambda: ollama.Client().chat("qwen3", ASK, format=Route.model_json_schema()).message.content,
}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_sdks_structured_output_parses(client):
    with Session() as session:
        session.script()
        assert Route.model_validate_json(CLIENTS[client]()).score == 5


def test_anthropics_structured_output_parses():
    class Title(BaseModel):
        title: str

    with Session() as session:
        session.script()
        reply = anthropic.Anthropic().messages.parse(
            model="claude-haiku-4-5", max_tokens=9, messages=ASK, output_format=Title
        )
    assert reply.parsed_output.title


def test_json_mode_gets_an_object():
    assert stock_answer(read("/v1/chat/completions", body(response_format={"type": "json_object"}))) == "{}"


def test_a_demanding_model_validates():
    assert Tree.model_validate(answer_for(Tree.model_json_schema())).left is None


def bounded(kind, low, high, values):
    return st.builds(
        lambda a, b, open: {"type": kind, low[open]: a, high[open]: a + b + 2}, values, st.integers(0, 9), st.booleans()
    )


SCHEMAS = st.recursive(
    bounded("integer", ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"), st.integers(-99, 99))
    | bounded("number", ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"), st.floats(-99, 99))
    | bounded("string", ("minLength",) * 2, ("maxLength",) * 2, st.integers(0, 40))
    | st.sampled_from(
        [{}, {"type": ["null", "boolean"]}, {"const": 3}, {"type": "integer", "multipleOf": 7, "maximum": -1}]
    ),
    lambda inner: (
        st.builds(lambda item, least: {"type": "array", "items": item, "minItems": least}, inner, st.integers(0, 3))
        | st.builds(lambda options: {"anyOf": options}, st.lists(inner, min_size=1, max_size=2))
        | st.builds(
            lambda fields: {
                "allOf": [{"properties": {key: item}, "required": [key]} for key, item in fields.items()] or [{}]
            },
            st.dictionaries(st.sampled_from("ab"), inner),
        )
    ),
    max_leaves=6,
)


@given(SCHEMAS)
def test_the_answer_is_valid(schema):
    jsonschema.validate(answer_for(schema), schema)


@given(
    any_json(
        "type object array string integer properties required items minItems $ref # anyOf allOf pattern ( enum minimum"
    )
)
def test_any_schema_gets_an_answer_or_a_clear_refusal(schema):
    with suppress(Miss):
        answer_for(schema)


@pytest.mark.parametrize(
    "schema", [{"$ref": "#"}, {"type": "array", "minItems": 10**12}, {"pattern": "a{999999999}"}, {"$ref": "#/gone"}]
)
def test_a_schema_that_cannot_be_met_asks_for_side(schema):
    with pytest.raises(Miss, match="side="):
        answer_for(schema)
