"""`RULE@PATTERN` waives a rule for some tests or files, and for no others."""

import json

import pytest

from tests.cli.runs import BAD, IMAGE, run
from tests.review.repository import Repository
from tests.support import layouts
from wiretest.cli import main

TESTS = """
    {marker}
    @pytest.mark.parametrize("name", ["old", "new"])
    def test_shot(wiretest, name):
        wiretest.script(SHOT, "Done.")
        run(fault="image-as-text")
"""


def check(capsys, *arguments):
    return main(["check", *arguments]), capsys.readouterr().out


@pytest.mark.parametrize("pattern", ["legacy", "legacy/a.yaml", "legacy/*.yaml", "./legacy/"])
@pytest.mark.parametrize("in_ini", [False, True])
def test_check_waives_the_files_that_match(project, capsys, pattern, in_ini):
    for folder in ("legacy", "legacy2"):
        (project.pytester.mkdir(folder) / "a.yaml").write_bytes(BAD)
    project.configure(f"wiretest_allow = image-as-text@{pattern}" if in_ini else "")
    status, out = check(capsys, ".", *([] if in_ini else ["--allow", f"image-as-text@{pattern}"]))
    assert (status, out.startswith("legacy2/a.yaml"), "1 error, 0 warnings, 1 allowed" in out) == (1, True, True)


@pytest.mark.parametrize("in_ini", [False, True])
def test_pytest_waives_the_tests_that_match(project, in_ini):
    entry = "image-as-text@test_agent.py::test_shot[old]"
    project.configure(f"wiretest_allow = {entry}" if in_ini else "")
    project.write(TESTS.format(marker="" if in_ini else f"@pytest.mark.wiretest(allow={entry!r})"))
    project.run().stdout.fnmatch_lines(["FAILED*new*", "*1 failed, 1 passed*"])


@pytest.mark.parametrize(("pattern", "status"), [("cassettes/shot.json", 0), ("cassettes/other.json", 1)])
def test_diff_waives_the_files_that_match(tmp_path, monkeypatch, capsys, pattern, status):
    repository = Repository(tmp_path, capsys)
    monkeypatch.chdir(tmp_path)
    repository.write("pytest.ini", f"[pytest]\nwiretest_allow = image-as-text@{pattern}")
    repository.commit()
    repository.cassette(fault="image-as-text")
    assert repository.diff().status == status


@pytest.mark.parametrize(
    ("content", "status", "agreed"),
    [([IMAGE], 400, True), ([IMAGE], 200, False), ([IMAGE], 429, False), (json.dumps([IMAGE]), 400, False)],
)
def test_check_says_when_the_provider_agreed(tmp_path, capsys, content, status, agreed):
    recording = layouts.vcrpy(run(content, is_error=True)[1:2]).replace(b"code: 200", b"code: %d" % status)
    (path := tmp_path / "a.yaml").write_bytes(recording)
    for form in ("text", "github"):
        assert ("the provider agreed" in check(capsys, str(path), "--format", form)[1]) == agreed
    [finding] = json.loads(check(capsys, str(path), "--format", "json")[1])["findings"]
    assert (finding["status"], finding["confirmed"]) == (status, agreed)
