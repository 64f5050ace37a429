"""Cassettes stay small on disk, in memory and in a diff."""

import json
import subprocess
import tracemalloc
from dataclasses import replace
from datetime import timedelta
from importlib import import_module

import pytest

from tests.cassettes.samples import OK, answer, ask, entries_of, post, record, screenshot_turns, sse
from tests.support.server import stand_in
from wiretest.cassettes import media_files, read_cassette, write_cassette
from wiretest.conversation.parts import Call

AGENTS = ["anthropic", "openai_chat", "openai_responses", "gemini", "gemini_interactions", "bedrock_converse"]


def record_agent(path, agent, stream, first_number):
    pairs = []
    with stand_in(Call("screenshot", {"page": "checkout"}), first_number=first_number) as server:
        respond = server.respond
        server.respond = lambda request: pairs.append((request, respond(request))) or pairs[-1][1]
        import_module(f"tests.support.sdks.{agent}").run(url=server.url, stream=stream)
    later = timedelta(days=first_number)
    write_cassette(path, [replace(entry, recorded_at=entry.recorded_at + later) for entry in entries_of(pairs)])
    assert [(entry.request.body, entry.response.body) for entry in read_cassette(path)] == [
        (request.body, response.body) for request, response in pairs
    ]


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("agent", AGENTS)
def test_recording_again_changes_under_2_kb(tmp_path, agent, stream):
    record_agent(tmp_path / "old.json", agent, stream, 0)
    record_agent(tmp_path / "new.json", agent, stream, 50)
    command = ["git", "diff", "--no-index", "--no-color", "--no-ext-diff", "old.json", "new.json"]
    diff = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stdout
    assert diff.count(b"\n@@") == 1
    assert len(diff) < 2000


def test_a_changed_word_changes_one_short_line_and_the_hashes(tmp_path):
    texts = []
    for word in ("open", "shut"):
        record(tmp_path, (ask("Some more words.\n" * 200 + f"The shop is {word}.\n" + "And so on.\n" * 200), OK))
        texts.append((tmp_path / "cassette.json").read_text().splitlines())
    assert sum(old != new for old, new in zip(*texts, strict=True)) == 3
    assert max(map(len, texts[0])) < 160


def test_history_tools_and_the_system_prompt_are_stored_once(tmp_path):
    tools = [{"name": "screenshot", "description": "Takes a picture of the page. " * 20}]
    record(tmp_path, *screenshot_turns(10, system='Say "cheese" first.\n' + "Be brief.\n" * 50, tools=tools))
    text = (tmp_path / "cassette.json").read_text()
    assert text.count("cheese") == text.count("Check every page.") == 1
    assert text.count("picture") == 20


def test_a_hundred_turns_take_little_more_than_their_distinct_media(tmp_path):
    path = tmp_path / "cassette.json"
    entries = entries_of(screenshot_turns(100, (100, 100)))
    tracemalloc.start()
    write_cassette(path, entries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = [file.stat().st_size for file in media_files(path)]
    assert len(sizes) == 100
    assert path.stat().st_size < 0.1 * sum(sizes)
    assert peak < 3 * sum(sizes)
    assert read_cassette(path)[-1].request.body == entries[-1].request.body


def test_a_long_stream_stores_its_events_opening_once(tmp_path):
    body = sse(
        *({"id": "chatcmpl-1", "object": "chat.completion.chunk", "delta": {"text": f"w{n}"}} for n in range(500))
    )
    [entry] = record(tmp_path, (post(), answer(body)))
    assert entry.response.body == body
    stored = json.loads((tmp_path / "cassette.json").read_text())
    assert stored["exchanges"][0]["response"]["body"][7] == '~event1~"text": "w7"}}\n\n'


def test_replaying_an_unchanged_request_needs_no_media(tmp_path):
    [(request, _)] = pairs = list(screenshot_turns(1))
    record(tmp_path, *pairs)
    for file in media_files(tmp_path / "cassette.json"):
        file.unlink()
    [entry] = read_cassette(tmp_path / "cassette.json")
    assert (entry.digest, entry.response) == (request.digest, OK)
