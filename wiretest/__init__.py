"""Check that a tool's images, error flag and name reach the model.

The names here are the whole public API. They load on first use, because pytest imports this
package in every run, including runs that never use it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wiretest.conversation.exchange import Exchange
    from wiretest.conversation.parts import Call, ToolResult
    from wiretest.conversation.tool_calls import ToolCall
    from wiretest.errors import WiretestError
    from wiretest.plugin.fixture import FixtureSession
    from wiretest.proxy.server import Server
    from wiretest.rules import Finding
    from wiretest.scenarios.scenario import Attachment, Output, Scenario, ScenarioTool, Turn
    from wiretest.session.script.steps import Cut, ProviderError, Reply, ScriptStep
    from wiretest.session.session import Session
    from wiretest.session.traffic import Traffic, load
    from wiretest.stand_in.on_path import StandIn

__all__ = [
    "Attachment",
    "Call",
    "Cut",
    "Exchange",
    "Finding",
    "FixtureSession",
    "Output",
    "ProviderError",
    "Reply",
    "Scenario",
    "ScenarioTool",
    "ScriptStep",
    "Server",
    "Session",
    "StandIn",
    "ToolCall",
    "ToolResult",
    "Traffic",
    "Turn",
    "WiretestError",
    "load",
]

_HOMES = {
    "Attachment": "scenarios.scenario",
    "Call": "conversation.parts",
    "Cut": "session.script.steps",
    "Exchange": "conversation.exchange",
    "Finding": "rules",
    "FixtureSession": "plugin.fixture",
    "Output": "scenarios.scenario",
    "ProviderError": "session.script.steps",
    "Reply": "session.script.steps",
    "Scenario": "scenarios.scenario",
    "ScenarioTool": "scenarios.scenario",
    "ScriptStep": "session.script.steps",
    "Server": "proxy.server",
    "Session": "session.session",
    "StandIn": "stand_in.on_path",
    "ToolCall": "conversation.tool_calls",
    "ToolResult": "conversation.parts",
    "Traffic": "session.traffic",
    "Turn": "scenarios.scenario",
    "WiretestError": "errors",
    "load": "session.traffic",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'wiretest' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"wiretest.{_HOMES[name]}"), name)
        return value
