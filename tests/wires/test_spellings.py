"""Spellings at the limit of nesting. What counts as drift is tested with the session."""

from functools import partial

import httpx
import pytest

from tests.support.server import Server
from wiretest import Session
from wiretest.errors import MAX_NESTING
from wiretest.wires.base import json_response


@pytest.mark.parametrize("wrap", [lambda value: {"a_b": value}, lambda value: [value]], ids=["objects", "lists"])
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1beta/models/m:generateContent"])
def test_a_new_field_of_the_greatest_depth_is_drift(path, wrap, tmp_path):
    body, deep = {"model": "m", "messages": [{"role": "user", "content": "Go."}], "contents": []}, "a"
    session = partial(Session, tmp_path / "c.json", allow="unknown-field")
    for _ in range(MAX_NESTING - 1):
        deep = wrap(deep)
    with Server(lambda request: json_response({})) as server, session("record"):
        httpx.post(server.url + path, json=body)
    with pytest.raises(AssertionError, match=r"drift(?s:.*)at +extra"), session("replay"):
        httpx.post(server.url + path, json={**body, "extra": deep})
