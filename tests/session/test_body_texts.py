import base64
import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from wiretest.conversation.variables import replacer
from wiretest.session.body_texts import with_texts_edited
from wiretest.wires.streams import read_aws_events, read_events, write_aws_events, write_sse

EDIT = replacer({"/old/shop": "/old/shop/new", "user": "ann"})
ARGUMENTS = ['{"path": "/old/shop/a.png"}', '{"path": "/old/shopping", "by": "user"}']
EDITED = ['{"path": "/old/shop/new/a.png"}', '{"path": "/old/shopping", "by": "ann"}']


def edited(body):
    return with_texts_edited(body, EDIT, is_model=True)


@given(st.lists(st.integers(0, 40), max_size=12))
def test_interleaved_calls_may_be_split_anywhere(cuts):
    pieces = [(index, ARGUMENTS[index][a:b]) for a, b in pairwise([0, *sorted(cuts), 40]) for index in (0, 1)]
    calls = [{"index": index, "function": {"arguments": piece}} for index, piece in pieces]
    stream = write_sse([{"choices": [{"delta": {"role": "user", "tool_calls": [call]}}]} for call in calls], done=True)
    body, texts = edited(stream.body), ["", ""]
    for event in read_events(body):
        delta = event["choices"][0]["delta"]
        assert delta["role"] == "user"
        texts[delta["tool_calls"][0]["index"]] += delta["tool_calls"][0]["function"]["arguments"]
    assert texts == EDITED
    assert body.endswith(b"data: [DONE]\n\n")


def test_events_in_base64_within_aws_frames():
    events = [{"index": 0, "delta": {"partial_json": piece}} for piece in (ARGUMENTS[0][:13], ARGUMENTS[0][13:])]
    chunks = [("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}) for event in events]
    frames = read_aws_events(edited(write_aws_events(chunks).body))
    assert (
        "".join(json.loads(base64.b64decode(one["bytes"]))["delta"]["partial_json"] for _, one in frames) == EDITED[0]
    )


def test_a_tools_own_json_is_edited_in_every_value_and_in_keys_that_are_paths():
    body = json.dumps({"role": "user", "input": {"role": "user", "user": 1, "/old/shop/a": 2}}).encode()
    assert json.loads(edited(body)) == {"role": "user", "input": {"role": "ann", "user": 1, "/old/shop/new/a": 2}}


FRAGMENTS = [b"data: ", b"{", b"}", b"[", b"]", b'"text":', b'"index":', b'"x"', b",", b"\n", b"\r", b"\xff", b"1"]
FRAGMENTS.append(write_aws_events([("chunk", {"bytes": "e30="})]).body)


@given(st.lists(st.sampled_from(FRAGMENTS)).map(b"".join))
def test_any_body_without_a_value_keeps_its_bytes(body):
    assert edited(body) == body
