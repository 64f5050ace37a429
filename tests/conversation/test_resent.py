"""What requests resend is held once, and each still has its own exact bytes and value."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest import WiretestError
from wiretest.conversation import jsontext
from wiretest.conversation.http import Request
from wiretest.conversation.resent import SHORTEST_CUT, Resent
from wiretest.wires import WIRES

PADDING = "pad\n" * (SHORTEST_CUT // 4)
texts = st.sampled_from(["", "é😀", '"},{"', '"messages":[', "\\", "a" * 3000, "b\n" * 1500])
messages = st.fixed_dictionaries({"content": texts | st.lists(st.fixed_dictionaries({"text": texts}), max_size=2)})
items = st.one_of(*[messages] * 9, st.sampled_from([1, "text", [], {}, None, {"n": True}, {"n": 1}]))
changes = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 2), st.lists(items, max_size=20)), max_size=5)
layouts = st.sampled_from([{}, {"separators": (",", ":")}, {"indent": 1}, {"ensure_ascii": False}])


def shared(body, resent):
    request = Request("POST", "/", {}, body if isinstance(body, bytes) else json.dumps(body).encode())
    request.share(resent)
    return request


def history(length):
    return [{"role": "user", "content": f"{number} {'word ' * 20}"} for number in range(length)]


@given(changes, layouts, st.sampled_from([{}, {"tool": {"input": [{"a": 1}]}}, {"system": "s" * 3000}]))
def test_bytes_and_values_stay_exact_however_a_history_changes(changes, layout, before):
    resent, sent, bodies = Resent(), [], []
    for at, removed, added in changes:
        sent[at : at + removed] = added
        bodies.append(json.dumps({**before, "messages": sent, "after": PADDING}, **layout).encode())
    requests = [shared(body, resent) for body in bodies * 2]
    for request, body in zip(requests, bodies * 2, strict=True):
        assert (request.body, request.digest) == (body, Request("POST", "/", {}, body).digest)
        assert json.dumps(request.json, **layout).encode() == body


@given(st.integers(0, 700), st.integers(0, 3), st.sampled_from([b"", b",", b"]", b"}", b'"', b"\xff", b"{}", b"\\"]))
@pytest.mark.parametrize("last", ["", "a}" * 1500], ids=["short", "long strings"])
def test_a_damaged_body_reads_as_it_does_unshared(last, at, removed, added):
    resent = Resent()
    whole = json.dumps({"messages": [*({"n": n} for n in range(60)), {last: last}] * 2, "after": PADDING}).encode()
    shared(whole, resent)
    request = shared(body := whole[:at] + added + whole[at + removed :], resent)
    assert (request.body, request.json) == (body, jsontext.parse(body))


def test_a_repeated_key_counts_as_its_last_value():
    body = b'{"messages":[{"a":1}],"after":%s,"messages":[{"b":2}]}' % json.dumps(PADDING).encode()
    assert shared(body, Resent()).json["messages"] == [{"b": 2}]


@pytest.mark.parametrize("key", sorted({wire.history_key for wire in WIRES.values()} - {"stdin", "frames", "tasks"}))
def test_messages_and_tools_are_parsed_once(key):
    resent = Resent()
    first, _, second = (
        shared({key: sent, "tools": [PADDING]}, resent) for sent in (history(100), history(3)[::-1], history(102))
    )
    assert all(old is new for old, new in zip(first.json[key], second.json[key], strict=False))
    assert first.json["tools"] is second.json["tools"]


def test_equal_messages_of_one_request_stay_apart():
    sent = shared({"messages": [{"content": "Go on."}] * 40, "after": PADDING}, Resent()).json["messages"]
    assert len(set(map(id, sent))) == 40


def test_an_edited_copy_is_shared_too():
    resent = Resent()
    first, second = (
        shared({"messages": history(length)}, resent).edited("/", {}, lambda data: data.replace(b"word", b"ward"), str)
        for length in (100, 102)
    )
    assert first.body == json.dumps({"messages": history(100)}).replace("word", "ward").encode()
    assert first.json["messages"][99] is second.json["messages"][99]


def test_nesting_has_the_same_limit_in_a_message():
    def nested(depth):
        inner = b"[" * (depth - 3) + b"]" * (depth - 3)
        return shared(b'{"messages":[{"a":%s}],"after":%s}' % (inner, json.dumps(PADDING).encode()), Resent())

    assert nested(500).json is not None
    for depth in (501, 5000):
        with pytest.raises(WiretestError, match="500 levels"):
            _ = nested(depth).json
