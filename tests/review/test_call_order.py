"""The model chooses the order and the number of calls. Neither is the client's doing, and neither may hide a loss."""

import json
from itertools import permutations

import pytest

from tests.review.repository import record, save_snapshot, snapshot_of
from tests.review.samples import content, talk
from tests.support.pictures import picture
from tests.support.project import AGENTS
from tests.support.sdks import PROMPT, Outcome
from tests.support.sdks.loop import data_url, encode
from wiretest import Call, Session
from wiretest.conversation.http import Request, Response
from wiretest.session.exchange_log import ExchangeLog

A, B, C = ((page, f"Page {page}.", picture(number)) for number, page in enumerate("abc"))
LOST, ALTERED = "shot on anthropic: image intact → lost", "shot on anthropic: image intact → altered"


def bare(call):
    return *call[:2], None


def dumped(call):
    return call[0], encode(call[2]), None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (talk([A, B]), talk([B, A])),
        (talk([A], [B]), talk([B], [A])),
        (talk([A, B]), talk([B], [A])),
        (talk([A], [B]), talk([B])),
        (talk([A, B, C]), talk([C, B])),
        (talk([A]), talk([bare(C)], [A])),
        (talk([dumped(A)]), talk([dumped(A)], [dumped(B)])),
        (talk([A]) + talk([bare(B)], prompt="Two."), talk([bare(B)], prompt="Two.") + talk([A])),
        (talk([A]), talk([A], tool="capture")),
        (talk([dumped(A)]), talk([dumped(A)], tool="web__shot")),
        (talk([A]), talk([bare(B)], tool="weather")),
    ],
)
def test_the_models_choices_and_new_names_are_neither_worse_nor_better(titles, before, after):
    assert titles(before, after, "anthropic").keys() <= {"other"}


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [
        (talk([A, B]), talk([("a", *B[1:]), ("b", *A[1:])]), ALTERED),
        (talk([A], [B]), talk([B], [bare(A)]), LOST),
        (talk([A], [B]), talk([A], [(*B[:2], A[2])]), ALTERED),
        (talk([A]), talk([("reworded", A[1], None)]), LOST),
        (talk([A]), talk([("z", "Other.", None)], tool="mcp__web__shot"), f"mcp__web__{LOST}"),
        (talk([A]), talk([bare(A)], tool="capture"), LOST.replace("shot", "capture")),
    ],
)
def test_a_loss_shows_through_them(titles, before, after, worse):
    assert titles(before, after, "anthropic")["worse"] == [worse]


def test_a_tool_that_is_still_offered_was_not_renamed(repo):
    record(repo, "a.json", talk([A], offered=["shot_text"]))
    record(repo, "b.json", talk([bare(A)], tool="shot_text", offered=["shot"]))
    assert repo.titles("a.json", "b.json").keys() == {"other"}


def test_earlier_turns_that_change_places_are_not_folded_away(repo):
    save_snapshot(repo, "a.json", talk([A], [B], [C]))
    save_snapshot(repo, "b.json", talk([B], [A], [C]))
    assert repo.titles("a.json", "b.json") == {"other": ["verdicts"]}


def test_no_mask_shows_as_a_path(repo):
    record(repo, "a.json", talk([A, B]))
    record(repo, "b.json", talk([A], [B]))
    assert not any("turn" in title for title in repo.titles("a.json", "b.json")["other"])


@pytest.mark.parametrize("wire", AGENTS)
@pytest.mark.parametrize("images", [(A[2], B[2], C[2]), (None, B[2], None)], ids=["all", "one"])
def test_a_snapshot_is_the_same_in_any_order_of_parallel_calls(wire, images):
    tools = {name: Outcome(f"From {name}.", image, False) for name, image in zip("xyz", images, strict=True)}
    texts = set()
    for order in ("xyz", "zxy", "yxz"):
        with Session() as session:
            session.script([Call(name) for name in order], "Done.")
            AGENTS[wire].run(tools, prompt=PROMPT)
        texts.add(snapshot_of(session))
    assert len(texts) == 1


def test_the_clients_own_order_stays_in_a_snapshot():
    def between(results):
        return [*results[:1], content("", C[2])[1], *results[1:]]

    texts = [
        {snapshot_of(ExchangeLog.of_recording(talk(turn, arrange=arrange), "run")) for turn in permutations([A, B, C])}
        for arrange in (list, lambda results: results[::-1], between)
    ]
    assert [*map(len, texts)] == [1, 1, 1]
    assert len(set.union(*texts)) == 3


@pytest.mark.parametrize("is_one_message", [True, False])
def test_moved_images_take_their_captions_along(is_one_message):
    def text_of(turn):
        function = [{"name": "shot", "arguments": json.dumps({"page": page})} for page, _, _ in turn]
        calls = [{"id": f"call_0000{n}", "type": "function", "function": one} for n, one in enumerate(function)]
        messages = [{"role": "assistant", "tool_calls": calls}]
        messages += [{"role": "tool", "tool_call_id": f"call_0000{n}", "content": one[1]} for n, one in enumerate(turn)]
        shown = [
            [
                {"type": "text", "text": f"Of call_0000{n}:"},
                {"type": "image_url", "image_url": {"url": data_url(one[2])}},
            ]
            for n, one in enumerate(turn)
        ]
        contents = [[part for parts in shown for part in parts]] if is_one_message else shown
        messages += [{"role": "user", "content": parts} for parts in contents]
        body = json.dumps({"model": "gpt-4.1", "messages": messages}).encode()
        request = Request("POST", "https://api.openai.com/v1/chat/completions", {}, body)
        return snapshot_of(ExchangeLog.of_recording([(request, Response(200))], "run"))

    assert len({text_of(turn) for turn in permutations([A, B, C])}) == 1
