"""Files other than images, and results that only seem to hold text."""

import json
import random

import pytest

from tests.checks.support import PDF, anthropic, chat, image, outcome, result, text
from tests.support.bodies import read
from tests.support.sdks.loop import encode
from wiretest.checks.snapshot import observe
from wiretest.checks.verdict_lines import compare_verdicts
from wiretest.conversation import media
from wiretest.conversation.tool_calls import gather_tool_calls

NOISE = random.Random(0).randbytes(300)
CSV = b"item,count\r\n" + b"pear,2\r\n" * 9
MP3 = b"\xff\xfb\x90\x64" + NOISE
ZIP = b"PK\3\4" + NOISE
PDF_AS_IMAGE = {
    "role": "user",
    "content": [{"type": "image_url", "image_url": {"url": f"data:application/pdf;base64,{encode(PDF)}"}}],
}


def document(words):
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": words}}


@pytest.mark.parametrize(
    ("traffic", "file", "expected"),
    [
        (anthropic(result(document(CSV.decode()))), CSV, "intact"),
        (anthropic(result(document(CSV.decode().replace("\r", "")))), b"\xef\xbb\xbf" + CSV, "intact"),
        (anthropic(result(text("See below.")), document(CSV.decode())), CSV, "moved"),
        (anthropic(result(document(CSV.decode()[:30]))), CSV, "LOST"),
        (anthropic(result(image(PDF))), PDF, "LOST"),
        (anthropic(result(image(CSV, media_type="text/csv"))), CSV, "LOST"),
        (anthropic(result(text("See below.")), image(MP3)), MP3, "LOST"),
        (chat("See below.", PDF_AS_IMAGE), PDF, "LOST"),
        (chat("See below.", PDF_AS_IMAGE, host="openrouter.ai"), PDF, "moved"),
        *((anthropic(result(text(json.dumps([encode(one)])))), one, "AS TEXT") for one in (CSV, MP3, ZIP)),
    ],
)
def test_what_became_of_a_file(traffic, file, expected):
    assert outcome(traffic, image=file) == expected


def test_a_text_document_that_goes_is_a_loss():
    before, after = (anthropic(result(text("Done."), *more)) for more in ([document("a,b")], []))
    changes = compare_verdicts(*(observe(one.tool_calls)["anthropic"] for one in (before, after)))
    assert [change[1:4] for change in changes] == [("document", "intact", "lost")]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        *((empty, "none") for empty in ({}, {"output": " "}, {"result": None}, {"output": [{}]})),
        *((full, "sent") for full in ({"output": "hello"}, {"count": 0}, {"found": [False]})),
    ],
)
def test_json_with_nothing_in_it_is_no_text(response, expected):
    contents = [
        {"role": "model", "parts": [{"functionCall": {"name": "shot", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "shot", "response": response}}]},
    ]
    exchange = read("https://host.test/v1beta/models/gemini-3-pro:generateContent", {"contents": contents})
    [lines] = observe(gather_tool_calls([exchange])).values()
    assert f"shot: text {expected}" in map(str, lines)


@pytest.mark.parametrize(("before", "types"), [('{"audio": "', ["audio/mpeg"]), ("s3:", []), ("QUJD", [])])
def test_an_mp3_with_no_tag_is_found_only_where_base64_starts(before, types):
    assert [found.media_type for found in media.embedded_in(before + encode(MP3))] == types
