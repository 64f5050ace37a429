"""Replays what `scripts/live` recorded of real servers through the probe, and holds today's rules against it."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from wiretest.conversation.http import Response
from wiretest.conversation.media import conceal
from wiretest.importers.recordings import read_recording
from wiretest.probe.asker import Asker
from wiretest.probe.destination import Destination
from wiretest.probe.run import Probe, disagreements
from wiretest.settings.options import Options
from wiretest.wires.clients import CLIENTS

ROOT = Path(__file__).parents[2]
SERVERS = {"ollama": ("smollm2", 16), "llama.cpp": ("smollm2", 2), "transformers": ("smolvlm", 16)}
PROBES = sorted(path.stem for path in Path(__file__).with_name("probes").glob("*.json"))

# No table could know that a model takes only text.
TEXT_MODEL = {"image in-result", "image after-results"}
DISAGREEMENTS = {
    "ollama.ollama": TEXT_MODEL,
    "ollama.openai-chat": TEXT_MODEL,
    "ollama.anthropic": {*TEXT_MODEL, "image in-failed-result"},
    # No rule says which kinds of item a server lacks.
    "ollama.openai-responses": {*TEXT_MODEL, "wrong-result-type"},
    "llama.cpp.openai-responses": {"wrong-result-type", "wrong-role"},
    # Nothing tells this server from any other.
    "transformers.openai-chat": {"document in-result", "document after-results"},
}


def key(request):
    """Without a picture's bytes, which depend on the release of Pillow."""
    return re.sub(r"<image/png 448x448 \w+>", "", conceal(request.body.decode()))


@cache
def report_of(name):
    server, wire = name.rsplit(".", 1)
    answers = defaultdict(list)
    for request, response in read_recording(Path(__file__).with_name("probes") / f"{name}.json"):
        answers[key(request)].append(response)

    def send(request):
        # An example that has changed since then decides nothing.
        left = answers[key(request)] or [Response(500)]
        return left.pop(0) if left[1:] else left[0]

    model, max_tokens = SERVERS[server]
    destination = Destination(CLIENTS[wire], model, "http://127.0.0.1:1")
    options = Options(hosts=() if server == "transformers" else (f"localhost={server}",))
    probe, asker = Probe(destination, options, max_tokens), Asker(destination, options, send)
    probe.run(asker)
    return probe.report(len(asker.log.exchanges))


@pytest.mark.parametrize("name", PROBES)
def test_the_rules_agree_with_the_server_but_for_what_is_listed(name):
    report = report_of(name)
    assert report["stopped"] == ""
    assert {about for about, _ in disagreements(report)} == DISAGREEMENTS.get(name, set())


@pytest.mark.parametrize("name", PROBES)
def test_the_manual_has_what_was_measured(name):
    server, wire = name.rsplit(".", 1)
    report = report_of(name)
    cells = [
        ", ".join(row["outcome"] for row in report["media"] if row["kind"] == kind) for kind in ("image", "document")
    ]
    refused = ", ".join(f"`{row['rule']}`" for row in report["rules"] if row["outcome"] == "refused")
    row = f"| {server} | `{wire}` | {cells[0]} | {cells[1] or 'no place'} | {refused or 'none'}"
    assert row in (ROOT / "docs/probe.md").read_text("utf-8")
