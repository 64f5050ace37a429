import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import picture
from wiretest import WiretestError
from wiretest.conversation import jsontext, media
from wiretest.conversation.http import Request
from wiretest.conversation.resent import Resent

long_text = st.builds(lambda head, unit, tail: head + unit * 2100 + tail, *[st.text('a:"\\é ,\0', max_size=2)] * 3)
strings = st.text(max_size=3) | long_text | st.just("\0wiretest0")
values = st.recursive(
    strings | st.integers(-9, 9) | st.just([1] * 1500),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(strings, inner, max_size=4),
    max_leaves=8,
)


@given(values, st.booleans(), st.sampled_from([None, 1]))
def test_sharing_long_strings_changes_neither_bytes_nor_value(value, ensure_ascii, indent):
    body = json.dumps([value, value], ensure_ascii=ensure_ascii, indent=indent).encode()
    request = Request("POST", "/", {}, body)
    request.share(Resent())
    assert (request.body, request.json, request.digest) == (body, [value, value], Request("POST", "/", {}, body).digest)


def test_a_resent_image_is_held_once():
    strings, image = Resent(), base64.b64encode(picture(size=(64, 64))).decode()
    first, second = (Request("POST", "/", {}, json.dumps({"n": n, "image": image}).encode()) for n in (1, 22))
    first.share(strings)
    second.share(strings)
    assert first.json["image"] is second.json["image"]


def test_nesting_has_a_limit():
    assert jsontext.parse("[" * 500 + "]" * 500) is not None
    for depth in (501, 2000, 200_000):
        with pytest.raises(WiretestError, match="500 levels"):
            jsontext.parse("[" * depth + "]" * depth)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP"])
@pytest.mark.parametrize(
    "encode",
    [
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
        lambda data: base64.b64encode(data).decode().replace("/", "\\/"),
        lambda data: json.dumps(base64.encodebytes(data).decode().strip())[1:-1],
    ],
)
def test_media_within_text_becomes_its_label(format, encode):
    data = picture(format=format)
    assert media.conceal(f'see "{encode(data)}" here') == f'see "{media.label(data)}" here'
    assert " 16x16 " in media.label(data)


def test_prose_is_left_as_it_is():
    prose = "path/9j/file, SUQz and 137 are fine\n" + "-" * 300
    assert media.conceal(prose) == prose
