"""Recorded text stays text, and Markdown fits."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.cli import runs
from tests.review.repository import LOSS
from tests.review.samples import snapshot
from tests.support import layouts
from tests.support.bodies import any_json
from wiretest.conversation.differences import split_edit
from wiretest.reports.pages.listings import list_json
from wiretest.review.formats.markdown import LIMIT

MARKUP = "MARK @team #12 `` ``` </details><img src=x> [a](b) **c** \x1b[2J\u202e\n::error::d\n# e"
KEY = "sk-ant-api03-" + "Ab3dEf6hIj9k" * 8


@pytest.fixture
def marked_up(repo):
    tool = MARKUP.partition("\n")[0]
    repo.write("__artifacts__/MARK`@team.anthropic.json", snapshot(tool, "Plain.", "error flag set"))
    repo.commit()
    repo.write("__artifacts__/MARK`@team.anthropic.json", snapshot(tool, MARKUP, "error flag not set"))
    repo.write("__artifacts__/MARK[a](b).anthropic.json", snapshot("other", ""))
    return repo


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json"])
def test_no_format_holds_a_control_code_or_a_log_command(marked_up, format):
    status, out, _ = marked_up.diff("--format", format)
    assert status == 1
    assert "MARK @team" in out
    assert not re.search("[\x1b\u202e]", out)
    assert format == "html" or not re.search(r"^\s*::", out, re.MULTILINE)


def test_markdown_holds_recorded_text_only_as_code(marked_up):
    blocks = MarkdownIt().parse(marked_up.diff("--format", "markdown").out)
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if re.search("MARK|@team|img|# e", token.content)} == {
        "code_inline",
        "fence",
    }


@pytest.mark.parametrize("tests", [3, 300, 1500])
def test_markdown_fits_a_comment_and_says_what_it_left_out(repo, tests):
    for side, flag in (("a", "set"), ("b", "not set")):
        for number in range(tests):
            text = snapshot(f"tool_{number}", f"{side}{number}" + "界" * 150, f"error flag {flag}")
            repo.write(f"{side}/t{number}.anthropic.json", text)
    out = repo.diff("a", "b", "--format", "markdown").out
    assert len(out.encode()) <= LIMIT
    assert out.count("<details>") == out.count("</details>")
    assert ("Left out" in out) == (tests > 3)
    left_out = re.search(r"(\d+) under “Worse”", out)
    assert out.count("error flag set → not set") + int(left_out[1] if left_out else 0) == tests
    assert bool(left_out) == (tests == 1500)


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json"])
def test_secrets_and_base64_are_never_shown(repo, monkeypatch, format):
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-of-the-shop-123")
    repo.write("pytest.ini", "[pytest]\nwiretest_secrets = value:hunter2-b")
    text = f"Key {KEY} t0ken-of-the-shop-123 hunter2-b https://files.invalid/a?sig=s1gnature-0f-a-url"
    repo.write("__artifacts__/a.anthropic.json", snapshot("shot", "Plain."))
    path = repo.cassette()
    repo.commit()
    repo.write("__artifacts__/a.anthropic.json", snapshot("shot", f"{text} {runs.ENCODED}"))
    path.write_text(path.read_text("utf-8").replace("Loaded.", f"Too: {text}"), "utf-8")
    out = re.sub(r' src="data:[^"]*"', "", repo.diff("--format", format).out)
    assert out.count("REDACTED") >= 8
    assert not re.search(f"Ab3dEf|t0ken|hunter2|s1gnature|{re.escape(runs.ENCODED[:40])}", out)


def test_show_leaves_another_recorders_secrets_out_of_the_page(repo):
    url, request, response = runs.run(f"Key {KEY}")[1]
    body = {**json.loads(request), "mcp_servers": [{"url": "https://mcp.invalid", "authorization_token": "letmein"}]}
    repo.write("a.yaml", layouts.vcrpy([(f"{url}?key=in-the-query-1", json.dumps(body).encode(), response)]))
    out = repo.run("show", "a.yaml", "--format", "html").out
    assert "Key REDACTED" in out
    assert not re.search("Ab3dEf|letmein|in-the-query", out)


@pytest.mark.parametrize("format", ["text", "html"])
def test_output_goes_to_a_file_as_utf8(repo, format):
    repo.cassette()
    repo.commit()
    path = repo.cassette(fault="drop-image")
    assert repo.diff("--format", format, "--output", "out/review") == (1, "", "")
    assert LOSS in (repo.path / "out/review").read_text("utf-8")
    assert repo.run("show", path, "--format", format, "--output", "out/run") == (0, "", "")
    assert (repo.path / "out/run").read_text("utf-8") == repo.run("show", path, "--format", format).out


@given(any_json("type text a.b"))
def test_a_listing_is_the_json_itself(value):
    assert json.dumps(json.loads("\n".join(line.text for line in list_json(value)))) == json.dumps(value)


@given(st.text("ab <>\n"), st.text("ab <>\n"))
def test_an_edit_gives_back_both_texts(before, after):
    opening, went, came, ending = split_edit(before, after)
    assert (opening + went + ending, opening + came + ending) == (before, after)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_finding_gives_its_basis(repo, format):
    repo.cassette()
    repo.commit()
    repo.cassette(fault="image-as-text")
    [finding] = repo.review()["worse"][0]["places"][0]["findings"]
    assert re.search(
        f"basis.*grade {finding['grade']}, .*{re.escape(finding['source'][:30])}", repo.diff("--format", format).out
    )


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_path_says_which_file_it_is_from_when_there_are_two(repo, format):
    for text in ("Loaded.", "Ready."):
        repo.commit()
        repo.snapshot(folder="snapshots", text=text)
        repo.cassette(text=text)
    out = repo.diff("--format", format).out
    assert "messages[0].content[0].content[0].text in the snapshot" in out
    assert "messages[2]" not in out
