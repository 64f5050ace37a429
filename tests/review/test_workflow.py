"""The files that users copy. scripts/check-review runs actionlint on the workflow."""

import shlex

import yaml

from tests.review.repository import LOSS, git
from tests.support.project import ROOT

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/wiretest-review.yml").read_bytes())


def test_the_workflows_command_works_on_the_checkout_that_it_asks_for(repo, monkeypatch):
    repo.snapshot()
    repo.commit()
    git(repo.path, "switch", "--create", "topic")
    repo.snapshot(fault="drop-image")
    repo.commit()
    repo.commit()
    git(repo.path, "switch", "main")
    git(repo.path, "merge", "--no-ff", "--message", "Merge", "topic")

    steps = WORKFLOW["jobs"]["review"]["steps"]
    git(repo.path.parent, "clone", f"--depth={steps[0]['with']['fetch-depth']}", repo.path.as_uri(), "checkout")
    monkeypatch.chdir(repo.path.parent / "checkout")
    [command] = [step["run"] for step in steps if "GITHUB_STEP_SUMMARY" in step.get("run", "")]
    status, out, _ = repo.run(*shlex.split(command.partition(">>")[0])[1:])
    assert status == 1
    assert LOSS in out
    assert WORKFLOW["permissions"] == {"contents": "read"}


def test_the_attributes_collapse_cassettes_and_nothing_else(repo):
    repo.write(".gitattributes", (ROOT / ".gitattributes").read_bytes())
    paths = ["cassettes/a.json", "cassettes/tests/a/b.json", "cassettes/_media/a.png", "__artifacts__/a/b.gemini.json"]
    states = [line.split()[-1] for line in git(repo.path, "check-attr", "linguist-generated", *paths).splitlines()]
    assert states == ["set", "set", "unspecified", "unset"]
