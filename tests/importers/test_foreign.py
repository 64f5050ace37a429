import gzip
import io
import json
import zlib

import brotli
import pytest
import vcr
import yaml
import zstandard
from vcr.request import Request as VcrRequest

from tests.support import layouts
from tests.support.pictures import PNG
from tests.support.server import Server
from wiretest.conversation.http import Response
from wiretest.errors import NotARecordingError, WiretestError
from wiretest.importers.recordings import read_recording, request_lines

URL = "https://api.example.test/v1/things?page=2"
CALLS = [(URL, '{"say": "héllo ✓", "n": 1}'.encode(), '{"ok": "é"}'.encode()), (URL, b'{"request": []}', b"[2]")]
every_layout = pytest.mark.parametrize("layout", layouts.LAYOUTS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="recording"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_recording(tmp_path / name))

    return read


def as_json(pairs):
    return [(sent.method, sent.url, sent.json, received.status, json.loads(received.body)) for sent, received in pairs]


EXPECTED = [("POST", url, json.loads(sent), 200, json.loads(received)) for url, sent, received in CALLS]


def interaction(request=None, response=None):
    request = {"method": "GET", "uri": URL, **(request or {})}
    return yaml.dump(
        {"interactions": [{"request": request, "response": {"status": {"code": 200}, **(response or {})}}]}
    )


@every_layout
def test_each_layout_is_known_by_its_content(read, layout):
    assert as_json(read(layout(CALLS))) == EXPECTED


@every_layout
@pytest.mark.parametrize(("line_end", "encoding"), [("\r\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8")])
def test_the_way_a_file_is_saved_makes_no_difference(read, layout, line_end, encoding):
    content = layout(CALLS)
    text = (gzip.decompress(content) if layout is layouts.langchain else content).decode()
    assert as_json(read(text.replace("\n", line_end).encode(encoding))) == EXPECTED
    with pytest.raises(WiretestError, match="saved as UTF-16; save it as UTF-8"):
        read(text.encode("utf-16"))


@every_layout
def test_a_file_cut_anywhere_reads_or_gives_a_clear_error(read, layout):
    content, failures = layout(CALLS), 0
    for length in range(0, len(content), 7):
        try:
            assert len(read(content[:length])) <= len(CALLS)
        except WiretestError:
            failures += 1
    assert failures


@pytest.mark.parametrize("serializer", ["yaml", "json"])
def test_what_vcrpy_really_writes(tmp_path, serializer):
    import requests

    path = tmp_path / "cassette"
    answer = Response(201, {"X-Kind": "stand-in"}, b"made")
    with Server(lambda request: answer) as server, vcr.use_cassette(str(path), serializer=serializer):
        requests.post(f"{server.url}/a?b=c", data=b'{"a":  1}', headers={"X-Sent": "yes"})
    [(request, response)] = read_recording(path)
    assert (request.path, request.query, request.body, request.headers["x-sent"]) == ("/a", "b=c", b'{"a":  1}', "yes")
    assert (response.status, response.body, response.headers["x-kind"]) == (201, b"made", "stand-in")


@pytest.mark.parametrize(
    "body", [lambda: io.BytesIO(b'{"a":1}'), lambda: iter([b'{"a"', b":1}"]), lambda: bytearray(b'{"a":1}')]
)
def test_bodies_that_vcrpy_stores_as_python_objects(read, body):
    stored = interaction(VcrRequest("POST", URL, body(), {})._to_dict())
    assert "!!python/" in stored
    assert read(stored)[0][0].body == b'{"a":1}'


def test_the_json_given_to_aiohttp_is_the_body(read):
    assert read(interaction({"body": {"type": "message", "n": 1}}))[0][0].json == {"type": "message", "n": 1}


def test_headers_are_text_under_lower_case_names(read):
    from multidict import istr

    headers = {"A": [b"bytes"], "B": ["one", "two"], "C": 3, istr("D"): ["tagged"], "Content-Length": ["9"]}
    [(request, _)] = read(interaction({"headers": headers}))
    assert request.headers == {"a": "bytes", "b": "one, two", "c": "3", "d": "tagged"}


@pytest.mark.parametrize("header", [None, "**REDACTED**", "true"])
@pytest.mark.parametrize(
    ("name", "compress"),
    [("gzip", gzip.compress), ("br", brotli.compress), ("deflate", zlib.compress), ("zstd", zstandard.compress)],
)
def test_a_compressed_body_is_decoded_whatever_its_header_says(read, name, compress, header):
    body = b'{"text": "' + b"words " * 50 + b'"}'
    headers = {"Content-Encoding": [name if header == "true" else header]} if header else {}
    [(_, response)] = read(interaction(response={"headers": headers, "body": {"string": compress(body)}}))
    assert (response.body, response.headers) == (body, {})


@pytest.mark.parametrize(
    ("content_type", "body"), [("image/png", PNG), ("application/gzip", gzip.compress(b"file", mtime=0))]
)
def test_a_download_stays_as_it_was(read, content_type, body):
    stored = {"headers": {"Content-Type": [content_type]}, "body": {"string": body}}
    assert read(interaction(response=stored))[0][1].body == body


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_recording_with_no_exchanges_is_still_one(read, line_end):
    assert read(line_end.join(["# Empty.", "---", "version: 2", "interactions: []"])) == []


@pytest.mark.parametrize(
    "content",
    [
        "",
        PNG,
        gzip.compress(PNG),
        "# Notes\n\nA cassette starts so:\n\ninteractions:\n- request: {",
        'TEXT = """\ninteractions:\n- request: {\n"""',
        "name: {{ not yaml",
        "requests:\n  cpu: 1\n",
        '{"name": "a package", "wiretest": "1.0"}',
        '{"name": // not JSON',
        "[1, 2]",
        "interactions:\n- {kind: message, direction: sent, data: {}}",
        '{"consumer": {}, "interactions": [{"request": {"method": "GET", "path": "/", "headers": {}}}]}',
        "title: caf\xe9".encode("latin-1"),
        '{"log": {"level": "info", // Or debug.\n}}',
        '{"interactions": [1]}\n{"interactions": [2]}\n',
        "id: probe\nrequests:\n  - method: GET\n    path: {{BaseURL}}/x\n",
        "interactions:\n- user: hi\n  bot: {{ greeting }} there\n",
    ],
)
def test_other_files_are_no_recordings(read, content):
    with pytest.raises(NotARecordingError):
        read(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("interactions:\n- request:\n    body: 'sk-hidden", "YAML is damaged at line 3"),
        ("<<<<<<< HEAD\ninteractions: []\n=======\n", "YAML is damaged"),
        ('{"log": {"entries": [{"request": "sk-hidden', "JSON is damaged"),
        ("[[interactions]]\nrequest = 'sk-hidden", "TOML is damaged"),
        (gzip.compress(layouts.vcrpy(CALLS))[:-20], "gzip data is damaged"),
        (layouts.vcrpy(CALLS).replace("é".encode(), b"\xe9"), "save the file as UTF-8"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("interactions:\n- request: {method: GET, uri: /}", "exchange 1: the response has no status"),
        ("interactions:\n- request: {body: sk-hidden}", "exchange 1: the request has no method"),
        (interaction({"method": "POST."}), "not a word such as POST"),
        ("requests:\n- method: GET\n  uri: /\n", "1 requests but 0 responses"),
        (interaction({"body": {"base64_string": "sk-hidden!"}}), "does not decode"),
        (interaction({"body": {"type": "binary", "content": "sk-hidden"}}), "not hexadecimal"),
        (layouts.har(CALLS, lambda body: {"_file": "a.json"}), "content embedded"),
        ('{"wiretest": 1, "exchanges": [', "not valid JSON"),
        ('{"wiretest": "1", "exchanges": []}', "is damaged"),
    ],
)
def test_damage_is_named_with_the_file_and_without_its_content(read, content, cause):
    with pytest.raises(WiretestError, match=cause) as raised:
        read(content, "a.yaml")
    assert not isinstance(raised.value, NotARecordingError)
    assert str(raised.value).count("a.yaml") == 1
    assert "sk-hidden" not in str(raised.value)


@pytest.mark.parametrize("layout", [layouts.vcrpy, layouts.parsed_bodies, layouts.cassetter_toml, layouts.har])
@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_each_request_is_found_on_its_line(tmp_path, layout, line_end):
    path = tmp_path / "recording"
    path.write_bytes(layout(CALLS).replace(b"\n", line_end))
    lines = path.read_text("utf-8").splitlines()
    first, second = request_lines(path, 2)
    assert "request" in lines[first - 1]
    assert lines[first - 1] == lines[second - 1]
    assert first < second
    assert request_lines(path, 3) == []
