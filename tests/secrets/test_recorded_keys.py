"""Real SDKs record with a key that turns up in the conversation, and replay with none."""

import gzip
import os
from importlib import import_module

import pytest

from tests.cassettes.samples import on_disk
from tests.support.server import stand_in
from wiretest import Call, Session

KEY = "pl4nted-Zq81xK0vTm52"


def gzipped(response):
    response.headers["content-encoding"] = "gzip"
    response.body = gzip.compress(response.body)
    return response


@pytest.mark.parametrize(
    ("agent", "form"),
    [
        *[(agent, "streamed") for agent in ["anthropic", "openai_chat", "openai_responses", "gemini"]],
        ("bedrock_converse", "streamed"),
        ("anthropic", "gzip"),
    ],
)
def test_a_key_in_prompt_and_reply_is_not_saved_and_not_needed(tmp_path, monkeypatch, agent, form):
    def run():
        prompt = f"My key is {os.environ['OPENAI_API_KEY']}."
        return import_module(f"tests.support.sdks.{agent}").run(
            url=server.url, stream=form == "streamed", prompt=prompt
        )

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with stand_in(Call("screenshot"), text=f"Got {KEY} now") as server, Session(tmp_path / "c.json", mode="record"):
        if form == "gzip":
            respond = server.respond
            server.respond = lambda request: gzipped(respond(request))
        assert run() == f"Got {KEY} now"
    assert b"Zq81" not in on_disk(tmp_path)

    monkeypatch.delenv("OPENAI_API_KEY")
    with Session(tmp_path / "c.json"):
        assert run() == "Got REDACTED now"
