"""A user's repository in a temporary folder, in which tests run pytest."""

import importlib.metadata
import re
import sys
import textwrap
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.sdks import anthropic, bedrock_converse, openai_chat, openai_responses

AGENTS = {agent.WIRE: agent for agent in (anthropic, openai_chat, openai_responses, bedrock_converse)}
# Google's SDK needs a newer pydantic than the oldest that wiretest is tested with.
with suppress(importlib.metadata.PackageNotFoundError):
    importlib.metadata.version("google-genai")
    AGENTS["gemini"] = importlib.import_module("tests.support.sdks.gemini")
# cassetter and pytest-recording both declare --record-mode, and the others only slow each run down.
BLOCKED_PLUGINS = ("cassetter", "recording", "vcr", "respx", "pytest_httpx", "hypothesispytest", "huggingface_hub")
# In this process, an earlier test's open socket can be collected during a run. Its warning must not raise: that would
# fail the run, and printing the traceback amid `ast.parse` is a SystemError in Python 3.11.
_PAST_GARBAGE = ("-p", "no:unraisableexception", "-W", "ignore::ResourceWarning")
ROOT = Path(__file__).parents[2]
_AGENT_IMPORT = "from tests.support.sdks.anthropic import run"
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
        # syrupy 6 warns of its own files under xdist, which are not wiretest's.
        warnings = "error\n  ignore:syrupy. --snapshot-update under pytest-xdist"
        self.pytester.makeini(f"[pytest]\nfilterwarnings = {warnings}\n{options}")

    def write(self, source, name="test_agent.py"):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # The SDK takes most of the time of a run in another process.
        header = HEADER if re.search(r"\brun\b", source) else HEADER.replace(_AGENT_IMPORT, "")
        path.write_text(header + textwrap.dedent(source), encoding="utf-8")

    def run(self, *arguments, url="", fault="", apart=False):
        """Run pytest in this process, which has the SDKs loaded, unless `apart`."""
        self.monkeypatch.setenv("AGENT_URL", url)
        self.monkeypatch.setenv("AGENT_FAULT", fault)
        self.monkeypatch.setattr("wiretest.session.exchange_log.OPENED_FILES", opened := set())
        self.monkeypatch.setattr("wiretest.session.cassette_file.OPENED_FILES", opened)
        run = self.pytester.runpytest_subprocess if apart else self.pytester.runpytest_inprocess
        return run("-p", "no:cacheprovider", *([] if apart else _PAST_GARBAGE), *arguments)

    def files(self, folder):
        paths = sorted((self.path / folder).rglob("*"))
        return {path.relative_to(self.path / folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}


@cache
def _plugin_packages():
    """Stand-ins for the packages with a pytest plugin. Finding them anew takes a third of a run in this process."""
    return [
        SimpleNamespace(entry_points=points, files=(), metadata=package.metadata, version=package.version)
        for package in importlib.metadata.distributions()
        if (points := package.entry_points.select(group="pytest11"))
    ]


@pytest.fixture
def pytester(pytester, monkeypatch):
    """Runs pytest without `BLOCKED_PLUGINS`. An argument such as `-p recording` turns one back on."""
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in BLOCKED_PLUGINS))
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # syrupy would take the run for a worker's.
    packages, run = _plugin_packages(), pytester.inline_run

    def inline_run(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(importlib.metadata, "distributions", lambda: packages)
            return run(*arguments, **options)

    monkeypatch.setattr(pytester, "inline_run", inline_run)
    return pytester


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
