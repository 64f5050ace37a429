"""What counts as worse, fixed, other or nothing."""

import difflib
import json

import pytest

from tests.review.repository import KINDS, LOSS, Repository
from tests.support.pictures import PNG, picture
from tests.support.project import AGENTS
from tests.support.server import stand_in
from wiretest import Call
from wiretest.checks.verdict_lines import compare_verdicts, parse_lines

AGENT = """
    def test_shot(wiretest):
        {script}
        run({{"screenshot": Outcome("Loaded.", PNG)}}, url=URL, fault=FAULT)
        {check}
"""


def test_a_loss_that_an_update_let_in_is_named_first(project, capsys):
    repo = Repository(project.path, capsys)
    project.write(AGENT.format(script='wiretest.script(SHOT, "Done.")', check="wiretest.assert_snapshot()"))
    project.run("--snapshot-update").assert_outcomes(passed=1)
    repo.commit()
    repo.snapshot("a-new-test")
    project.run("--snapshot-update", "--wiretest-accept-loss", "-k", "shot", fault="drop-image").assert_outcomes(
        passed=1
    )

    status, out, _ = repo.diff("HEAD")
    assert (status, out.splitlines()[:2]) == (1, ["Worse (1)", f"✗ {LOSS}"])
    assert "__artifacts__/test_agent/test_shot.anthropic.json" in out


def test_a_loss_accepted_offline_shows_without_a_snapshot(project, capsys):
    repo = Repository(project.path, capsys)
    project.write(AGENT.format(script="", check=""))
    with stand_in(Call("screenshot")) as server:
        project.run("--wiretest=record", url=server.url).assert_outcomes(passed=1)
    repo.commit()
    project.run("--snapshot-update", "--wiretest-accept-loss", "--wiretest-prune", fault="drop-image").assert_outcomes(
        passed=1
    )

    assert repo.titles() == {"worse": [LOSS]}
    assert repo.review()["accepted_offline"] == [{"file": "cassettes/test_agent/test_shot.json", "exchange": 1}]
    assert "never seen by a provider\n  in    cassettes/test_agent/test_shot.json, request 2" in repo.diff().out


@KINDS
@pytest.mark.parametrize(
    ("wire", "before", "after", "title"),
    [
        ("anthropic", {}, {"fault": "drop-image"}, "image intact → lost"),
        ("gemini", {}, {"fault": "image-as-text"}, "image intact → as text"),
        ("openai-chat", {}, {"fault": "drop-image"}, "image moved → lost"),
        ("openai-responses", {}, {"fault": "misname"}, "name kept → changed"),
        ("bedrock-converse", {"failed": True, "image": None}, {"fault": "drop-flag"}, "error flag set → not set"),
        ("anthropic", {}, {"image": picture(1)}, "image intact → altered"),
        ("anthropic", {}, {"text": ""}, "text sent → none"),
    ],
)
def test_each_loss_is_said_once(repo, save, wire, before, after, title):
    save(repo, wire=wire, **before)
    repo.commit()
    save(repo, wire=wire, **before, **after)
    assert repo.titles() == {"worse": [f"screenshot on {wire}: {title}"]}
    assert repo.diff().status == 1


@KINDS
def test_a_fix_is_not_a_failure(repo, save):
    save(repo, fault="image-as-text")
    repo.commit()
    save(repo)
    assert repo.titles() == {"fixed": ["screenshot on anthropic: image as text → intact"]}
    assert repo.diff().status == 0


def test_a_repaired_image_is_a_fix(repo):
    repo.cassette(image=PNG[:200])
    repo.commit()
    repo.cassette()
    assert repo.titles() == {"fixed": ["screenshot on anthropic: image altered → intact"]}


def test_worse_comes_before_fixed_and_other(repo):
    for is_after in (False, True):
        repo.snapshot("a", text="Loaded twice." if is_after else "Loaded once.")
        repo.snapshot("b", "gemini", fault=None if is_after else "drop-image")
        repo.snapshot("c", fault="drop-image" if is_after else None)
        if not is_after:
            repo.commit()
    assert [line for line in repo.diff().out.splitlines() if line.startswith(("✗", "✓", "•"))] == [
        f"✗ {LOSS}",
        "✓ screenshot on gemini: image none → intact",
        "• messages[0].content[0].content[0].text",
    ]


def test_one_change_in_many_files_is_one_entry(repo):
    for word, fault in (("items", None), ("products", "drop-image")):
        for number in range(5):
            repo.snapshot(f"shot{number}", fault=fault)
        repo.cassette("shot0", fault=fault)
        repo.snapshot("few", "gemini", text=f"Found few {word}.")
        repo.cassette("many", "openai-chat", text=f"Found many {word} here.")
        if not fault:
            repo.commit()
    review = repo.review()
    assert [len(change["places"]) for change in review["worse"] + review["other"]] == [6, 2]
    assert f"{LOSS}  (5 snapshots and 1 cassette)" in repo.diff().out
    assert "shot4" not in repo.diff().out
    assert "shot4" in repo.diff("--full").out


@KINDS
def test_a_loss_in_a_new_file_counts(repo, save):
    repo.commit()
    save(repo, "sound")
    assert repo.diff().status == 0
    save(repo, "faulty", fault="image-as-text")
    assert repo.titles() == {"worse": ["screenshot on anthropic: image as text, in a new file"]}


def test_a_new_snapshot_does_not_repeat_the_loss_of_its_cassette(repo):
    repo.cassette()
    repo.commit()
    repo.cassette(fault="image-as-text")
    repo.snapshot(fault="image-as-text")
    assert repo.titles() == {"worse": ["screenshot on anthropic: image intact → as text"]}


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_new_error_is_worse_unless_the_project_allows_it(repo):
    path = repo.cassette()
    repo.commit()
    edit(path, "Check the checkout page.", "")
    [title] = repo.titles()["worse"]
    assert title.startswith("a request on anthropic: new error empty-")
    repo.write("pytest.ini", f"[pytest]\nwiretest_allow = {title.split()[-1]}")
    assert repo.diff().status == 0


def test_a_refusal_by_the_provider_is_worse(repo):
    path = repo.cassette()
    repo.commit()
    document = json.loads(path.read_bytes())
    document["exchanges"][1]["response"]["status"] = 400
    path.write_text(json.dumps(document))
    assert repo.titles() == {"worse": ["a request on anthropic: answered 200 → 400"]}


def test_a_run_that_ends_on_a_call_has_lost_nothing(repo):
    repo.commit()
    document = json.loads((path := repo.cassette()).read_bytes())
    path.write_text(json.dumps({**document, "exchanges": document["exchanges"][:1]}))
    assert repo.titles() == {}


@pytest.mark.parametrize("wire", AGENTS)
def test_recording_again_is_folded_away(repo, wire):
    cassette, snapshot = repo.cassette(wire=wire).read_bytes(), repo.snapshot(wire=wire).read_bytes()
    repo.commit()
    assert repo.cassette(wire=wire, take=1).read_bytes() != cassette
    assert repo.snapshot(wire=wire, take=1).read_bytes() == snapshot
    assert repo.titles() == {}
    assert "Folded away: 1 cassette" in repo.diff().out


def test_a_real_change_shows_through_a_new_recording(repo):
    repo.cassette()
    repo.commit()
    repo.cassette(take=1, prompt="Check the basket page.", model="claude-opus-4-6")
    assert repo.titles() == {"other": ["model", "messages[0].content"]}


@KINDS
@pytest.mark.parametrize(
    ("before", "after", "is_folded"),
    [
        ("At 2026-01-01T10:00:00Z.", "At 2026-02-03T11:12:13.5Z.", True),
        ("Job 123e4567-e89b-12d3-a456-426614174000", "Job 00000000-e89b-12d3-a456-426614174abc", True),
        ("See req_0a1b2c3d4e5f6g7h8i.", "See req_9z8y7x6w5v4u3t2s1r.", True),
        ("Uses gpt-4o-2024-08-06.", "Uses gpt-4o-2024-11-20.", False),
        ("On 2026-01-01 it passed.", "On 2026-01-02 it failed.", False),
    ],
)
def test_ids_and_dates_within_text_are_folded(repo, save, before, after, is_folded):
    save(repo, text=before)
    repo.commit()
    save(repo, text=after)
    [file] = repo.review()["files"]
    assert file["folded"] == (is_folded and not (file["kind"] == "snapshot" and before.startswith("At ")))


def test_the_projects_ignore_list_applies(repo):
    repo.cassette(prompt="Run 17.")
    repo.commit()
    repo.cassette(prompt="Run 18.")
    assert repo.titles() == {"other": ["messages[0].content"]}
    repo.write("pytest.ini", "[pytest]\nwiretest_ignore = Run \\d+")
    assert repo.titles() == {}


@pytest.mark.parametrize("wire", AGENTS)
def test_a_one_word_change_is_a_one_line_change(repo, wire):
    before, after = (
        repo.snapshot(wire=wire, text=f"The page {word} at last.").read_text("utf-8").splitlines()
        for word in ("loaded", "failed")
    )
    assert [line[0] for line in difflib.ndiff(before, after) if line[0] in "+-"] == ["-", "+"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["image as text <a/b>"], [], [("as text", "lost", 0)]),
        (["image intact <a/b>", "image as text <a/b>"], ["image intact <a/b>"], [("as text", "intact", 2)]),
        (["image intact <a/b>"], ["image intact <by reference>"], []),
        (["image intact <undecodable>"], ["image intact <a/b>"], [("altered", "intact", 2)]),
    ],
)
def test_verdicts_that_only_look_better_or_worse(before, after, expected):
    sides = (parse_lines(f"shot: {line}" for line in ["name kept", *side]) for side in (before, after))
    assert [(change.before, change.after, change.trend) for change in compare_verdicts(*sides)] == expected
