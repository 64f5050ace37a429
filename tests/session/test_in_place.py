"""Another recorder's file is replayed where it lies, and never written."""

import asyncio
import builtins
import io
import json
import os
import traceback

import pytest
import yaml

from tests.support import layouts
from tests.support.chat import ask, body, post, said
from tests.support.loopback import NOWHERE
from tests.support.pictures import PNG
from tests.support.recorded import calls_of
from tests.support.sdks import anthropic, gemini, openai_chat
from wiretest import Session
from wiretest.cli import main
from wiretest.errors import WiretestError

URL = "https://api.openai.com/v1/chat/completions"
REPLY = json.dumps({"choices": [{"message": {"role": "assistant", "content": "Hi."}}]}).encode()


@pytest.fixture
def old(tmp_path):
    def save(calls, layout=layouts.vcrpy, name="old.yaml"):
        (tmp_path / name).write_bytes(layout(calls))
        return tmp_path / name

    return save


def causes(session):
    return [drift.cause for drift in session._log.cassette.drifts]


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_each_layout_replays_whatever_its_name(old, layout):
    with Session(old(calls_of(anthropic), layout, "old.json")) as session:
        assert anthropic.run() == "Done."
    session.assert_survived("screenshot", text="timed out", image=PNG, error=True)
    assert causes(session) == []


@pytest.mark.parametrize("fault", ["drop-image", "drop-flag", "misname"])
@pytest.mark.parametrize("options", [{}, {"drift": "accept", "accept_loss": True}])
def test_a_loss_fails(old, fault, options):
    with pytest.raises(AssertionError, match="a loss against"), Session(old(calls_of(anthropic)), **options):
        anthropic.run(fault=fault)


@pytest.mark.parametrize("options", [{}, {"drift": "accept"}, {"mode": "record"}])
@pytest.mark.parametrize("agent", [openai_chat, gemini])
def test_other_drift_is_listed_and_nothing_is_written(old, tmp_path, agent, options):
    path = old([*calls_of(agent), (URL, json.dumps(body()).encode(), REPLY)])
    before = path.read_bytes()
    with Session(path, **options) as session:
        assert agent.run(model=f"{agent.MODEL}-next") == agent.run(model=f"{agent.MODEL}-next") == "Done."
    assert causes(session) == ["model", "a repeated request", "an unused exchange"]
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(("name", "mode"), [("old.yaml", "rerecord"), ("old.json", "rerecord"), ("new.yaml", "record")])
def test_recording_to_it_is_refused_before_any_request(old, tmp_path, name, mode):
    old(calls_of(anthropic), layouts.har, name.replace("new", "old"))
    with pytest.raises(WiretestError, match="never writes it"), Session(tmp_path / name, mode):
        pytest.fail("the session opened")


def test_a_damaged_file_is_named_as_such(old):
    path = old(calls_of(anthropic), lambda calls: layouts.vcrpy(calls)[:200])
    with pytest.raises(AssertionError, match=r"old\.yaml: its YAML is damaged"), Session(path):
        ask(NOWHERE)


def test_a_run_that_sends_nothing_fails(old):
    with pytest.raises(AssertionError, match="2 unused"), Session(old(calls_of(anthropic))):
        pass


def test_its_response_headers_are_played(old):
    def with_headers(calls):
        document = yaml.safe_load(layouts.vcrpy_compressed(calls))
        document["interactions"][0]["response"]["headers"] = {
            "X-RateLimit-Remaining": ["7"],
            "Set-Cookie": ["id=crumb"],
            "Content-Encoding": ["gzip"],
            "Content-Length": ["3"],
            "Content-MD5": ["stale"],
        }
        return yaml.safe_dump(document).encode()

    with Session(old([(URL, json.dumps(body()).encode(), REPLY)], with_headers)):
        response = ask(NOWHERE)
    assert said(response) == "Hi."
    assert (response.headers["x-ratelimit-remaining"], response.headers["set-cookie"]) == ("7", "id=crumb")
    assert not {"content-encoding", "content-md5"} & set(response.headers)


@pytest.mark.parametrize("stored", [b"", b"<BODY>"])
def test_exchanges_without_a_request_body_play_in_order(old, stored):
    with Session(old([(url, stored, reply) for url, _, reply in calls_of(anthropic)])) as session:
        assert anthropic.run() == "Done."
    assert causes(session) == []


@pytest.mark.parametrize("placeholder", ["<USER_TOKEN>", "[FILTERED]", "XXXX"])
def test_a_recorders_placeholder_is_no_drift(old, placeholder):
    stored = body(f"Log in with {placeholder} now.", user=placeholder)
    with Session(old([(URL, json.dumps(stored).encode(), REPLY)])) as session:
        post(NOWHERE, json=body("Log in with q7Zk2vLp0XwR5tYb now.", user="ann"))
    assert causes(session) == []


def test_a_key_that_the_recorder_filtered_from_a_query_is_no_drift(old):
    path = "/v1beta/models/gemini-3-pro:countTokens"
    with Session(old([(f"https://generativelanguage.googleapis.com{path}", b"{}", b"{}")])) as session:
        assert post(NOWHERE, f"{path}?key=q7Zk2vLp0XwR5tYb", json={}).status_code == 200
    assert causes(session) == []


@pytest.mark.parametrize("imported", [False, True])
def test_replay_touches_no_file_once_it_is_open(old, tmp_path, monkeypatch, imported):
    path, touched = old(calls_of(anthropic)), []
    if imported:
        main(["import", str(path), "-o", str(path := tmp_path / "new.json")])

    def watched(function):
        def call(*args, **kwargs):
            frames = [frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(None)]
            touched.extend((function, name) for name in frames if name == "wiretest.session.cassette_file")
            return function(*args, **kwargs)

        return call

    with Session(path, drift="report") as session, monkeypatch.context() as patch:
        for owner, name in [
            (os, "stat"),
            (os, "getcwd"),
            (os, "lstat"),
            (io, "open"),
            (io, "FileIO"),
            (builtins, "open"),
        ]:
            patch.setattr(owner, name, watched(getattr(owner, name)))
        assert asyncio.run(anthropic.arun(prompt="Other words.")) == "Done."
    assert (touched, causes(session)) == ([], ["messages[*].content"])
