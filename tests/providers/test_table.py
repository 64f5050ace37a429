"""Host names are only data here. The one request that is sent goes to the proxy, and a script answers it."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from wiretest.providers.table import PROVIDERS
from wiretest.wires import WIRES

# A process of its own, since modules read the table when they are imported.
WITH_A_NEW_ROW = r"""
from wiretest.providers.table import PROVIDERS, Provider

PROVIDERS["acme"] = Provider(
    "https://api.acme.example/v1",
    ("ACME_BASE_URL",),
    ("ACME_API_KEY",),
    hosts=r"api\.acme\.example",
    models={"openai-chat": r"acme-\d"},
)

import json, os

import httpx

from wiretest import Session
from wiretest.conversation.http import Request
from wiretest.rules import Judge
from wiretest.rules.where import target_of
from wiretest.wires.reader import Reader

ASKED = {"model": "acme-1", "messages": [{"role": "user", "content": "Go."}]}
ORPHAN = {**ASKED, "messages": [*ASKED["messages"], {"role": "tool", "tool_call_id": "call_1", "content": "Done."}]}


def read(host):
    return Reader().add(Request("POST", f"https://{host}/v1/chat/completions", body=json.dumps(ORPHAN).encode()))


with Session() as session:
    session.script("Hello.")
    key = os.environ.get("ACME_API_KEY")
    with session.serve() as server, httpx.Client(trust_env=False, timeout=20) as client:
        env = server.env
        assert env["ACME_BASE_URL"].startswith(server.url)
        reply = client.post(env["ACME_BASE_URL"] + "/chat/completions", json=ASKED).json()
seen = {
    "dialect": read("api.acme.example").dialect,
    "by model": target_of(read("gateway.example")).provider,
    "findings": [finding.rule for finding in Judge().judge(read("api.acme.example"))],
    "keys": [key, env["ACME_API_KEY"]],
    "served": [session.exchanges[0].request.url, reply["choices"][0]["message"]["content"]],
}
print(json.dumps(seen))
"""


def test_a_new_provider_is_one_row(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_TOKEN", "_URL"))}
    run = subprocess.run(
        [sys.executable, "-c", WITH_A_NEW_ROW], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == {
        "dialect": "openai-chat-acme",
        "by model": "acme",
        "findings": ["result-without-call"],
        "keys": ["wiretest-dummy-key"] * 2,
        "served": ["https://api.acme.example/v1/chat/completions", "Hello."],
    }


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_row_names_real_wires_and_its_own_keys(name):
    row = PROVIDERS[name]
    assert {*row.wires, *row.models} <= WIRES.keys()
    assert {key for keys in row.key_sets for key in keys.names} <= {*row.keys}


def test_a_wire_is_at_home_with_one_provider():
    assert set(Counter(wire for row in PROVIDERS.values() for wire in row.wires).values()) == {1}
