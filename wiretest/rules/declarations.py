"""What a request declares about its tools."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import deepseek_thinks
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import BEFORE_GEMINI_3, Where

_NOT_WHILE_THINKING = "Thinking mode does not support this tool_choice"


def _not_for_claude(tool: dict[str, Any]) -> bool:
    return tool.get("type") == "function"


def _not_for_chat(tool: dict[str, Any]) -> bool:
    return "function" not in tool and "name" in tool and tool.get("type") in (None, "function")


def _not_for_responses(tool: dict[str, Any]) -> bool:
    return "name" not in tool and "function" in tool


@rule(
    "foreign-declaration",
    Prompt,
    help="nest the name and schema under `function` on Chat Completions alone, and keep them flat elsewhere",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, repairable=True, terms=_not_for_claude),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, repairable=True, terms=_not_for_chat),
        Scope(
            on.OPENAI_RESPONSES,
            "A",
            on.OPENAI_SDK,
            "Missing required parameter: 'tools[0].name'",
            repairable=True,
            terms=_not_for_responses,
        ),
        Scope(on.CHAT, "C", on.INFERRED, terms=_not_for_chat),
        Scope(on.RESPONSES, "C", on.INFERRED, terms=_not_for_responses),
    ],
    bad=ex.responses(ex.user(), tools=[ex.chat_tool()]),
    good=ex.responses(ex.user()),
)
def foreign_declaration(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A tool is declared in the shape of another wire."""
    tools = as_list(prompt.raw.get("tools"))
    # The reader leaves out a tool whose name it cannot find.
    for index, tool in enumerate(tools if len(tools) != len(prompt.tools) else ()):
        if at.scope.terms(as_object(tool)):
            yield Fault(f"tools[{index}]", "the tool is declared in another wire's shape", tool)
            return


@rule(
    "tool-config-missing",
    Prompt,
    help="keep `toolConfig` in every request whose history has tool blocks, or turn those into text",
    scopes=[Scope(on.CONVERSE, "B", "langgenius/dify#17545", "toolConfig field must be defined")],
    bad=ex.converse(tools=False),
    good=ex.converse(),
)
def tool_config_missing(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A Converse request has calls or results in its history, but no `toolConfig`.

    Code that removes the tools to force a final answer, or to summarise, does this. Other wires allow it.
    """
    declared = as_object(prompt.raw.get("toolConfig")).get("tools") or prompt.tools_hidden
    if not declared and any(step.calls or step.results for step in at.exchange.steps):
        yield Fault("toolConfig", "the history has tool blocks, but the request declares no tools")


@rule(
    "invalid-tool-choice",
    Prompt,
    help="force only a tool that the request declares, and only while thinking is off",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "Thinking may not be enabled when tool_choice forces tool use"),
        Scope(on.OPENAI_CHAT, "B", on.QUOTED, "is only allowed when 'tools' are specified", repairable=True),
        Scope(on.DEEPSEEK, "B", "deepseek-ai/DeepSeek-V3#1376; BerriAI/litellm#37470", _NOT_WHILE_THINKING),
        Scope(Where("anthropic openai-chat openai-responses"), "C", on.INFERRED),
    ],
    bad=ex.anthropic(tool_choice={"type": "tool", "name": "click"}),
    good=ex.anthropic(tool_choice={"type": "tool", "name": ex.TOOL}),
)
def invalid_tool_choice(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """`tool_choice` cannot be met.

    It names a tool that the request does not declare, forces a call while Claude's extended thinking is enabled
    or DeepSeek thinks, as it does by default from V4, or on Chat Completions comes with no tools at all.
    """
    choice = prompt.raw.get("tool_choice")
    if choice is None or prompt.tools_hidden:
        return
    fields, thinking = as_object(choice), as_object(prompt.raw.get("thinking")).get("type")
    name = as_text(as_object(fields.get("function", fields)).get("name"))
    forced = choice == "required" or fields.get("type") in ("any", "tool", "function")
    if name and fields.get("type") in ("tool", "function") and all(tool.name != name for tool in prompt.tools):
        unsure = not prompt.tools or at.scope.where is on.DEEPSEEK
        yield Fault("tool_choice", f"{at.shown(name)} is forced, but not declared", unsure=unsure)
    elif at.scope.where is on.OPENAI_CHAT and not prompt.raw.get("tools"):
        yield Fault("tool_choice", "`tool_choice` is set without tools", unsure=choice in ("auto", "none"))
    elif at.scope.where is on.CLAUDE and fields.get("type") in ("any", "tool") and thinking == "enabled":
        yield Fault("tool_choice", "a call is forced while thinking is enabled")
    elif at.target.provider == "deepseek" and forced and deepseek_thinks(prompt):
        yield Fault("tool_choice", "a call is forced while the model thinks")


@rule(
    "tools-with-json-mode",
    Prompt,
    help="get structured output through a tool, or in a request without tools",
    scopes=[
        Scope(
            Where("gemini", "gemini", gemini=BEFORE_GEMINI_3),
            "A",
            "recordings in Mirascope/mirascope",
            "Function calling with a response mime type: 'application/json' is unsupported",
        )
    ],
    bad=ex.gemini(model="gemini-2.5-flash", generationConfig={"responseMimeType": "application/json"}),
    good=ex.gemini(model="gemini-2.5-flash"),
)
def tools_with_json_mode(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A request to Gemini before version 3 has both functions and a JSON response type."""
    config = as_object(prompt.raw.get("generationConfig") or prompt.raw.get("generation_config"))
    if prompt.tools and (config.get("responseMimeType") or config.get("response_mime_type")) == "application/json":
        yield Fault("generationConfig", "this model cannot combine functions with JSON mode")
