import os
import threading

import pytest

from tests.proxy.support import connect, post
from tests.support.loopback import NOWHERE
from wiretest import Session, WiretestError

REAL = "sk-not-the-dummy"


def test_offline_a_child_gets_dummies_in_place_of_real_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", REAL)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    with Session() as session:
        env = session.serve().env
    assert env["OPENAI_API_KEY"] == env["ANTHROPIC_API_KEY"] == env["GOOGLE_GENERATIVE_AI_API_KEY"] != REAL
    assert "AWS_REGION" not in env
    assert env["OPENAI_BASE_URL"] == f"{env['WIRETEST_URL']}/via/openai/v1"


def test_recording_leaves_keys_alone_except_for_a_local_upstream_with_none(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", REAL)
    with Session(mode="live") as session:
        env = session.serve(upstreams=dict.fromkeys(["openai", "anthropic"], NOWHERE)).env
    assert [name for name in env if "KEY" in name] == ["ANTHROPIC_API_KEY"]


def test_a_passthrough_provider_keeps_its_address_and_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", REAL)
    with Session(passthrough=["api.openai.com"]) as session:
        env = session.serve().env
    assert env.keys().isdisjoint(["OPENAI_BASE_URL", "OPENAI_API_KEY"])
    assert "ANTHROPIC_BASE_URL" in env


@pytest.mark.parametrize(("before", "after"), [("a.test, localhost", "a.test,localhost,127.0.0.1"), ("*", "*")])
def test_no_proxy_gains_loopback(monkeypatch, before, after):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", before)
    with Session() as session:
        env = session.serve().env
    assert env["NO_PROXY"] == env["no_proxy"] == after


def test_host_rules_follow_the_named_upstream():
    with Session() as session:
        session.script("Hello.")
        server = session.serve()
        post(server, f"{server.url_for('openrouter')}/chat/completions").raise_for_status()
        with pytest.raises(WiretestError, match="no upstream `opnai`; use one of anthropic"):
            server.url_for("opnai")
    assert session.exchanges[0].dialect == "openai-chat-openrouter"


def test_closing_leaves_nothing_behind():
    environment = dict(os.environ)
    with Session() as session:
        session.script("Hello.")
        with session.serve() as server, connect(server) as idle:
            post(server)
            server.close()
            assert idle.recv(1) == b""
        assert session._log.passthrough == []
        assert not [thread for thread in threading.enumerate() if thread.name == "wiretest-proxy"]
    assert dict(os.environ) == environment
