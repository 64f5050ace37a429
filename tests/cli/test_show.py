import json

import pytest

from tests.cli.runs import ENCODED, IMAGE, URL, run
from tests.support import layouts
from tests.support.pictures import PNG
from wiretest.conversation.media import label

KEY = "sk-ant-api03-Zq8vN2mK7pLx4RtY9wBc"


@pytest.fixture
def show(command, save):
    def show(calls, *options):
        ran = command("show", *options, str(save("run.yaml", layouts.vcrpy(calls))))
        assert (ran.status, ran.err) == (0, "")
        return ran.out

    return show


def test_each_message_is_shown_once(show):
    heading = "(anthropic, claude-sonnet-4-6): POST api.anthropic.com/v1/messages -> 200"
    assert show(run("timed out", is_error=True, beside=[IMAGE])).splitlines() == [
        f"request 1 {heading}",
        "  tools     screenshot()",
        "  user      'Check the page.'",
        '  model     calls screenshot [toolu_1] {"page": "checkout"}',
        "",
        f"request 2 {heading}",
        "  result    screenshot [toolu_1]: flagged as an error",
        "            'timed out'",
        f"            {label(PNG)} is beside the result, at messages[2].content[1]",
        f"  user      {label(PNG)}",
        "  model     'A red circle.'",
        "",
        f"request 3 {heading}",
        "  user      'Thanks.'",
        "  model     'Welcome.'",
        "",
        "3 requests, 1 tool call (1 answered, 1 flagged as an error), 0 findings.",
    ]


def test_where_the_image_went(show):
    intact, as_text = show(run([IMAGE])), show(run(json.dumps([IMAGE])))
    assert f"not flagged as an error\n            {label(PNG)} is in the result\n" in intact
    assert f"{label(PNG)} is in the result as text\n" in as_text
    assert "  error[image-as-text] screenshot" in as_text


def test_history_that_changed_is_shown_again(show):
    out = show([*run([IMAGE])[:2], run("trimmed")[2]])
    assert out.count("result    screenshot") == 2
    assert out.count("Check the page.") == 1


def test_a_call_with_no_result_and_other_traffic(show):
    out = show([run("")[0], ("https://files.test/a?page=1", b"", b"")])
    assert "request 2 (other traffic): POST files.test/a -> 200" in out
    assert "1 tool call (0 answered" in out


def test_long_text_is_whole_only_when_asked(show):
    calls = run("\n".join(f"line {number}" for number in range(100)))
    assert "line 50" not in show(calls)
    assert "\n            line 50\n" in show(calls, "--full")


@pytest.mark.parametrize("options", [(), ("--full",)])
def test_no_secret_base64_or_control_code_is_printed(show, options):
    out = show(run(f"\x1b[2J {KEY} {ENCODED} \ud83d", url=f"{URL}?key={KEY}", model=f"\x1b[1m{KEY}"), *options)
    assert "\\x1b[2J" in out
    assert not any(unsafe in out for unsafe in ("\x1b", KEY, ENCODED[:40]))


@pytest.mark.parametrize(("path", "cause"), [(".", "is a folder"), ("a.txt", "not a recording"), ("b", "No such file")])
def test_what_cannot_be_shown(command, save, path, cause):
    save("a.txt", "Hello.")
    ran = command("show", path)
    assert (ran.status, cause in ran.err) == (2, True)
