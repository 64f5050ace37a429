"""Survival where a tool is called more than once, or returns more than one file."""

from itertools import permutations

import pytest

from tests.checks.support import OTHER, PDF, anthropic, chat, image, outcome, result, text
from tests.support.pictures import PNG, picture
from tests.support.sdks.loop import encode

TWICE = (("call_a", "shot"), ("call_b", "shot"))
THRICE = (*TWICE, ("call_c", "shot"))
GOOD = [text("timed out"), image(PNG)]
WANTED = {"text": "timed out", "image": PNG}


def twice(*second, **fields):
    return anthropic(result(*GOOD, id="call_a"), result(*second, id="call_b", **fields), calls=TWICE)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (GOOD, "intact"),
        ([text("timed out")], "LOST"),
        ([text("timed out [image omitted]")], "LOST"),
        ([image(PNG)], "LOST"),
        ([text("(no output)"), image(PNG)], "LOST"),
        ([], "LOST"),
        ([text("timed out"), text(encode(PNG))], "AS TEXT"),
        ([text("timed out"), image(PNG[:200])], "ALTERED"),
        ([text("no such page")], "intact"),
        ([text("timed out"), image(OTHER)], "intact"),
        ([image(OTHER)], "intact"),
    ],
)
def test_another_call_fails_only_if_it_lacks_something(second, expected):
    assert outcome(twice(*second), **WANTED) == expected


def test_a_flag_that_only_the_second_call_loses():
    def sent(said):
        first = result(text("timed out"), id="call_a", is_error=True)
        return anthropic(first, result(text(said), id="call_b"), calls=TWICE)

    assert outcome(sent("timed out"), text="timed out", error=True) == "LOST"
    assert outcome(sent("loaded"), text="timed out", error=True) == "set"
    assert outcome(sent("timed out"), text="timed out", error=False) == "not set"


def test_the_failure_says_how_to_pick_and_picking_works():
    with pytest.raises(AssertionError, match=r"(?s)was lost.*call 1 of 2.*`call=0` or `arguments=`"):
        twice(text("timed out")).assert_survived("shot", **WANTED)
    picks = [{"call": 0}, {"call": -2}, {"arguments": {"id": "call_a"}}, {"call": 1}, {"call": -1}]
    assert [outcome(twice(text("timed out")), **WANTED, **pick) for pick in picks] == ["intact"] * 3 + ["LOST"] * 2
    with pytest.raises(AssertionError, match="there is no call 2"):
        twice().assert_survived("shot", call=2)


@pytest.mark.parametrize(("copies", "expected"), [(1, "LOST"), (2, "moved")])
def test_one_moved_image_does_not_serve_two_calls(copies, expected):
    results = [result(text("ok"), id=id) for id, _ in TWICE]
    assert outcome(anthropic(*results, *[image(PNG)] * copies, calls=TWICE), image=PNG) == expected


@pytest.mark.parametrize("place", [lambda *blocks: [result(*blocks)], lambda *blocks: [result(), *blocks]])
def test_images_keep_their_order(place):
    assert outcome(anthropic(*place(image(OTHER), image(PNG))), image=[PNG, OTHER]) == "OUT OF ORDER"
    assert outcome(anthropic(*place(image(PNG), image(OTHER), image(PNG))), image=[PNG, OTHER, PNG]).islower()
    assert outcome(anthropic(*place(image(PNG), image(OTHER), image(PNG))), image=[OTHER, PNG]).islower()


def test_a_document_may_stay_while_an_image_moves():
    assert outcome(anthropic(result(image(PDF, "document")), image(PNG)), image=[PNG, PDF]) == "intact"


SHOTS = [picture(seed) for seed in range(3)]


def parallel(*beside, calls=THRICE):
    return anthropic(*(result(text(f"Page {id[-1] * 3}."), id=id) for id, _ in calls), *beside, calls=calls)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_moved_images_with_no_caption_go_by_order(order):
    calls = [(id, "screenshot" if number != 1 else "shot") for number, (id, _) in enumerate(THRICE)]
    assert outcome(parallel(*(image(SHOTS[n]) for n in order), calls=calls), image=SHOTS[1]) == (
        "moved" if order[1] == 1 else "LOST"
    )
    found = [outcome(parallel(*(image(SHOTS[n]) for n in order)), image=SHOTS[call], call=call) for call in (0, 2)]
    assert found == ["moved" if order[call] == call else "LOST" for call in (0, 2)]


@pytest.mark.parametrize("caption", ["Image from call_{}:", "For Page {0}{0}{0}."])
@pytest.mark.parametrize("side", [1, -1])
def test_a_caption_that_names_the_call_outranks_order(caption, side):
    beside = [part for n in (2, 0, 1) for part in [text(caption.format("abc"[n])), image(SHOTS[n])][::side]]
    assert [outcome(parallel(*beside), image=SHOTS[call], call=call) for call in range(3)] == ["moved"] * 3
    assert outcome(parallel(*beside), image=SHOTS[2], call=0) == "LOST"


def test_calls_may_have_uneven_shares():
    calls = (("call_a", "read"), ("call_b", "shot"), ("call_c", "gallery"))
    assert outcome(parallel(*map(image, SHOTS), calls=calls), image=SHOTS[0]) == "moved"
    assert outcome(parallel(*map(image, SHOTS), calls=TWICE), image=SHOTS[:2], call=0) == "moved"
    assert outcome(parallel(*map(image, SHOTS), calls=TWICE), image=SHOTS[1:], call=1) == "moved"


def test_an_error_with_its_text_is_checked_on_a_wire_with_no_flag():
    assert outcome(chat("timed out"), text="timed out", error=True) == "no flag on this wire"
    with pytest.raises(AssertionError, match=r"(?s)nothing to check.*`text=`.*wiretest_error_marker"):
        chat("Tool ran successfully.").assert_survived("shot", error=True, call=0)
