import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

from wiretest.conversation import jsontext
from wiretest.wires import streams

VALUES = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text()
EVENTS = st.lists(st.dictionaries(st.text(), VALUES | st.lists(VALUES, max_size=2), max_size=3), max_size=4)
FRAMINGS = {
    "sse": lambda events: streams.write_sse(events, done=True).body,
    "sse-crlf": lambda events: streams.write_sse(events).body.replace(b"\n", b"\r\n"),
    "sse-bom": lambda events: b"\xef\xbb\xbf" + streams.write_sse(events).body,
    "lines": lambda events: streams.write_json_lines(events).body,
    "array": jsontext.dump,
}


@pytest.mark.parametrize("framing", FRAMINGS)
@given(events=EVENTS, share=st.floats(0, 1))
def test_text_framings_round_trip_and_a_cut_keeps_the_start(framing, events, share):
    body = FRAMINGS[framing](events)
    assert streams.read_events(body) == events
    arrived = streams.read_events(body[: int(len(body) * share)])
    assert arrived == events[: len(arrived)]


@given(events=EVENTS, share=st.floats(0, 1))
def test_aws_frames_round_trip_and_botocore_agrees(events, share):
    named = [(f"kind{index}", event) for index, event in enumerate(events)]
    body = streams.write_aws_events(named).body
    assert streams.is_aws_stream(body) == bool(events)
    assert streams.read_aws_events(body) == named
    arrived = streams.read_aws_events(body[: int(len(body) * share)])
    assert arrived == named[: len(arrived)]
    peer = EventStreamBuffer()
    peer.add_data(body)
    assert [(frame.headers[":event-type"], jsontext.parse(frame.payload)) for frame in peer] == named


@given(st.binary(max_size=64), st.binary(max_size=64))
def test_any_bytes_in_a_frame_are_one_event(headers, payload):
    assert len(streams.read_aws_events(streams.join_aws_frame(headers, payload))) == 1


def test_comments_and_data_over_several_lines():
    body = b': ping\n\nevent: x\nid: 1\ndata: {"a":\ndata: 1}\n\ndata:{"b":2}'
    assert streams.read_events(body) == [{"a": 1}, {"b": 2}]


@given(st.text())
def test_pieces_join_to_the_text(text):
    pieces = streams.in_pieces(text)
    assert "".join(pieces) == text
    assert (len(pieces) > 1) == (len(text) > 1)
