import asyncio
import gc
import json
import random
import re
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import httpx2
import pytest

from tests.support.chat import ask, body, post, said
from tests.support.loopback import NOWHERE
from tests.support.pictures import picture
from tests.support.sdks import Outcome, anthropic
from tests.support.server import stand_in
from wiretest import Call, Session
from wiretest.conversation.http import Response


def test_the_same_json_pairs_whatever_its_bytes(record):
    cassette = record(lambda url: [ask(url, "one", top_p=1.0), ask(url, "two", top_p=1.0)])
    with Session(cassette):
        for text in ("two", "one"):
            assert said(post(NOWHERE, content=json.dumps(body(text, top_p=1), indent=3, sort_keys=True))) == text


@pytest.mark.parametrize(
    ("recorded", "sent"), [(1, True), (10**30, 10**30 + 1), ("1", 1), (None, []), ([1, 2], [2, 1])]
)
def test_drift_gets_its_response_and_then_fails(record, recorded, sent):
    cassette = record(lambda url: ask(url, seed=recorded))
    with pytest.raises(AssertionError, match=r"drift.*\n  at    seed"), Session(cassette):
        answer = said(ask(NOWHERE, seed=sent))
    assert answer == "Hello."


@pytest.mark.parametrize(
    "ignore",
    [
        ["metadata.run", r"\d\d:\d\d"],
        ["$.metadata", "messages[*].content"],
        ["..run", re.compile(r"\d+")],
        ['metadata["run"]', "at .*"],
        ["metadata.*", "messages[0]"],
    ],
)
def test_ignore_takes_paths_and_patterns(record, ignore):
    cassette = record(lambda url: ask(url, "at 10:15", metadata={"run": "a"}))
    with Session(cassette, ignore=ignore):
        ask(NOWHERE, "at 11:30", metadata={"run": "b"})
    with pytest.raises(AssertionError, match="at    top_p"), Session(cassette, ignore=ignore):
        ask(NOWHERE, "at 11:30", metadata={"run": "b"}, top_p=0)


def history(call_id, result_id):
    call = {"id": call_id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
    return [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": result_id, "content": "Seen."},
    ]


def test_ids_that_the_client_invents_and_loopback_ports_do_not_matter(record):
    cassette = record(lambda url: ask(url, messages=history("call_a", "call_a"), user=f"{url}/me"))
    with Session(cassette):
        ask(NOWHERE, messages=history("call_b", "call_b"), user=f"{NOWHERE}/me")
    with pytest.raises(AssertionError, match="tool_call_id"), Session(cassette):
        ask(NOWHERE, messages=history("call_b", "call_c"), user=f"{NOWHERE}/me")


def test_an_id_that_the_provider_issued_does_matter(tmp_path):
    with stand_in(Call("look")) as server, Session(tmp_path / "c.json", "record", allow="tool-not-offered"):
        issued = ask(server.url, "Look.").json()["choices"][0]["message"]["tool_calls"][0]["id"]
        ask(server.url, messages=history(issued, issued))
    with pytest.raises(AssertionError, match=f"was '{issued}'"), Session(tmp_path / "c.json"):  # noqa: PT012
        ask(NOWHERE, "Look.")
        ask(NOWHERE, messages=history("call_mine", "call_mine"))


def test_regions_do_not_matter(tmp_path):
    request = {"messages": [{"role": "user", "content": [{"text": "Hello."}]}]}
    with stand_in() as server, Session(tmp_path / "c.json", "record"):
        post(server.url, "/model/us.amazon.nova-pro-v1:0/converse", json=request)
    with Session(tmp_path / "c.json"):
        assert post(NOWHERE, "/model/eu.amazon.nova-pro-v1:0/converse", json=request).status_code == 200


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: [ask(NOWHERE), ask(NOWHERE)], "all 1 recorded exchange"),
        (lambda: ask(NOWHERE, model="gpt-4o"), "sent  openai-chat, model gpt-4o"),
        (lambda: ask(NOWHERE, stream=True), "streamed, 0 tool"),
        (lambda: None, "1 unused recorded exchange"),
    ],
)
def test_nothing_can_be_swallowed(record, run, message):
    with pytest.raises(AssertionError, match=message), Session(record(ask)), suppress(BaseException):
        run()


def test_32_threads_each_get_their_own_response(record):
    def run(url, seed):
        texts = random.Random(seed).sample([f"question {number}" for number in range(32)], 32)
        with ThreadPoolExecutor(32) as pool:
            assert list(pool.map(lambda text: said(ask(url, text)), texts)) == texts

    with Session(record(lambda url: run(url, 1))):
        run(NOWHERE, 2)


@pytest.mark.parametrize(
    "changed",
    [
        lambda text: body(text, max_tokens=9),
        lambda text: body(messages=[{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]),
        lambda text: body(f"Be brief. {text}"),
    ],
    ids=["setting", "system prompt", "template"],
)
def test_drifted_concurrent_requests_get_and_keep_their_own_answers(record, changed):
    towns = ["Oslo", "Rome", "Bern", "Riga"]
    texts = [f"How far is it from {one} to {other}?" for one in towns for other in towns if one != other]

    def run(url, make, seed):
        shuffled = random.Random(seed).sample(texts, len(texts))
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda text: said(post(url, json=make(text))), shuffled)) == shuffled

    cassette = record(lambda url: run(url, body, 1))
    with Session(cassette, drift="accept"):
        run(NOWHERE, changed, 2)
    with Session(cassette):
        run(NOWHERE, changed, 3)


def test_a_reworded_request_keeps_its_turn(record):
    cassette = record(lambda url: [ask(url, "Describe the weather in Oslo during a long winter."), ask(url, "Bye.")])
    with Session(cassette, drift="report"):
        assert said(ask(NOWHERE, "Snow?")).startswith("Describe")
        assert said(ask(NOWHERE, "Bye.")) == "Bye."


def test_32_concurrent_agents_keep_their_calls_apart(tmp_path):
    images = [picture(number) for number in range(32)]

    async def run(url):
        tools = [{"screenshot": Outcome(f"page {number}.", image)} for number, image in enumerate(images)]
        await asyncio.gather(*(anthropic.arun(one, url=url, prompt=one["screenshot"].text) for one in tools))

    with stand_in(Call("screenshot")) as server, Session(tmp_path / "c.json", "record"):
        asyncio.run(run(server.url))
    with Session(tmp_path / "c.json") as session:
        asyncio.run(run(NOWHERE))
    assert len(session.tool_calls) == 32
    for call in session.tool_calls:
        assert call.result.text == call.made_in.request.json["messages"][0]["content"]


@pytest.mark.parametrize("model", ["gemini-3-flash-preview", "gemini-2.5-flash"])
def test_concurrent_runs_of_one_prompt_are_told_apart_without_ids(model):
    opening = [{"role": "user", "parts": [{"text": "Look."}]}]
    result = {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"output": "Seen."}}}]}

    def turn(*contents):
        request = {"contents": [*opening, *contents], "tools": [{"functionDeclarations": [{"name": "look"}]}]}
        content = post(NOWHERE, f"/v1/models/{model}:generateContent", json=request).json()["candidates"][0]["content"]
        content["parts"][0].get("functionCall", {}).pop("id", None)
        return content

    with Session() as session:
        session.script(Call("look"), Call("look"), "Done.", "Done.")
        for call in [turn(), turn()]:
            turn(call, result)
    assert [call.result.text for call in session.tool_calls] == ['{"output": "Seen."}'] * 2


def test_overlapping_tasks_with_a_session_each_stay_apart():
    async def run(text):
        async with Session() as session:
            session.script(text, text)
            async with httpx2.AsyncClient(verify=False) as client:
                answers = []
                for _ in range(2):
                    await asyncio.sleep(0)
                    answers.append(said(await client.post(f"{NOWHERE}/v1/chat/completions", json=body())))
        return answers

    async def main():
        return await asyncio.gather(run("a"), run("b"))

    assert asyncio.run(main()) == [["a", "a"], ["b", "b"]]


def test_an_unchanged_request_needs_no_media_file(tmp_path):
    with stand_in(Call("screenshot")) as server, Session(tmp_path / "c.json", "record"):
        anthropic.run(url=server.url)
    next((tmp_path / "_media").glob("*.png")).unlink()
    with Session(tmp_path / "c.json"):
        anthropic.run()
    with pytest.raises(AssertionError, match=r"\.png"), Session(tmp_path / "c.json"):
        anthropic.run(fault="drop-flag")


def test_an_upload_replays_although_its_boundary_is_random(record):
    def upload(url, data=b"\xff\x00"):
        return post(url, "/v1/files", files={"file": data}, headers={"x-stainless-lang": "python"})

    cassette = record(upload, lambda request: Response(200, {}, b"stored"))
    with Session(cassette) as session:
        assert upload(NOWHERE).text == "stored"
    assert session.exchanges[0].wire is None
    with pytest.raises(AssertionError, match="drift"), Session(cassette):
        upload(NOWHERE, b"\xff\x01")


def test_a_maximum_age_fails_a_stale_cassette(record, monkeypatch):
    class Later(date):
        @classmethod
        def today(cls):
            return date.fromordinal(date.today().toordinal() + 31)

    cassette = record(ask)
    monkeypatch.setattr("wiretest.session.cassette_file.date", Later)
    with Session(cassette, max_age=31):
        ask(NOWHERE)
    with pytest.raises(AssertionError, match="31 days old"), Session(cassette, max_age=30):
        ask(NOWHERE)


def test_a_request_that_answers_a_tool_search_pairs_by_its_json(record):
    search = {"call_id": "call_1", "execution": "client", "status": "completed"}
    items = [
        {"type": "tool_search_call", "arguments": {}, **search},
        {"type": "tool_search_output", "tools": [], **search},
    ]
    request = {"model": "gpt-5", "input": [{"role": "user", "content": "Find a tool."}, *items]}
    cassette = record(lambda url: post(url, "/v1/responses", json=request), lambda request: Response(200, {}, b"{}"))
    with Session(cassette):
        assert post(NOWHERE, "/v1/responses", content=json.dumps(request, indent=1)).json() == {}


@pytest.mark.parametrize("text", ["Hello.", "Goodbye."], ids=["unchanged", "drifted"])
def test_bodies_are_freed_with_their_session_and_wait_for_no_collector(record, text):
    cassette = record(ask)
    gc.disable()
    try:
        with Session(cassette, drift="report") as session:
            ask(NOWHERE, text)
        request = weakref.ref(session.exchanges[0].request)
        del session
        assert request() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "then",
    [lambda session: None, lambda session: 1 / 0, lambda session: ask(NOWHERE), lambda session: session.script()],
    ids=["nothing", "a crash", "a miss", "a script"],
)
def test_an_unchanged_request_is_judged_however_the_run_goes_on(record, then):
    def send(url):
        ask(url, messages=history("call_a", "call_b"))

    cassette = record(send, allow=["result-without-call", "call-without-result"])
    with pytest.raises(AssertionError) as raised, Session(cassette) as session:  # noqa: PT012
        send(NOWHERE)
        then(session)
    assert re.search("wiretest rules .*-without-", str(raised.value).split("\n\n")[0])
