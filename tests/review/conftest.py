import os

import pytest

from tests.review.browser import CHROMIUM, chromium
from tests.review.repository import Repository, record, save_snapshot


@pytest.fixture(autouse=True)
def _no_outside_git(tmp_path_factory, monkeypatch):
    """Neither the user's settings nor a repository around the temporary folder may count."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def repo(tmp_path, monkeypatch, capsys):
    repository = Repository(tmp_path / "repo", capsys)
    monkeypatch.chdir(repository.path)
    return repository


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH; run scripts/check-review")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, repo):
    """Opens a command's page. Any request, script error or breach of the page's policy fails the test."""
    pages, trouble = [], []

    def visit(*command, statuses=(0, 1), **options):
        path = repo.path.parent / "page.html"
        assert repo.run(*command, "--format", "html", "--output", path).status in statuses
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(15_000)
        page.on("request", lambda sent: sent.url.startswith(("data:", path.as_uri())) or trouble.append(sent.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(params=[record, save_snapshot])
def titles(request, repo):
    """Compares two runs, once as cassettes and once as snapshots. With no `wire`, the files' names do not give one."""

    def compare(before, after, wire=""):
        names = [".".join(filter(None, (side, wire, "json"))) for side in "ab"]
        for name, pairs in zip(names, (before, after), strict=True):
            request.param(repo, name, pairs)
        return repo.titles(*names)

    return compare
