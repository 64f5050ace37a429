"""Clients that send no results, and report on calls in plain messages."""

import json

import pytest

from tests.checks.support import CHAT_IMAGE, OTHER, outcome, text
from tests.support.pictures import PNG
from wiretest import Traffic
from wiretest.conversation.http import Request, Response
from wiretest.rules import examples as ex

ASK = ex.user(text("Check the page."))
TOLD = {"role": "assistant", "content": "Calling tools: [{'name': 'shot'}, {'name': 'click'}]"}


def run(*then, opening=ASK):
    traffic = Traffic()
    reply = ex.chat_reply(ex.chat_call("call_shot_0001", "shot"), ex.chat_call("call_2", "click"))
    for messages, answer in (([opening], reply), (then, {})):
        body = {"model": "gpt-4.1", "tools": [ex.chat_tool("shot"), ex.chat_tool("click")], "messages": messages}
        request = Request("POST", "https://api.openai.com/v1/chat/completions", {}, json.dumps(body).encode())
        traffic._log.add(request, Response(200, {}, json.dumps(answer).encode()))
    return traffic


def test_an_observation_carries_the_text_and_the_image():
    traffic = run(ASK, TOLD, ex.user(CHAT_IMAGE, text("Observation: a cart.")))
    assert outcome(traffic, image=PNG) == "moved"
    assert outcome(traffic, text="a cart") == "moved"
    assert traffic.exchanges[1].tool_results == []
    assert [(finding.rule, finding.severity) for finding in traffic.findings] == [("turn-dropped", "warning")]


def test_what_the_observation_lacks_is_still_caught():
    assert outcome(run(ASK, TOLD, ex.user(text("Observation: a cart."))), image=PNG) == "LOST"
    assert outcome(run(ASK, TOLD, ex.user(CHAT_IMAGE)), image=OTHER) == "ALTERED"
    assert outcome(run(ASK, TOLD, ex.user(text(CHAT_IMAGE["image_url"]["url"]))), image=PNG) == "AS TEXT"


def test_a_failure_merged_into_the_task_counts_for_the_tool_that_it_names():
    traffic = run(ex.user(text("Check the page.\nError executing tool 'shot': timed out")))
    assert outcome(traffic, text="timed out", error=True) == "no flag on this wire"
    with pytest.raises(AssertionError, match="no request answers the call"):
        traffic.assert_survived("click", error=True)


def test_the_task_itself_is_no_part_of_the_result():
    opening = ex.user(CHAT_IMAGE, text("Check the page."))
    traffic = run(ex.user(CHAT_IMAGE, text("Check the page.\ncall_shot_0001 is done")), opening=opening)
    assert outcome(traffic, text="is done") == "moved"
    assert outcome(traffic, image=PNG) == "LOST"
    assert outcome(traffic, text="Check the page") == "LOST"


@pytest.mark.parametrize(
    "then",
    [
        pytest.param([ASK], id="a retry"),
        pytest.param([ASK, TOLD], id="nothing from the client"),
        pytest.param([ASK, ex.user(text("Give it another shot now."))], id="the name as a word"),
        pytest.param([ex.user(text("Another task.")), TOLD, ex.user(text("Done."))], id="another conversation"),
        pytest.param([ASK, ex.chat_turn(ex.chat_call(name="shot")), ex.user(text("shot: ok"))], id="an open call"),
    ],
)
def test_no_result_is_made_up(then):
    assert outcome(run(*then), error=False) == "LOST"
