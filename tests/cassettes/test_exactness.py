import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cassettes.samples import DAY, JSON, OK, URL, answer, ask, b64, image_block, on_disk, post, record, sse
from tests.support.pictures import PNG, picture
from wiretest.cassettes import media_files
from wiretest.conversation.http import Response
from wiretest.conversation.media import fingerprint
from wiretest.wires.streams import join_aws_frame, write_aws_events

BYTE_CASES = {
    "key order": b'{"b":1,"a":2}',
    "spacing": b'{ "a" :\t[ 1 ,\r\n 2 ] }\n',
    "escaped accent": rb'"\u00e9"',
    "plain accent": '"\u00e9"'.encode(),
    "escaped slash": rb'"a\/b"',
    "decomposed": '"e\u0301"'.encode(),
    "floats": b"[1.0,1.10,1E5,-0.0,0.10000000000000001]",
    "long integer": b"123456789012345678901234567890",
    "duplicate keys": b'{"a":1,"a":2}',
    "lone surrogate": rb'"\ud83d"',
    "raw surrogate": b'"\xed\xa0\xbd"',
    "latin-1": b'"caf\xe9"',
    "our own marks": b'"~id1~ ~~ ~ ~/file"',
    "deep": b"[" * 400 + b"]" * 400,
}
JPEG = picture(1, format="JPEG")
TINY_GIF = base64.b64decode("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=")
SVG = b'<svg xmlns="http://www.w3.org/2000/svg">\n</svg>\n'
SOUND = random.Random(0).randbytes(1000)
SPELLINGS = {
    "plain": (PNG, ".png", json.dumps(image_block(PNG))),
    "large": (large := picture(2, (64, 64)), ".png", json.dumps(image_block(large))),
    "tiny": (TINY_GIF, ".gif", json.dumps({"data": b64(TINY_GIF)})),
    "data URL": (JPEG, ".jpg", json.dumps({"url": f"data:image/jpeg;base64,{b64(JPEG)}"})),
    "declared type": (SVG, ".svg", json.dumps({"url": f"data:image/svg+xml;charset=utf-8;base64,{b64(SVG)}"})),
    "URL-safe": (JPEG, ".jpg", json.dumps({"data": base64.urlsafe_b64encode(JPEG).decode()})),
    "unpadded": (TINY_GIF, ".gif", json.dumps({"data": b64(TINY_GIF).rstrip("=")})),
    "JSON in JSON": (large, ".png", json.dumps({"text": json.dumps([image_block(large)])})),
    "in prose": (PNG, ".png", json.dumps({"text": f"The image is:\n{b64(PNG)}\nThat is all."})),
    "after an equals sign": (PNG, ".png", json.dumps({"text": f"data={b64(PNG)} type=image"})),
    "Python repr": (PNG, ".png", json.dumps({"text": repr({"data": base64.b64encode(PNG)})})),
    "escaped slashes": (JPEG, ".jpg", json.dumps({"url": f"data:image/jpeg;base64,{b64(JPEG)}"}).replace("/", "\\/")),
    "escaped signs": (TINY_GIF, ".gif", json.dumps([b64(TINY_GIF)]).replace("=", "\\u003d")),
    "escaped plus": (PNG, ".png", json.dumps([b64(PNG)]).replace("+", "\\u002B")),
    "wrapped": (PNG, ".png", json.dumps({"data": base64.encodebytes(PNG).decode()})),
    "named like an id": (PNG, ".png", json.dumps({"signature": b64(PNG)})),
    "unknown type": (SOUND, ".bin", json.dumps({"audio": b64(SOUND)})),
    "event": (PNG, ".png", sse({"partial_image_b64": b64(PNG)})),
    "AWS frame": (PNG, ".png", write_aws_events([("delta", {"bytes": b64(PNG)})]).body),
    "binary": (PNG, ".png", PNG),
    "PDF of plain text": (pdf := b"%PDF-1.4\n%%EOF\n", ".pdf", pdf),
    "multipart": (
        PNG,
        ".png",
        b'--b0undary123\r\nContent-Disposition: form-data; name="file"\r\n\r\n%s\r\n--b0undary123--\r\n' % PNG,
    ),
}


def assert_round_trip(folder, bodies):
    pairs = [(post(body), answer(body)) for body in bodies]
    for entry, (request, response) in zip(record(folder, *pairs), pairs, strict=True):
        assert entry.request.body == request.body
        assert entry.digest == request.digest
        assert entry.response.body == response.body


@pytest.mark.parametrize("value", BYTE_CASES.values(), ids=BYTE_CASES)
def test_a_model_request_keeps_its_bytes(tmp_path, value):
    body = b'{"model":"claude-x","messages":[],"metadata":%s}' % value
    [entry] = record(tmp_path, (post(body, URL), answer(body)))
    assert entry.request.body == entry.response.body == body


FRAGMENTS = [
    *[b'{"id":"call_0001"', b'"created":17', b"},{", b"}, {", b'],"', b'"', b"\\", b"~", b"~id1~", b"\n", b"\n\n"],
    *[b"\r\n", b"\r\n\r\n", b"data: ", b"data:a/b;base64,", b"=", b"\\n", b"\\/", b"--edge\r\n", b"--edge", b"\0"],
    *[b'"thoughtSignature":"ab+/cd=="', b'"thoughtSignature":"ab-_cd=="', b'"id":"ab-_cd=="', b"//localhost:80"],
    *["\u00e9\U0001f600".encode(), b"\xff", b"word " * 60, b'"%s"' % (b"long " * 900), b64(TINY_GIF).encode()],
    *[b64(PNG).encode(), base64.encodebytes(PNG), PNG, join_aws_frame(b"", b"x"), b"boundary=edge-of-it"],
    write_aws_events([("delta", {"text": "~"})]).body,
    sse(*({"id": "chatcmpl-0001", "object": "chat.completion.chunk", "text": n} for n in range(130))),
]
fragments = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5).map(str.encode), max_size=10).map(b"".join)


@given(st.lists(fragments | st.binary(max_size=100), max_size=4))
def test_any_bodies_round_trip(tmp_path_factory, bodies):
    assert_round_trip(tmp_path_factory.mktemp("any"), bodies)


@given(st.lists(st.lists(st.integers(0, 5), max_size=50), max_size=6))
def test_any_edits_of_a_history_round_trip(tmp_path_factory, histories):
    bodies = [[{"role": "user", "content": f"word {n} " * 8 * n} for n in history] for history in histories]
    assert_round_trip(tmp_path_factory.mktemp("edits"), bodies)


@pytest.mark.parametrize(("data", "suffix", "body"), SPELLINGS.values(), ids=SPELLINGS)
def test_media_is_one_real_file_however_it_is_spelled(tmp_path, data, suffix, body):
    assert_round_trip(tmp_path, [body, body])
    [file] = media_files(tmp_path / "cassette.json")
    assert file == tmp_path / "_media" / (fingerprint(data) + suffix)
    assert file.read_bytes() == data
    assert b64(data)[8:30].encode() not in (tmp_path / "cassette.json").read_bytes()


@pytest.mark.parametrize("text", ["ab12" * 600, "-" * 2000, "some/long/path_" * 200], ids=["hex", "rule", "path"])
def test_text_that_happens_to_decode_stays_text(tmp_path, text):
    assert_round_trip(tmp_path, [{"text": text}])
    assert not (tmp_path / "_media").exists()


def test_a_cut_aws_stream_and_its_exception_frame_are_kept(tmp_path):
    events = write_aws_events([("contentBlockDelta", {"delta": {"text": "readable"}})] * 2).body
    assert_round_trip(tmp_path, [events[:-9], events + join_aws_frame(b"\x01a\x07\x00\x01b", b"{}"), events + b"\0"])
    assert b"readable" in (tmp_path / "cassette.json").read_bytes()


def test_an_entry_keeps_what_pairing_and_replay_need(tmp_path):
    results = [{"type": "tool_result", "tool_use_id": "toolu_1"}]
    request = ask(results, {**JSON, "anthropic-beta": "b", "x-stainless-os": "Linux"}, stream=True)
    headers = {"retry-after": "2", "location": "http://127.0.0.1:81/~a", "x-amzn-errortype": "Slow"}
    model, other = record(tmp_path, (request, Response(429, {**headers, "date": "today"}, b"x", "cut")), (post(), OK))
    assert (model.method, model.url, model.wire, model.model) == ("POST", URL, "anthropic", "claude-x")
    assert (model.stream, model.results, model.recorded_at, model.seen_by_provider) == (True, 1, DAY, True)
    assert model.request.headers == {**JSON, "anthropic-beta": "b"}
    assert model.response == Response(429, headers, b"x", "cut")
    assert other.wire is None
    assert b"api.anthropic.com" in on_disk(tmp_path)
