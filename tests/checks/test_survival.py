import base64
import io
import json

import pytest
from PIL import Image

from tests.checks.support import CHAT_IMAGE, OTHER, PDF, anthropic, chat, image, outcome, result, text
from tests.support.pictures import PNG, encoded
from tests.support.sdks.loop import data_url, encode
from wiretest import Traffic, WiretestError
from wiretest.conversation.http import Request, Response
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.options import Options

SMALLER = encoded(Image.open(io.BytesIO(PNG)).resize((8, 8)))


LATER_CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "z", "name": "other", "input": {}}]}
BOTH = (("a", "shot"), ("b", "other"))


@pytest.mark.parametrize(
    ("traffic", "expected"),
    [
        (anthropic(result(image(PNG))), "intact"),
        (anthropic(result(), image(PNG)), "moved"),
        (anthropic(result(text("no image"))), "LOST"),
        (anthropic(result(image(OTHER))), "ALTERED"),
        (anthropic(result(text(encode(PNG)))), "AS TEXT"),
        (anthropic(result(text(encode(PNG)[:100]))), "AS TEXT"),
        (anthropic(result(text(base64.encodebytes(PNG).decode()))), "AS TEXT"),
        (anthropic(result(text(str({"data": PNG})))), "AS TEXT"),
        (anthropic(result(), text(json.dumps(image(PNG)))), "AS TEXT"),
        (anthropic(result(image(PNG, "document"))), "LOST"),
        (anthropic(result(image(OTHER)), result(image(PNG), id="b"), calls=BOTH), "LOST"),
        (anthropic(result(), then=[LATER_CALL, {"role": "user", "content": [result(id="z"), image(PNG)]}]), "LOST"),
        (chat([CHAT_IMAGE]), "LOST"),
        (chat("none", {"role": "system", "content": [CHAT_IMAGE]}), "LOST"),
        (
            chat("none", {"role": "assistant", "content": "Where is it?"}, {"role": "user", "content": [CHAT_IMAGE]}),
            "LOST",
        ),
        (chat([CHAT_IMAGE], host="api.x.ai", model="grok-4"), "intact"),
        (chat("see below", {"role": "assistant", "content": "OK"}, {"role": "user", "content": [CHAT_IMAGE]}), "moved"),
    ],
)
def test_image_verdicts(traffic, expected):
    assert outcome(traffic, image=PNG) == expected


def test_a_resized_image_passes_only_on_request_and_only_if_it_is_the_calls_own():
    assert outcome(anthropic(result(image(SMALLER))), image=PNG, allow_altered=True) == "altered"
    assert outcome(anthropic(result(image(SMALLER))), image=PNG) == "ALTERED"
    assert outcome(anthropic(result(image(OTHER))), image=PNG, allow_altered=True) == "ALTERED"
    assert outcome(anthropic(result(image(b"not an image"))), image=PNG, allow_altered=True) == "ALTERED"
    assert (
        outcome(anthropic(result(), result(image(SMALLER), id="b"), calls=BOTH), image=PNG, allow_altered=True)
        == "LOST"
    )


def test_each_image_of_a_list_needs_its_own_block(tmp_path):
    (tmp_path / "shot.png").write_bytes(PNG)
    assert outcome(anthropic(result(image(PNG), image(OTHER))), image=[tmp_path / "shot.png", OTHER]) == "intact"
    assert outcome(anthropic(result(image(PNG))), image=[str(tmp_path / "shot.png"), data_url(PNG)]) == "LOST"
    with pytest.raises(WiretestError, match=r"missing\.png"):
        Traffic().assert_survived("shot", image="missing.png")


def test_documents_survive_or_are_lost_as_images_do():
    assert outcome(anthropic(result(image(PDF, "document", "application/pdf"))), image=PDF) == "intact"
    assert outcome(anthropic(result(text(encode(PDF)))), image=PDF) == "AS TEXT"


def test_an_uploaded_image_is_followed_by_its_id():
    def sent(file_id):
        traffic = Traffic()
        traffic._log.add(Request("POST", "https://api.anthropic.com/v1/files", {}, PNG), Response(200, {}, b"file_1"))
        return anthropic(result({"type": "image", "source": {"type": "file", "file_id": file_id}}), traffic=traffic)

    assert (outcome(sent("file_1"), image=PNG), outcome(sent("file_2"), image=PNG)) == ("intact", "LOST")


@pytest.mark.parametrize(
    ("traffic", "error", "expected"),
    [
        (anthropic(result(text("no"), is_error=True)), True, "set"),
        (anthropic(result(text("no"), status="failed")), True, "set"),
        (anthropic(result(text("Error: no"))), True, "LOST"),
        (anthropic(result(text("no"), is_error=True)), False, "WRONGLY SET"),
        (chat("Tool ran successfully."), True, "UNCHECKED"),
        (chat(" "), True, "LOST"),
        (chat("no", traffic=Traffic(ExchangeLog(Options(error_marker="Error:")))), True, "LOST"),
        (chat("Error: no", traffic=Traffic(ExchangeLog(Options(error_marker="Error:")))), True, "no flag on this wire"),
        (chat("Error: no", traffic=Traffic(ExchangeLog(Options(error_marker="Error:")))), False, "WRONGLY SET"),
    ],
)
def test_error_verdicts(traffic, error, expected):
    assert outcome(traffic, error=error) == expected


@pytest.mark.parametrize(
    "wrap", [str, json.dumps, lambda value: str([value]), lambda value: json.dumps(json.dumps(value))]
)
def test_text_is_found_however_it_is_quoted(wrap):
    wanted = 'it\'s "café"\n😀'
    assert outcome(chat(wrap(wanted)), text=wanted) == "intact"
    assert outcome(chat(wrap(wanted[:-1])), text=wanted) == "LOST"


def test_one_call_must_meet_the_whole_expectation():
    def twice():
        return anthropic(result(text("one")), result(image(PNG), id="b"), calls=(("a", "shot"), ("b", "shot")))

    assert outcome(twice(), image=PNG, arguments={"id": "b"}) == "intact"
    assert outcome(twice(), image=PNG, arguments={"id": "a"}) == "LOST"
    assert outcome(twice(), image=PNG, text="one") == "LOST"


def test_a_good_wire_does_not_hide_a_loss_on_another():
    with pytest.raises(AssertionError, match=r"shot \(openai-chat, request 2\)"):
        chat("no image", traffic=anthropic(result(image(PNG)))).assert_survived("shot", image=PNG)


def test_an_image_that_only_a_refused_request_held_is_lost():
    traffic = anthropic(result(image(PNG)))
    traffic.exchanges[0].response = Response(400)
    assert outcome(anthropic(result(text("image omitted")), traffic=traffic), image=PNG) == "LOST"


def test_an_image_may_be_pruned_later_unless_that_request_is_named():
    def pruned():
        return anthropic(result(text("pruned")), traffic=anthropic(result(image(PNG))))

    assert (outcome(pruned(), image=PNG), outcome(pruned(), image=PNG, request=-1)) == ("intact", "LOST")


@pytest.mark.parametrize(
    ("traffic", "arguments", "message"),
    [
        (Traffic(), {"tool": "shot"}, "no request reached a model"),
        (chat("ok"), {"tool": "shoot"}, "the calls are named shot"),
        (anthropic(text("no result")), {"tool": "shot"}, "the result was lost"),
        (chat("ok"), {}, "nothing to check"),
        (chat("ok"), {"tool": "shot", "image": []}, "nothing to check"),
        (chat("ok"), {"tool": "shot", "text": ""}, "nothing to check"),
    ],
)
def test_checking_nothing_is_never_a_pass(traffic, arguments, message):
    with pytest.raises(AssertionError, match=message):
        traffic.assert_survived(**arguments)


def test_recorded_text_cannot_drive_the_terminal():
    with pytest.raises(AssertionError) as failure:
        chat("\x1b[2J\ud83d").assert_survived("shot", text="absent")
    assert str(failure.value).replace("\n", "").isprintable()
