"""Host names are only data here: nothing is sent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest.conversation.http import split_url
from wiretest.errors import WiretestError
from wiretest.proxy.upstreams import Upstreams

DEFAULTS = Upstreams({}, {})
GEMINI = "https://generativelanguage.googleapis.com"


@pytest.mark.parametrize("base", ["", "/", "/v1", "/v1/", "/v1beta"])
@pytest.mark.parametrize(
    ("path", "url"),
    [
        ("/chat/completions", "https://api.openai.com/v1/chat/completions"),
        ("/responses", "https://api.openai.com/v1/responses"),
        ("/messages", "https://api.anthropic.com/v1/messages"),
        ("/v1/messages?beta=true", "https://api.anthropic.com/v1/messages?beta=true"),
        ("/v1beta/models/m:generateContent", f"{GEMINI}/v1beta/models/m:generateContent"),
        ("/v1beta/interactions", f"{GEMINI}/v1beta/interactions"),
        ("/v1beta/openai/chat/completions", f"{GEMINI}/v1beta/openai/chat/completions"),
        ("/v2/chat", "https://api.cohere.com/v2/chat"),
        ("/api/chat", "http://127.0.0.1:11434/api/chat"),
        ("/model/a%2Fb/converse", "https://bedrock-runtime.us-east-1.amazonaws.com/model/a%2Fb/converse"),
    ],
)
def test_the_bare_address_serves_every_wire(base, path, url):
    assert DEFAULTS.locate(base + path, {}) == url


@pytest.mark.parametrize(
    ("target", "headers", "url"),
    [
        ("/openai/v1/chat/completions", {}, "https://api.groq.com/openai/v1/chat/completions"),
        ("/via/groq/openai/v1/openai/v1/chat/completions", {}, "https://api.groq.com/openai/v1/chat/completions"),
        ("/via/groq/chat/completions", {}, "https://api.groq.com/openai/v1/chat/completions"),
        ("/api/v1/chat/completions", {}, "https://openrouter.ai/api/v1/chat/completions"),
        ("/via/openrouter/api/v1/messages", {"anthropic-version": "1"}, "https://openrouter.ai/api/v1/messages"),
        ("/via/mistral/v1/v1/chat/completions", {}, "https://api.mistral.ai/v1/chat/completions"),
        ("/via/ollama/v1/chat/completions", {}, "http://127.0.0.1:11434/v1/chat/completions"),
        ("/via/gemini/models/m:generateContent", {}, f"{GEMINI}/v1beta/models/m:generateContent"),
        ("/via/gemini/v1alpha/models/m:generateContent", {}, f"{GEMINI}/v1alpha/models/m:generateContent"),
        ("/via/gemini/upload/v1beta/files", {}, f"{GEMINI}/upload/v1beta/files"),
        ("/v1/models", {"anthropic-version": "1"}, "https://api.anthropic.com/v1/models"),
        ("/v1/models/ft:gpt-4o:org", {}, "https://api.openai.com/v1/models/ft:gpt-4o:org"),
        ("/v1/projects/p/locations/l/x", {}, "https://aiplatform.googleapis.com/v1/projects/p/locations/l/x"),
        ("/via/nobody/v1/messages", {}, None),
        ("/health", {}, None),
    ],
)
def test_a_prefix_a_path_or_a_header_names_the_provider(target, headers, url):
    assert DEFAULTS.locate(target, headers) == url


@pytest.mark.parametrize(
    ("variable", "value", "target", "url"),
    [
        ("ANTHROPIC_BASE_URL", "https://gw.test/a/", "/v1/messages", "https://gw.test/a/v1/messages"),
        ("ANTHROPIC_BASE_URL", "https://gw.test/v1", "/v1/messages", "https://gw.test/v1/messages"),
        ("OPENAI_BASE_URL", "https://gw.test/a", "/via/openai/responses", "https://gw.test/a/responses"),
        ("OPENAI_BASE_URL", "https://gw.test/v4", "/v1/responses", "https://gw.test/v4/responses"),
        ("OPENAI_BASE_URL", "http://v1", "/responses", "http://v1/responses"),
        ("OPENAI_BASE_URL", "", "/responses", "https://api.openai.com/v1/responses"),
        ("OLLAMA_HOST", "box.test", "/api/chat", "http://box.test:11434/api/chat"),
        ("OLLAMA_HOST", ":8", "/api/chat", "http://127.0.0.1:8/api/chat"),
        ("AWS_REGION", "eu-west-1", "/model/m/x", "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/x"),
    ],
)
def test_the_environment_moves_an_upstream(variable, value, target, url):
    assert Upstreams({}, {variable: value}).locate(target, {}) == url


def test_the_option_wins_and_can_add_a_name():
    upstreams = Upstreams({"openai": "https://a.test/v1", "mine": "https://b.test"}, {"OPENAI_BASE_URL": "?"})
    assert upstreams.locate("/responses", {}) == "https://a.test/v1/responses"
    assert upstreams.locate("/via/mine/v1/responses", {}) == "https://b.test/v1/responses"


@pytest.mark.parametrize("url", ["gw.test", "ftp://gw.test", "https://gw.test:x", "https://gw.test?key=hunter2", ""])
def test_a_bad_upstream_is_named_but_not_shown(url):
    with pytest.raises(WiretestError, match="`openai` must be a base URL") as raised:
        Upstreams({"openai": url}, {})
    assert "hunter2" not in str(raised.value)


PIECES = ["/", "/via/", "openai", "azure", "groq", "/v1", "@", ".", "other.test", ":80", "\\", "?", "%2F", "/messages"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_path_leads_to_another_host(rest):
    url = DEFAULTS.locate(f"/{rest}", {"anthropic-version": "1"})
    assert url is None or split_url(url).host in {split_url(upstream.root).host for upstream in DEFAULTS.values()}
