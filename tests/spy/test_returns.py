import io
import json
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import pytest
from anthropic.lib.tools import ToolError
from google.genai.types import Part
from hypothesis import given
from hypothesis import strategies as st
from mcp import types
from mcp.server.mcpserver import Image as ServerImage
from PIL import Image
from pydantic import BaseModel, Field

from tests.support.pictures import PNG, picture
from tests.support.sdks.loop import data_url, encode
from wiretest.spy.returns import read_return

B64, URL = encode(PNG), data_url(PNG)
TEXT = {"type": "text", "text": "A cart."}
MCP_IMAGE = {"type": "image", "data": B64, "mimeType": "image/png"}


@dataclass
class Shot:
    caption: str
    image: bytes
    width: int = 16


class Page(BaseModel):
    shots: list[Shot]
    internal: str = Field("not sent", exclude=True)


class Pair(NamedTuple):
    caption: str
    image: str


class Colour(Enum):
    RED = "red"


TEXT_AND_IMAGE = {
    "tuple": ("A cart.", PNG),
    "buffer": ["A cart.", io.BytesIO(PNG), Colour.RED, 3, None],
    "data url": Pair("A cart.", URL),
    "data url in prose": f"A cart. {URL}",
    "data url in markdown": f"A cart. ![the page]({URL})",
    "data url in html": f'A cart. <img src="{URL}">',
    "bare base64": {"caption": "A cart.", "png": B64},
    "json text": json.dumps({"caption": "A cart.", "png": URL}),
    "models": {"page": Page(shots=[Shot("A cart.", PNG)])},
    "labelled bytes": {"text": "A cart.", "file": {"bytes": PNG, "filename": "a.png", "format": "png", "id": "f1"}},
    "mcp dict": {"content": [TEXT, MCP_IMAGE], "isError": False, "_meta": {"trace": "x"}},
    "mcp types": types.CallToolResult.model_validate({"content": [TEXT, MCP_IMAGE], "structuredContent": {"a": "b"}}),
    "mcp resources": {
        "content": [
            {"type": "resource", "resource": {"uri": "file:///a", "text": "A cart."}},
            {"type": "resource", "resource": {"uri": "file:///b", "mimeType": "image/png", "blob": B64}},
        ]
    },
    "mcp audience": [TEXT, MCP_IMAGE, {"type": "text", "text": "Psst.", "annotations": {"audience": ["user"]}}],
    "mcp server": ["A cart.", ServerImage(data=PNG, format="png")],
    "anthropic": [TEXT, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": B64}}],
    "chat": [TEXT, {"type": "image_url", "image_url": {"url": URL, "detail": "high"}}],
    "responses": [
        {"type": "input_text", "text": "A cart."},
        {"type": "input_image", "image_url": URL, "detail": "low"},
    ],
    "converse": {
        "toolUseId": "t1",
        "status": "success",
        "content": [{"text": "A cart."}, {"image": {"format": "png", "source": {"bytes": PNG}}}],
    },
    "gemini": [Part(text="A cart."), Part.from_bytes(data=PNG, mime_type="image/png")],
    "tool message": {
        "type": "tool",
        "name": "screenshot",
        "tool_call_id": "c1",
        "artifact": picture(1),
        "content": [TEXT, {"type": "image", "id": "lc_1", "base64": B64, "mime_type": "image/png"}],
    },
}


@pytest.mark.parametrize("shape", TEXT_AND_IMAGE)
def test_finds_the_text_and_the_image_and_no_packaging(shape):
    found = read_return(TEXT_AND_IMAGE[shape])
    assert (found.texts, found.files, found.error) == (["A cart."], [PNG], False)


@pytest.mark.parametrize(
    ("value", "error", "texts"),
    [
        (TimeoutError("too slow"), True, ["too slow"]),
        (KeyError("page"), True, ["page"]),
        (RuntimeError(), True, []),
        (ToolError([TEXT]), True, ["A cart."]),
        ({"content": [TEXT], "isError": True}, True, ["A cart."]),
        (types.CallToolResult(content=[], is_error=True), True, []),
        ({"jsonrpc": None, "id": "7", "error": {"code": -32602, "message": "No tool."}}, True, ["No tool."]),
        ({"result": {"is_error": True, "text": "No."}}, True, ["No."]),
        ({"status": "error", "error_message": "No."}, True, ["No."]),
        ({"error": None, "detail": "Fine."}, False, ["Fine."]),
        ({"rows": [{"error": "disk full", "is_error": True}]}, False, ["disk full"]),
        ({"ok": False, "text": "No."}, None, ["No."]),
        ("Error: no such page", None, ["Error: no such page"]),
    ],
    ids=repr,
)
def test_failure(value, error, texts):
    found = read_return(value)
    assert (found.error, found.texts) == (error, texts)


def test_a_path_to_an_image_is_the_image_and_any_other_is_text(tmp_path):
    (image := tmp_path / "a.png").write_bytes(PNG)
    (other := tmp_path / "b.png").write_text("no image")
    for value in (image, str(image), {"path": image, "bytes": PNG}):
        assert (read_return(value).files, read_return(value).texts) == ([PNG], [])
    for value in (other, str(other), tmp_path, tmp_path / "missing.png"):
        assert (read_return(value).files, read_return(value).texts) == ([], [str(value)])


def test_a_url_is_media_only_in_a_media_block():
    url = "https://shop.test/a.png"
    assert read_return({"type": "image_url", "image_url": {"url": url}}).files == [url]
    for value in ({"url": url}, {"type": "file", "url": url}, {"type": "resource_link", "uri": url, "name": "a"}):
        assert (read_return(value).files, read_return(value).texts) == ([], [url])


def test_structured_content_counts_when_it_is_all_there_is():
    assert read_return({"content": [], "structuredContent": {"city": "Oslo"}}).texts == ["Oslo"]


def test_interim_results_are_not_final():
    class ApprovalRequired(Exception):
        pass

    task = {"task": {"taskId": "t", "status": "working", "ttl": None}}
    assert not any(read_return(value).is_final for value in (types.InputRequiredResult(request_state="s"), task))
    assert not read_return(ApprovalRequired()).is_final
    assert read_return({"task": {"title": "Buy milk."}}).is_final


def test_cycles_and_depth():
    loop = ["A cart."]
    loop.append(loop)
    assert read_return(loop).texts == ["A cart."]
    for _ in range(5000):
        loop = [loop]
    assert "nested too deeply" in read_return(loop).unread


def test_a_value_that_cannot_be_read():
    (image := Image.open(io.BytesIO(PNG))).close()
    assert "raised ValueError" in read_return(image).unread


KEYS = "type kind content isError text data url source resource annotations audience task status error goto update"
WORDS = st.sampled_from([*KEYS.split(), "image", "file", "resource_link", "mimeType", "a\0.png", "[", "//[.png"])


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.binary(max_size=8) | WORDS,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.integers(), inner, max_size=4),
    )
)
def test_an_image_is_found_beside_anything(value):
    assert read_return([value, PNG]).files[-1] == PNG
