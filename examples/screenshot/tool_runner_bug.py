"""A test that fails, on a real bug. pytest collects it only by name, as scripts/demo does.

anthropic 2.25's tool runner forwards a `ToolError`'s image inside an `is_error` result, which that API refuses.
"""

import anthropic
from agents import PROMPT, SCREENSHOT, encode
from anthropic.lib.tools import ToolError

from wiretest import Call


@anthropic.beta_tool
def screenshot(page: str) -> str:
    """Take a screenshot of a page."""
    source = {"type": "base64", "media_type": "image/png", "data": encode(SCREENSHOT.read_bytes())}
    raise ToolError([{"type": "text", "text": f"The {page} page timed out."}, {"type": "image", "source": source}])


def test_tool_runner(wiretest):
    wiretest.script(Call("screenshot", {"page": "checkout"}), "A red circle.")

    anthropic.Anthropic().beta.messages.tool_runner(
        model="claude-sonnet-4-6", max_tokens=1024, tools=[screenshot], messages=[{"role": "user", "content": PROMPT}]
    ).until_done()

    wiretest.assert_survived("screenshot", text="timed out", image=SCREENSHOT, error=True)
