"""A user's repository in a temporary folder, in which tests run pytest."""

import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.sdks import anthropic, bedrock_converse, gemini, openai_chat, openai_responses

AGENTS = {agent.WIRE: agent for agent in (anthropic, openai_chat, openai_responses, gemini, bedrock_converse)}
ROOT = Path(__file__).parents[2]
HEADER = """\
import os
import pytest
from tests.support.pictures import PNG
from tests.support.sdks import Outcome
from tests.support.sdks.anthropic import run
from wiretest import Call, Session

URL, FAULT = os.environ.get("AGENT_URL"), os.environ.get("AGENT_FAULT")
SHOT = Call("screenshot", {"page": "checkout"})
"""


class Project:
    def __init__(self, pytester, monkeypatch):
        self.pytester = pytester
        self.monkeypatch = monkeypatch
        self.path = pytester.path
        monkeypatch.setenv("PYTHONPATH", str(ROOT))
        self.configure("")

    def configure(self, options):
        self.pytester.makeini(f"[pytest]\nfilterwarnings = error\n{options}")

    def write(self, source, name="test_agent.py"):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER + textwrap.dedent(source), encoding="utf-8")

    def run(self, *arguments, url="", fault="", apart=False):
        """In this process, which has the SDKs loaded, unless `apart`."""
        self.monkeypatch.setenv("AGENT_URL", url)
        self.monkeypatch.setenv("AGENT_FAULT", fault)
        self.monkeypatch.setattr("wiretest.session.exchange_log.OPENED_FILES", opened := set())
        self.monkeypatch.setattr("wiretest.session.cassette_file.OPENED_FILES", opened)
        run = self.pytester.runpytest_subprocess if apart else self.pytester.runpytest_inprocess
        return run("-p", "no:cacheprovider", "-p", "no:hypothesispytest", *arguments)

    def files(self, folder):
        paths = sorted((self.path / folder).rglob("*"))
        return {path.relative_to(self.path / folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def project(pytester, monkeypatch):
    # pytester forgets the modules that a run imports, and extension modules cannot be imported twice.
    monkeypatch.setattr(pytester, "_Pytester__take_sys_modules_snapshot", lambda: _ForgetTestModules())
    monkeypatch.setattr(pytester._sys_modules_snapshot, "restore", _ForgetTestModules().restore)
    return Project(pytester, monkeypatch)


class _ForgetTestModules:
    def restore(self):
        for name in [name for name in sys.modules if name.startswith("test_") or name == "conftest"]:
            del sys.modules[name]
