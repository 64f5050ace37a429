"""What a request declares about its tools."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import thinks
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import BEFORE_GEMINI_3, Where
from wiretest.wires.gemini.fields import field as gemini_field

_NOT_WHILE_THINKING = "Thinking mode does not support this tool_choice"


def _not_for_claude(tool: dict[str, Any]) -> bool:
    return tool.get("type") == "function" or "function" in tool or (not tool.get("name") and "input_schema" in tool)


def _not_for_chat(tool: dict[str, Any]) -> bool:
    kind = tool.get("type")
    return kind in (None, "function") and not (kind and as_object(tool.get("function")).get("name"))


def _not_for_closed_chat(tool: dict[str, Any]) -> bool:
    """Where no tool is built in."""
    return _not_for_chat(tool) or tool.get("type") not in ("function", "custom")


def _not_for_responses(tool: dict[str, Any]) -> bool:
    return not tool.get("type") or (tool["type"] == "function" and not tool.get("name"))


def _only_for_openai(tool: dict[str, Any]) -> bool:
    return _not_for_responses(tool) or tool["type"] in ("custom", "namespace", "local_shell", "tool_search")


def _not_for_gemini(tool: dict[str, Any]) -> bool:
    return not tool.keys().isdisjoint(("type", "function", "name"))


def _not_for_converse(tool: dict[str, Any]) -> bool:
    return _not_for_gemini(tool) or as_object(tool.get("toolSpec")).get("description") == ""


@rule(
    "foreign-declaration",
    (Prompt, "new fields"),
    help="nest the name and schema under `function` on Chat Completions alone, and keep them flat elsewhere",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, repairable=True, terms=_not_for_claude),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, repairable=True, terms=_not_for_closed_chat),
        Scope(
            on.OPENAI_RESPONSES,
            "A",
            on.OPENAI_SDK,
            "Missing required parameter: 'tools[0].name'",
            repairable=True,
            terms=_not_for_responses,
        ),
        Scope(on.GEMINI, "A", on.GEMINI_SDK, "Cannot find field", terms=_not_for_gemini),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=_not_for_converse),
        Scope(Where("openai-chat", "deepseek cerebras minimax"), "C", on.INFERRED, terms=_not_for_closed_chat),
        Scope(on.MISTRAL, "C", on.INFERRED, terms=lambda tool: _not_for_chat({"type": "function", **tool})),
        Scope(on.CHAT, "C", on.INFERRED, terms=_not_for_chat),
        Scope(on.OTHER_RESPONSES, "C", "router-for-me/CLIProxyAPI#3704", terms=_only_for_openai),
        Scope(on.RESPONSES, "C", on.INFERRED, terms=_not_for_responses),
    ],
    bad=ex.responses(ex.user(), tools=[ex.chat_tool()]),
    good=ex.responses(ex.user()),
)
def foreign_declaration(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A tool is declared in the shape of another wire, or without what this one needs.

    That is a name, on OpenAI's wires a `type`, and on Converse a description that is absent or not empty. A schema
    under another wire's key is ignored on Chat Completions, so the model sees no parameters, and warns.
    """
    wire = at.target.wire
    holder = "toolConfig.tools" if wire == "bedrock-converse" else "tools"
    fields = as_object(prompt.raw.get("toolConfig")) if wire == "bedrock-converse" else prompt.raw
    for index, tool in enumerate(as_list(fields.get("tools"))):
        path, declared = f"{holder}[{index}]", as_object(tool)
        function = as_object(declared.get("function"))
        if at.scope.terms(declared):
            yield Fault(path, "the tool is not declared in this wire's shape", tool)
        elif wire == "gemini" and all(value in (None, []) for value in declared.values()):
            yield Fault(path, "the tool declares nothing", tool, unsure=True)
        elif "parameters" not in function and ("input_schema" in function or "inputSchema" in function):
            yield Fault(path, "the tool's schema is not under `parameters`", tool, unsure=True, effect="lost")
        else:
            continue
        return


@rule(
    "tool-config-missing",
    Prompt,
    help="keep `toolConfig` in every request whose history has tool blocks, or turn those into text",
    scopes=[
        Scope(
            on.CONVERSE, "B", "langgenius/dify#17545; run-llama/llama_index#19841", "toolConfig field must be defined"
        )
    ],
    bad=ex.converse(tools=False),
    good=ex.converse(),
)
def tool_config_missing(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A Converse request has calls or results in its history, but no `toolConfig`, or it has an empty one.

    Code that removes the tools to force a final answer, or to summarise, does this. Other wires allow it.
    """
    declared = as_object(prompt.raw.get("toolConfig")).get("tools") or prompt.tools_hidden
    if prompt.raw.get("toolConfig") is not None and not declared:
        yield Fault("toolConfig", "`toolConfig` has no tools, and is not left out")
    elif not declared and any(step.calls or step.results for step in at.exchange.steps):
        yield Fault("toolConfig", "the history has tool blocks, but the request declares no tools")


class _Choice(NamedTuple):
    path: str
    names: list[str]
    """The tools that it is limited to."""
    forces: bool
    is_foreign: bool = False


def _choice_of(prompt: Prompt, at: Place) -> _Choice | None:
    body, wire = prompt.raw, at.target.wire
    if wire == "gemini":
        config = gemini_field(body, "toolConfig", "functionCallingConfig")
        names = list(map(as_text, as_list(gemini_field(config, "allowedFunctionNames"))))
        mode = as_text(gemini_field(config, "mode")).upper()
        return _Choice("toolConfig", names, mode == "ANY", bool(names) and mode in ("AUTO", "NONE")) if config else None
    if wire == "bedrock-converse":
        fields = as_object(as_object(body.get("toolConfig")).get("toolChoice"))
        names = [as_text(as_object(fields["tool"]).get("name"))] if "tool" in fields else []
        is_foreign = fields.keys().isdisjoint(("auto", "any", "tool"))
        return _Choice("toolConfig.toolChoice", names, bool(names) or "any" in fields, is_foreign) if fields else None
    if (choice := body.get("tool_choice")) is None:
        return None
    fields = as_object(choice)
    kind, name = fields.get("type", choice), as_text(as_object(fields.get("function", fields)).get("name"))
    if wire == "anthropic":
        is_foreign = not fields or kind in ("required", "function")
    elif fields:
        nested = "function" in fields
        is_foreign = kind in ("auto", "any", "none", "required", "tool") or (
            kind == "function" and nested != (wire == "openai-chat")
        )
    else:
        is_foreign = kind not in ("auto", "none", "required") and (
            kind != "any" or at.target.provider not in ("mistral", "openrouter")
        )
    names = [name] if name and kind in ("tool", "function") else []
    return _Choice("tool_choice", names, kind in ("required", "any", "tool", "function"), is_foreign)


@rule(
    "invalid-tool-choice",
    (Prompt, "tool choice"),
    help="force only a tool that the request declares, and only while thinking is off",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "Thinking may not be enabled when tool_choice forces tool use"),
        Scope(on.OPENAI_CHAT, "B", on.QUOTED, "is only allowed when 'tools' are specified", repairable=True),
        Scope(on.DEEPSEEK, "B", "deepseek-ai/DeepSeek-V3#1376; BerriAI/litellm#37470", _NOT_WHILE_THINKING),
        Scope(on.MOONSHOT, "B", on.QUOTED, "is incompatible with thinking enabled"),
        Scope(Where("openai-chat", "dashscope"), "B", f"cloudwego/eino#994; {on.QUOTED}", "in thinking mode"),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, repairable=True),
        Scope(on.CONVERSE, "B", f"{on.BOTOCORE}; {on.QUOTED}"),
        Scope(on.GEMINI, "A", on.GEMINI_SDK),
        Scope(Where("anthropic openai-chat openai-responses"), "C", on.INFERRED),
    ],
    bad=ex.anthropic(tool_choice={"type": "tool", "name": "click"}),
    good=ex.anthropic(tool_choice={"type": "tool", "name": ex.TOOL}),
)
def invalid_tool_choice(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """The request's choice of tool cannot be met.

    It has another wire's shape, names a tool that the request does not declare, or comes with no tools at all. Or it
    forces a call while Claude's extended thinking is enabled, or while DeepSeek or Kimi thinks, as their newer
    models do by default. Llama on Converse cannot be forced at all.
    """
    choice, where, model = _choice_of(prompt, at), at.scope.where, at.target.model
    if choice is None or prompt.tools_hidden:
        return
    missing = [name for name in choice.names if all(tool.name != name for tool in prompt.tools)]
    wire = at.target.wire
    has_tools = prompt.tools or prompt.raw.get("tools")
    if choice.is_foreign:
        yield Fault(choice.path, "the choice of tool is not in this wire's shape", prompt.raw.get("tool_choice"))
    elif missing:
        unsure = not prompt.tools or at.target.other_host != "" or where is on.DEEPSEEK
        yield Fault(choice.path, f"{at.shown(missing[0])} is forced, but not declared", unsure=unsure)
    elif not has_tools and (choice.forces or (wire in ("openai-chat", "gemini") and at.target.provider != "mistral")):
        yield Fault(
            choice.path, "a choice of tool is set without tools", unsure=not (choice.forces and where is on.OPENAI_CHAT)
        )
    elif choice.forces and thinks(prompt) and re.search("claude|deepseek|kimi|qwen|^k\\d", model):
        yield Fault(choice.path, "a call is forced while the model thinks")
    elif choice.forces and where is on.CONVERSE and re.search("llama|deepseek", model):
        yield Fault(choice.path, "this model cannot be forced to call a tool", unsure=True)


@rule(
    "tools-with-json-mode",
    (Prompt, "new fields"),
    help="get structured output through a tool, or in a request without tools",
    scopes=[
        Scope(
            Where("gemini", "gemini", gemini=BEFORE_GEMINI_3),
            "A",
            "recordings in Mirascope/mirascope",
            "Function calling with a response mime type: 'application/json' is unsupported",
        ),
        Scope(Where("gemini", "gemini"), "B", on.QUOTED, "Forced function calling (ANY mode) with", terms="forced"),
    ],
    bad=ex.gemini(model="gemini-2.5-flash", generationConfig={"responseMimeType": "application/json"}),
    good=ex.gemini(model="gemini-2.5-flash"),
)
def tools_with_json_mode(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A request to Gemini has both functions and a JSON response type.

    From version 3 that is refused only if a call is forced.
    """
    if at.scope.terms == "forced" and not ((choice := _choice_of(prompt, at)) and choice.forces):
        return
    if prompt.tools and gemini_field(prompt.raw, "generationConfig", "responseMimeType") == "application/json":
        yield Fault("generationConfig", "this model cannot combine functions with JSON mode")
