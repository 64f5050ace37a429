import os

import pytest

from tests.review.repository import Repository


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
