"""Keep the requests as they are: version 0.1.0 recorded them, and wrote the snapshots, against `stand_in`."""

import os

import pytest

from tests.support.project import AGENTS
from tests.support.sdks import Outcome
from tests.support.sdks.loop import encode

SHOT = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)
SIGNED = "https://files.example/a.png?X-Amz-Signature=" + "9f86d081884c7d65" * 4
CASES = {
    "failed": ("anthropic", True, {"a": Outcome("timed out", SHOT, failed=True)}),
    "parallel": ("openai-chat", True, {"a": Outcome("one", SHOT), "b": Outcome("two")}),
    "secret": ("openai-responses", False, {"a": Outcome(f"{SIGNED} Authorization: Bearer {'Zk81hQv0aX7LmN3p' * 2}")}),
    "icon": ("gemini", False, {"a": Outcome(f'<link rel="icon" href="data:image/png;base64,{encode(SHOT)}">')}),
    "both": ("bedrock-converse", True, {"a": Outcome(f"here: {encode(SHOT)}", SHOT)}),
}


@pytest.mark.parametrize("case", CASES)
def test_agent(wiretest, case):
    wire, stream, tools = CASES[case]
    assert AGENTS[wire].run(tools, url=os.environ["AGENT_URL"], stream=stream) == "Done."
    wiretest.assert_snapshot()
