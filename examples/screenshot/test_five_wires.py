"""Replays the committed cassettes. They were recorded from a loopback stand-in, not from a provider: see record.py."""

import pytest
from agents import AGENTS, SCREENSHOT


@pytest.mark.parametrize("wire", AGENTS)
def test_failed_screenshot(wiretest, wire):
    AGENTS[wire]()

    wiretest.assert_survived("screenshot", text="timed out", image=SCREENSHOT, error=True)
    wiretest.assert_snapshot("error-tool-image")
