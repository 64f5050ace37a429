from pathlib import Path
from typing import NamedTuple

import pytest

from wiretest.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `wiretest` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Ran(main(list(arguments)), *capsys.readouterr())


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Path(name)

    return save
