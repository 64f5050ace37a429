import pytest

from wiretest.checks.verdict_lines import compare_verdicts, parse_lines


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["image intact <a>"], [], [("intact", "lost", -1)]),
        (["image intact <a>"], ["image as text <a>"], [("intact", "as text", -1)]),
        (["image intact <a>"], ["image intact <b>"], [("intact", "altered", -1)]),
        (["image intact <a>"], ["image moved <a>"], [("intact", "moved", 0)]),
        (["image intact <a>", "image intact <b>"], ["image intact <b>"], [("intact", "lost", -1)]),
        ([], ["image intact <a>"], [("none", "intact", 1)]),
        (["error flag set"], ["error flag not set"], [("set", "not set", -1)]),
        (["text sent"], ["text sent"], []),
    ],
)
def test_changes_in_verdict_lines(before, after, expected):
    changes = compare_verdicts(
        *(parse_lines(f"shot: {line}" for line in ["name kept", *side]) for side in (before, after))
    )
    assert [(change.before, change.after, max(-1, min(1, change.trend))) for change in changes] == expected


def test_a_result_that_goes_or_comes_is_one_change():
    whole, none = parse_lines(["shot: name kept", "shot: image intact <a>"]), parse_lines(["shot: result not sent"])
    assert [change[1:4] for change in compare_verdicts(whole, none)] == [("result", "sent", "not sent")]
    assert [change[1:4] for change in compare_verdicts(none, whole)] == [("result", "not sent", "sent")]
