import json

import pytest

from tests.rules.judging import cases, encoded, verdicts
from tests.support import histories
from tests.support.histories import AGENTS, conversation, traffic
from tests.support.pictures import PNG
from wiretest.rules import examples as ex

every_wire = pytest.mark.parametrize("wire", AGENTS)
FLAGS = {
    "anthropic": ('"is_error": true', '"is_error": false'),
    "bedrock-converse": ('"status": "error"', '"status": "success"'),
    "gemini": ('"error":', '"output":'),
    "gemini-interactions": ('"is_error": true', '"is_error": false'),
}
LOG = " ".join(f"step {number} passed;" for number in range(60))


@every_wire
def test_a_history_that_comes_back_whole_has_no_finding(wire):
    assert histories.verdicts(*conversation(wire)) == []


@pytest.mark.parametrize("wire", FLAGS)
@pytest.mark.parametrize("seen", [slice(None), slice(1, None)], ids=["call seen", "call not seen"])
def test_a_flag_that_is_lost_later_is_an_error(wire, seen):
    sent = conversation(wire)
    sent[2].replace(*FLAGS[wire])
    [finding] = traffic(*sent[seen]).findings
    assert (finding.rule, finding.severity, finding.tool) == ("result-changed", "error", "screenshot")
    assert finding.message == "the error flag was set before, and is lost"


def test_the_flag_is_missed_even_if_the_models_answer_is_left_out():
    sent = conversation("anthropic")
    del sent[2].history[-2]
    sent[2].replace(*FLAGS["anthropic"])
    assert histories.verdicts(*sent) == ["result-changed error"]


@pytest.mark.parametrize("wire", FLAGS)
def test_clearing_a_failed_result_only_warns(wire):
    sent = conversation(wire)
    sent[2].replace(*FLAGS[wire])
    sent[2].replace("timed out", "[cleared]")
    assert histories.verdicts(*sent) == ["result-changed warning"]


def test_a_call_that_is_answered_anew_is_no_change():
    first, second, _ = conversation("anthropic")
    again = conversation("anthropic")[1]
    again.replace(*FLAGS["anthropic"])
    again.replace("timed out", "Done.")
    assert histories.verdicts(first, second, again) == []


@every_wire
@pytest.mark.parametrize("seen", [slice(None), slice(1, None)], ids=["call seen", "call not seen"])
def test_a_name_that_changes_later_is_found_once(wire, seen):
    sent = conversation(wire)
    history = json.dumps(sent[2].history).replace('"screenshot"', '"unknown"')
    sent[2].history[:] = json.loads(history)
    expected = "result-changed warning" if seen.start else "tool-not-offered error"
    assert histories.verdicts(*sent[seen]) == [expected]


@every_wire
def test_a_text_that_is_cut_later_reads_as_truncated(wire):
    sent = conversation(wire)
    sent[1].replace("timed out", LOG)
    sent[2].replace("timed out", f"{LOG[:300]}[600 chars truncated]{LOG[-100:]}")
    [finding] = traffic(*sent).findings
    assert (finding.severity, finding.exchange) == ("warning", 2)
    assert f"truncated in the middle, by {len(LOG) - 400} of {len(LOG)} characters" in finding.message
    assert LOG[280:330] in finding.was
    assert f"{LOG[280:300]}[600 chars" in finding.sent


def test_a_sliding_window_without_ids_changes_no_result():
    turns = [
        ex.gemini([ex.gemini_response(response={key: "Busy."})]).body["contents"] for key in ["error", "output"] * 3
    ]
    asked = {"role": "model", "parts": [ex.gemini_call()]}
    reply = json.dumps({"candidates": [{"content": asked}]}).encode()
    windows = [[turns[0][0], *(one for turn in turns[max(end - 2, 0) : end] for one in turn[1:])] for end in range(6)]
    sent = [histories.Sent("gemini", ex.gemini().url, {**ex.gemini().body, "contents": one}, reply) for one in windows]
    assert histories.verdicts(*sent) == []


def resumed(old, new):
    before, after = ex.anthropic(*old), ex.anthropic(*new)
    after.body["messages"] += [{"role": "assistant", "content": "Seen."}, ex.user()]
    return after.after({"content": [ex.text("Seen.")]}, messages=before.body["messages"])


CART, NOTE, OTHER = ex.text("The cart."), ex.text("[image removed]"), ex.image(encoded(PNG))
CHANGED = "result-changed warning lost"


@cases(
    image_dropped=resumed([ex.tool_result([CART, ex.image()])], [ex.tool_result("The cart.")]),
    image_noted=resumed([ex.tool_result([CART, ex.image()])], [ex.tool_result([CART, NOTE])]),
    image_comes_back=resumed([ex.tool_result([CART, NOTE])], [ex.tool_result([CART, ex.image()])]),
    only_an_image=resumed([ex.tool_result([ex.image()])], [ex.tool_result([NOTE])]),
    moved_image=resumed([ex.tool_result("See the image."), ex.image()], [ex.tool_result("Pruned.")]),
    text_goes_with_it=(resumed([ex.tool_result([CART, ex.image()])], [ex.tool_result([NOTE])]), CHANGED),
    text_gone=(resumed([ex.tool_result()], [ex.tool_result("")]), CHANGED),
    quoted_again=(resumed([ex.tool_result()], [ex.tool_result('"Done."')]), CHANGED),
    flag_appears=(resumed([ex.tool_result()], [ex.tool_result(is_error=True)]), "result-changed error lost"),
)
def test_pruning(example, expected):
    assert verdicts(example) == expected


TWICE = "image-sent-twice warning lost"
BOTH = [ex.tool_use(), ex.tool_use(id="toolu_2")]
SECOND = {"tool_use_id": "toolu_2"}
ROUND = [ex.chat_turn(), ex.tool_message(), ex.user(ex.image_url()), ex.chat_turn(ex.chat_call("call_2"))]
ROUND += [ex.tool_message(id="call_2")]


@cases(
    inside_and_beside=(ex.anthropic(ex.tool_result([ex.image()]), ex.image()), TWICE),
    twice_inside=(ex.anthropic(ex.tool_result([ex.image()] * 2)), TWICE),
    twice_beside=(ex.chat(ex.chat_turn(), ex.tool_message(), ex.user(*[ex.image_url()] * 2)), TWICE),
    two_pictures=ex.anthropic(ex.tool_result([ex.image(), OTHER])),
    two_calls=ex.anthropic(ex.tool_result([ex.image()]), ex.tool_result([ex.image()], **SECOND), said=BOTH),
    one_moved=ex.anthropic(
        ex.tool_result([ex.image()]), ex.tool_result(is_error=True, **SECOND), ex.image(), said=BOTH
    ),
    unchanged_screen=ex.chat(*ROUND, ex.user(ex.image_url())),
    attached_again=(
        ex.chat(*ROUND, ex.user(ex.image_url(), ex.image_url(f"data:image/png;base64,{encoded(PNG)}"))),
        TWICE,
    ),
)
def test_twice(example, expected):
    assert verdicts(example) == expected
