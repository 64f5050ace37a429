"""Check that a tool's images, error flag and name reach the model.

The names here are the whole public API. They load on first use, because pytest imports this
package in every run, including runs that never use it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wiretest.checks.rules import Finding
    from wiretest.conversation.errors import WiretestError
    from wiretest.conversation.exchange import Exchange
    from wiretest.conversation.parts import Call
    from wiretest.conversation.tool_calls import ToolCall
    from wiretest.session.script import ProviderError
    from wiretest.session.session import Session
    from wiretest.session.traffic import Traffic, load

__all__ = ["Call", "Exchange", "Finding", "ProviderError", "Session", "ToolCall", "Traffic", "WiretestError", "load"]

_HOMES = {
    "Call": "conversation.parts",
    "Exchange": "conversation.exchange",
    "Finding": "checks.rules",
    "ProviderError": "session.script",
    "Session": "session.session",
    "ToolCall": "conversation.tool_calls",
    "Traffic": "session.traffic",
    "WiretestError": "conversation.errors",
    "load": "session.traffic",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'wiretest' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"wiretest.{_HOMES[name]}"), name)
        return value
