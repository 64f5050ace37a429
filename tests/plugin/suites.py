"""Small suites whose tests own cassettes, snapshots and media files, for the tests of snapshots and upkeep."""

import sys
import textwrap
from functools import cache

import httpx2

from tests.support.pictures import picture
from tests.support.sdks.loop import encode
from tests.support.server import stand_in

RECORD = ("--wiretest=record", "--snapshot-update")
CLEAN = ("--snapshot-update", "--wiretest-prune")
_SNAPPED = """
    def test_{test}(wiretest):
        wiretest.script(SHOT, "Done.")
        run(fault=FAULT)
        wiretest.assert_snapshot({name!r})
"""
ONE = _SNAPPED.format(test="one", name="error-tool-image")
TWO = _SNAPPED.format(test="two", name=None)
FILE = "__artifacts__/error-tool-image.anthropic.json"
# With no SDK, which each of xdist's workers would take seconds to import.
PLAIN = """
    def test_{test}(wiretest):
        from tests.plugin.suites import work
        wiretest.script("Done.")
        work(wiretest, os.environ["ANTHROPIC_BASE_URL"], "page", {name!r})
"""
_HEADER = "from tests.plugin.suites import work\nHERE = os.environ.get('AGENT_FAULT') != 'elsewhere'\n"


@cache
def _client():
    """One client and one request a test, since an SDK would take most of each run."""
    return httpx2.Client(verify=False)


def send(url, subject):
    source = {"type": "base64", "media_type": "image/png", "data": encode(picture(subject))}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [{"type": "image", "source": source}]}
    messages = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}}]},
        {"role": "user", "content": [result]},
    ]
    tools = [{"name": "look", "input_schema": {"type": "object"}}]
    body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "tools": tools, "messages": messages}
    _client().post(f"{url}/v1/messages", json=body, headers={"connection": "close"})


def work(session, url, subject, snapshot=None):
    send(url, subject)
    session.assert_snapshot(snapshot)


def case(name, *, above="", arguments="", subject=None, snapshot="None", indent=0):
    source = (
        f"{above}\ndef {name}({arguments}wiretest):\n    work(wiretest, URL, {subject or repr(name)}, {snapshot})\n"
    )
    return textwrap.indent(source, "    " * indent)


class Suite:
    def __init__(self, project):
        self.project = project
        self.path = project.path

    def write(self, name, *pieces):
        self.project.write(_HEADER + "\n".join(pieces), name)

    def run(self, *arguments, elsewhere=False, apart=False):
        """`elsewhere` is a machine on which the suites' `HERE` is false."""
        quick = ("--assert=plain", "--import-mode=importlib", "--tb=line", "-p", "no:anyio")
        known = set(sys.modules)
        with stand_in() as server:
            fault = "elsewhere" if elsewhere else ""
            result = self.project.run(*quick, *arguments, url=server.url, fault=fault, apart=apart)
        for name in sys.modules.keys() - known:
            if str(self.path) in repr(getattr(sys.modules[name], "__spec__", "")):
                del sys.modules[name]
        return result

    def record(self, *arguments):
        assert self.run(*RECORD, *arguments).ret == 0
        return self.files()

    def files(self):
        found = (path for path in self.path.rglob("*") if path.suffix in (".json", ".png"))
        return {path.relative_to(self.path).as_posix() for path in found}
