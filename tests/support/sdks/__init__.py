"""A small agent loop for each wire, on that wire's real SDK.

Each module has `WIRE`, `MODEL`, `HAS_FLAG`, and

    run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT) -> str

with an async twin `arun` where the SDK has one. The loop offers `tools`, answers each call with that
tool's `Outcome` in the way that is correct for the wire, and returns the model's last text. `url` is a
server's root; without it the SDK takes the loopback address that conftest.py sets.
A dummy key is passed only with `url`.
"""

from dataclasses import dataclass

from tests.support.pictures import PNG


@dataclass
class Outcome:
    text: str = ""
    image: bytes | None = None
    failed: bool = False


PROMPT = "Check the checkout page."
TOOLS = {"screenshot": Outcome("timed out", PNG, failed=True)}
SCHEMA = {"type": "object", "properties": {"page": {"type": "string"}}}
FAULTS = ("drop-image", "image-as-text", "drop-flag", "misname")
"""`misname` repeats the call, and names the result where it has a name, as `WRONG_NAME`."""
WRONG_NAME = "CALL_MCP_TOOL"
