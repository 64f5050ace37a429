"""format-1/ is a composed cassette that uses all of format 1. Every release must read it, so never write it again."""

import base64
from datetime import date
from pathlib import Path

import pytest

from wiretest.cassettes import media_files, parse_cassette

SAMPLE = Path(__file__).parent / "format-1" / "sample.json"
GIF = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")
OPENING = b'{"system":"%s","messages":[{"role":"user","content":"Look at ~/caf\xc3\xa9."}' % (b"Be brief. " * 30)
REQUESTS = [
    OPENING + b'],"model":"sample"}',
    OPENING
    + b',{"role":"assistant","content":[{"type":"tool_use","id":"toolu_01","thoughtSignature":"ab-_cd=="}]},'
    + b'{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_01","content":['
    + b'"R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==",'
    + b'"R0lGODlhAQABAIAAAP___wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw",'
    + rb'"R0lGODlhAQABAIAAAP\/\/\/wAAACH5BAEAAAAA\nLAAAAAABAAEAAAICRAEAOw\u003d\u003d"'
    + b']}]}],"model":"sample","stream":true}',
    b'--sample-edge\r\nContent-Disposition: form-data; name="file"\r\n\r\n%s\r\n--sample-edge--\r\n' % GIF,
]
RESPONSES = [
    (200, "complete", b'{"created":1798761600,"content":[{"id":"toolu_01","thoughtSignature":"ab+/cd=="}]}'),
    (200, "closed", b'data: {"text":"A dot."}\n\ndata: {"te'),
    (
        200,
        "cut",
        base64.b64decode(
            "AAAAYwAAAFGn3LOWCzpldmVudC10eXBlBwALbWVzc2FnZVN0b3ANOmNvbnRlbnQtdHlwZQcA"
            "EGFwcGxpY2F0aW9uL2pzb24NOm1lc3NhZ2UtdHlwZQcABWV2ZW50e31sQBu9"
        ),
    ),
]


@pytest.mark.parametrize("ending", [b"", b"\n"], ids=["sealed", "edited"])
def test_the_sample_opens_whole(ending):
    entries = parse_cassette(SAMPLE.read_bytes() + ending, SAMPLE)
    assert [entry.request.body for entry in entries] == REQUESTS
    assert [entry.digest for entry in entries] == [entry.request.digest for entry in entries]
    assert [(entry.response.status, entry.response.ending, entry.response.body) for entry in entries] == RESPONSES
    assert [(entry.wire, entry.model, entry.stream, entry.results, entry.seen_by_provider) for entry in entries] == [
        ("anthropic", "sample", False, 0, True),
        ("anthropic", "sample", True, 1, False),
        (None, "", False, 0, True),
    ]
    assert {(entry.method, entry.recorded_at) for entry in entries} == {("POST", date(2027, 1, 2))}
    assert entries[0].url == "http://127.0.0.1:8000/v1/messages"
    assert entries[2].request.headers == {"content-type": "multipart/form-data; boundary=sample-edge"}
    assert [file.read_bytes() for file in media_files(SAMPLE)] == [GIF]
