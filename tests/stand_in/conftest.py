import json
import os
import shlex
import sys
import textwrap

import pytest


class Programs:
    """The only folder on PATH, so that no test can start a real `claude` or `codex`."""

    def __init__(self, folder):
        self.folder = folder
        self._log = folder / "runs.jsonl"

    def write(self, name, source):
        """`source` sees `argv`, `stdin` as bytes, and the modules `json`, `os`, `sys` and `time`."""
        script = self.folder / f"{name}.py"
        script.write_text(
            "import json, os, sys, time\n"
            "argv, stdin = sys.argv[1:], sys.stdin.buffer.read()\n"
            f"with open({str(self._log)!r}, 'a') as log:\n"
            "    print(json.dumps({'pid': os.getpid(), 'cwd': os.getcwd(), 'env': dict(os.environ)}), file=log)\n"
            + textwrap.dedent(source)
        )
        path = self.folder / name
        path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", str(script)])} "$@"\n')
        path.chmod(0o755)

    @property
    def runs(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()] if self._log.exists() else []


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    folder = tmp_path / "programs"
    folder.mkdir()
    monkeypatch.setenv("PATH", os.fspath(folder))
    return Programs(folder)
