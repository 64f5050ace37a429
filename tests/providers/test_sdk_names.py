"""The models, hosts and variables that the installed SDKs name. Hosts are only data here: nothing is sent."""

import re

import botocore.loaders
import pytest
from anthropic.types import Model
from google.genai import interactions
from openai.types.shared import ResponsesModel

from tests.support.bodies import read
from tests.wires.sdk_walk import assert_accounted_for, quoted_in, words_in
from wiretest import Call
from wiretest.conversation.http import Request
from wiretest.conversation.parts import Reasoning
from wiretest.providers.table import PROVIDERS
from wiretest.rules import RULES
from wiretest.rules.media_support import SUPPORT
from wiretest.rules.where import target_of
from wiretest.wires import WIRES
from wiretest.wires.base import Draft
from wiretest.wires.hosts import provider_of

GATEWAY = "https://llm.example.com"
PATHS = {
    "anthropic": "/v1/messages",
    "bedrock-converse": "/model/{}/converse",
    "gemini": "/v1beta/models/{}:generateContent",
    "gemini-interactions": "/v1beta/interactions",
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "cohere": "/v2/chat",
}


def asked(wire, model, host=GATEWAY):
    history = {WIRES[wire].history_key: [{"role": "user", "content": "Go."}]}
    return read(host + PATHS[wire].format(model), {"model": model, **history})


def signs_its_calls(exchange):
    wire = WIRES[exchange.wire]
    parts = wire.read_reply(wire.write_reply(exchange, Draft(1, [Call("look")]))).parts
    return any(isinstance(part, Reasoning) or getattr(part, "signature", "") for part in parts)


def test_each_claude_is_known_behind_a_gateway():
    assert_accounted_for(words_in(Model), lambda model: target_of(asked("anthropic", model)).provider == "anthropic")


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses"])
def test_each_of_openais_models_is_known_behind_a_gateway(wire):
    assert_accounted_for(
        words_in(ResponsesModel),
        lambda model: target_of(asked(wire, model)).provider == "openai",
    )


def test_openais_models_reason_unless_they_are_known_not_to():
    never = re.compile(r"gpt-[34]|gpt-5\.[1-4]\b|-chat-|gpt-audio|computer-use")
    assert_accounted_for(
        {model for model in words_in(ResponsesModel) if not never.search(model)},
        lambda model: signs_its_calls(asked("openai-responses", model)),
    )


def test_each_gemini_has_a_version():
    assert_accounted_for(
        words_in(interactions.Model),
        lambda model: target_of(asked("gemini", model)).gemini is not None,
        {
            "it is a media model with numbers of its own": "gemini-nano-banana-2.1 gemini-nano-banana-3 "
            "gemini-omni-1.1-flash gemini-omni-1.2-flash gemini-omni-flash-preview gemini-transcribe-1 "
            "lyria-3-clip-preview lyria-3-pro-preview lyria-3.5 lyria-4 nano-banana-pro-preview",
            "it is of another family, whose rules are unknown": "gemini-robotics-er-1.6-preview "
            "gemini-robotics-er-2-preview gemma-4-26b-a4b-it gemma-4-31b-it",
        },
    )


FAMILIES = [
    *(
        (
            wire,
            f"{prefix}claude-{known}",
            [f"{prefix}claude-{known.partition('-')[0]}-{to}" for to in ("5-9", "5-12", "6", "10-1")],
        )
        for wire, prefix in [("anthropic", ""), ("bedrock-converse", "us.anthropic."), ("openai-chat", "anthropic/")]
        for known in ("opus-5-6", "sonnet-5-6", "haiku-5-5", "fable-5-2", "mythos-5-2")
    ),
    *(
        (wire, "gpt-6.3-astra", ["gpt-6.4-astra", "gpt-6.10-astra", "gpt-7", "gpt-7.2", "gpt-10", "gpt-21.1"])
        for wire in ("openai-chat", "openai-responses")
    ),
    ("openai-responses", "o4-mini", ["o5", "o12-mini"]),
    *(
        (wire, "gemini-4-argon", ["gemini-4.1-argon", "gemini-4.10-pro", "gemini-5-pro", "gemini-12-flash"])
        for wire in ("gemini", "gemini-interactions", "openai-chat")
    ),
    ("gemini", "gemini-4-argon", ["gemini-helium", "gemini-pro-latest"]),
    ("openai-chat", "mistral-large-2612", ["mistral-large-2803", "mistral-large-2912"]),
    ("openai-chat", "deepseek-v4-pro", ["deepseek-v5-pro", "deepseek-v10"]),
    ("openai-chat", "grok-4.3", ["grok-5", "grok-11"]),
    ("openai-chat", "kimi-k3", ["kimi-k4", "kimi-k10"]),
    ("bedrock-converse", "amazon.nova-2-lite-v1:0", ["amazon.nova-3-lite-v1:0", "amazon.nova-10-pro-v1:0"]),
    ("bedrock-converse", "meta.llama4-scout-v1:0", ["meta.llama5-scout-v1:0", "meta.llama10-scout-v1:0"]),
    ("bedrock-converse", "writer.palmyra-x5-v1:0", ["writer.palmyra-x6-v1:0"]),
    ("cohere", "command-a-03-2025", ["command-b-01-2030"]),
]
HOSTS = [GATEWAY, "https://api.mistral.ai", "https://api.deepseek.com", "https://openrouter.ai"]
ROWS = [(name, scope.where) for name, rule in RULES.items() for scope in rule.scopes]
ROWS += [(f"{kind} in a result", row.where) for row in SUPPORT for kind in row.kinds.split()]


def treatment(exchange):
    target = target_of(exchange)
    deciding = {name: where for name, where in reversed(ROWS) if where.holds(target)}
    return {"provider": target.provider, "signs": signs_its_calls(exchange), **deciding}


@pytest.mark.parametrize(("wire", "known", "newer"), FAMILIES, ids=[f"{row[0]} {row[2][0]}" for row in FAMILIES])
def test_a_newer_model_counts_as_the_newest_of_its_family(wire, known, newer):
    for host in HOSTS:
        expected = treatment(asked(wire, known, host))
        for model in newer:
            assert treatment(asked(wire, model, host)) == expected, model


NO_MODEL = "it serves no model"
HOSTS_LEFT_OUT = {
    "anthropic": {NO_MODEL: "www.googleapis.com"},
    "openai": {NO_MODEL: "auth.openai.com mtls.auth.openai.com management.azure.com www.googleapis.com"},
    "google.genai": {
        NO_MODEL: "console.cloud.google.com docs.cloud.google.com fonts.googleapis.com raw.githubusercontent.com "
        "www.googleapis.com"
    },
    "cohere": {
        NO_MODEL: "cohere.com education.nationalgeographic.org www.nationalgeographic.org",
        "it has an API of its own, which is no wire": "inference.generativeai.x.oci.oraclecloud.com "
        "runtime.sagemaker.x.amazonaws.com x-runtime.x.amazonaws.com",
    },
    "ollama": {},
}


def has_provider(host):
    return bool(provider_of(Request("POST", f"https://{host}/")))


@pytest.mark.parametrize("package", HOSTS_LEFT_OUT)
def test_hosts(package):
    hosts = {re.sub(r"\{.*?\}", "x", host) for host in quoted_in(package, r"""(?:https|wss)://([^/"'\s]+)[^"'\s]*""")}
    named = {host for host in hosts if re.search(r"\.[a-z]+$", host) and "example." not in host}
    assert_accounted_for(named, has_provider, HOSTS_LEFT_OUT[package])


def test_bedrocks_hosts_in_every_partition():
    partitions = [one["outputs"] for one in botocore.loaders.create_loader().load_data("partitions")["partitions"]]
    assert_accounted_for(
        {
            f"bedrock-runtime{fips}.{one['implicitGlobalRegion']}.{one[suffix]}"
            for one in partitions
            for fips in ("", "-fips")
            for suffix in ("dnsSuffix", "dualStackDnsSuffix")
        },
        has_provider,
    )


VARIABLES_LEFT_OUT = {
    "anthropic": {
        "no model request uses it": "ANTHROPIC_ENVIRONMENT_KEY ANTHROPIC_WEBHOOK_SIGNING_KEY ANTHROPIC_WORK_SECRET",
        "it is a path, which the SDK ignores once it has a dummy key": "ANTHROPIC_IDENTITY_TOKEN_FILE",
    },
    "openai": {"no model request uses it": "OPENAI_WEBHOOK_SECRET"},
    "google.genai": {"it is no provider's": "SSL_CERT_FILE"},
    "cohere": {"it stands in an example": "YOUR_TOKEN"},
    "ollama": {},
}


@pytest.mark.parametrize("package", VARIABLES_LEFT_OUT)
def test_variables_with_an_address_or_a_credential(package):
    known = {name for row in PROVIDERS.values() for name in (*row.variables, *row.keys, *row.other_keys)}
    names = quoted_in(package, r"((?:[A-Z0-9]+_)+(?:KEY|TOKEN|SECRET|URL|HOST|ENDPOINT|BASE|FILE|TOKEN_[A-Z]+))")
    assert_accounted_for(names, known.__contains__, VARIABLES_LEFT_OUT[package])
