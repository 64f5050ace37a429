"""A vcrpy test that knows nothing of wiretest. Its cassette was recorded from a loopback stand-in: see record.py."""

from pathlib import Path

import vcr
from agent import ask

CASSETTE = Path(__file__).with_name("screenshot.yaml")


def test_screenshot(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with vcr.use_cassette(str(CASSETTE), match_on=["method", "path"], filter_headers=["authorization"]):
        assert ask("What is on the screen?") == "It shows a red square."
