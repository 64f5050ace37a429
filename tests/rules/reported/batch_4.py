"""Thirty faults from public bug reports, each with its good twin. Composed and model-labelled."""

import json

from tests.rules.reported.cases import PNG_BASE64, PNG_URL, Post, converse, twin
from tests.rules.reported.parcels import (
    ARGS,
    ASK,
    CACHE,
    CALL,
    FC,
    FOUND,
    NAME,
    SIGNATURE,
    THINKING,
    TOOLU,
    TOOLU_2,
    VERTEX,
    answers,
    asks,
    assistant,
    calls,
    candidate,
    completion,
    config,
    declared,
    item,
    on_anthropic,
    on_chat,
    on_converse,
    on_gemini,
    on_responses,
    output,
    response,
    result,
    schema,
    text,
    tool,
    tool_result,
    tool_use,
    turn,
    use,
    user,
)


def picture(media_type):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": PNG_BASE64}}


def on_ollama(arguments):
    said = assistant("", tool_calls=[{"function": {"name": NAME, "arguments": arguments}}])
    body = {"model": "llama3.2", "stream": False, "tools": [{"type": "function", "function": declared()}]}
    return Post(
        "http://localhost:11434/api/chat",
        {**body, "messages": [user(), said, {"role": "tool", "tool_name": NAME, "content": FOUND}]},
    )


def on_cohere(words):
    call = {"name": NAME, "parameters": ARGS}
    return Post(
        "https://api.cohere.com/v1/chat",
        {
            "model": "command-r-plus",
            "message": words,
            "chat_history": [
                {"role": "USER", "message": ASK},
                {"role": "CHATBOT", "message": "", "tool_calls": [call]},
            ],
            "tools": [declared({"parcel": {"type": "str", "required": True}}, key="parameter_definitions")],
            "tool_results": [{"call": call, "outputs": [{"text": FOUND}]}],
        },
    )


REASONING = {"type": "reasoning", "id": "rs_" + "0a7c" * 12, "summary": []}
POINT = {"cachePoint": {"type": "default"}}
REASONED = {"reasoningContent": {"reasoningText": {"text": "The depot list will say.", "signature": SIGNATURE}}}
DETAILS = [{"type": "reasoning.encrypted", "data": SIGNATURE, "id": CALL, "format": "google-gemini-v1", "index": 0}]
ROUTED = {"url": "https://openrouter.ai/api/v1", "model": "google/gemini-3-pro-preview"}
EITHER = {"type": "object", "properties": {"parcel": {"type": "string"}, "barcode": {"type": "string"}}}
SCANS = ["Scanned at the north depot.", "Loaded on van 7."]
NOTE = "Courier's note: left at the door \N{PACKAGE} and signed for."


def unstored(sealed):
    fields = {"model": "gpt-5-mini", "store": False, **({"include": ["reasoning.encrypted_content"]} if sealed else {})}
    said = [{**REASONING, **({"encrypted_content": "gAAAAAB" + SIGNATURE} if sealed else {})}, item(id=FC)]
    return [on_responses(reply=response(*said), **fields), on_responses(user(), *said, output(), **fields)]


def after_gemini(kept):
    parts = [{"text": "The depot list will say.", "thought": True}, asks(thoughtSignature=SIGNATURE)]
    history = [user(), assistant([*kept, use()]), user([result()]), assistant(FOUND), user("And parcel 42?")]
    return [
        on_gemini(model="gemini-3-pro-preview", reply=candidate(turn("model", *parts))),
        on_anthropic(*history, model="claude-opus-4-5", **THINKING),
    ]


# fmt: off
CASES = [
    twin("chat-cancelled-call-unanswered", "charmbracelet/crush#529",
          "The user cancels a call and the next message follows it with no result.",
          lambda answer: on_chat(user(), calls(), *answer, user("Never mind, try 42.")),
          [], [tool("Error: cancelled by the user.")]),
    twin("responses-interrupted-call-unanswered", "kernl-sdk/kernl#60",
          "A call interrupted while it ran stays in the input with no output.",
          lambda answer: on_responses(user(), item(), *answer, user("Never mind, try 42.")),
          [], [output("Error: interrupted by the user.")]),
    twin("unstored-reasoning-replayed-by-id", "earendil-works/pi#5059",
          "With `store` off, a reasoning item is replayed with its id and no encrypted content.",
          unstored, False, True),
    twin("call-after-reasoning-loses-item-id", "vercel/ai#7099",
          "A stored reasoning item is replayed while the call that followed it has lost its item id.",
          lambda more: [on_responses(model="o3", reply=response(REASONING, item(id=FC))),
                        on_responses(user(), REASONING, item(**more), output(), model="o3")],
          {}, {"id": FC}),
    twin("converse-cache-point-after-reasoned-turn", "0xPlaygrounds/rig#1673",
          "A cache point ends the result message that follows a turn with reasoning.",
          lambda point: on_converse(user([{"text": ASK}]), assistant([REASONED, tool_use()]),
                                    user([tool_result(), *point]), model="us.anthropic.claude-sonnet-4-6",
                                    inferenceConfig={"maxTokens": 4096}, additionalModelRequestFields=THINKING),
          [POINT], [], "any"),
    twin("nova-cache-point-in-tools", "NousResearch/hermes-agent#97327",
          "A cache point is put in the tool list for Amazon Nova.",
          lambda point: on_converse(toolConfig={"tools": config()["tools"] + point}, model="us.amazon.nova-pro-v1:0"),
          [POINT], []),
    twin("converse-empty-tool-config", "elastic/kibana#277821",
          "With no tools to offer, `toolConfig` is still sent, as an empty object.",
          lambda fields: converse([user([{"text": ASK}])], **fields), {"toolConfig": {}}, {}),
    twin("claude-root-any-of", "langchain-ai/langchain#39271",
          "An input schema for Claude has `anyOf` at its root.",
          lambda root: on_anthropic(tools=[declared(root, key="input_schema")]),
          {"type": "object", "anyOf": [{**EITHER, "required": [key]} for key in EITHER["properties"]]}, EITHER),
    twin("openrouter-gemini-details-dropped", "open-webui/open-webui#19328",
          "The `reasoning_details` of a Gemini 3 call are not sent back to OpenRouter.",
          lambda more: [on_chat(reply=completion(calls(reasoning_details=DETAILS)), **ROUTED),
                        on_chat(user(), calls(**more), tool(), **ROUTED)],
          {}, {"reasoning_details": DETAILS}),
    twin("qwen-arguments-not-json", "HKUDS/nanobot#2469",
          "A call in the history sent to DashScope has arguments that are not JSON.",
          lambda arguments: on_chat(user(), calls(arguments=arguments), tool(), model="qwen3.5-plus",
                                    url="https://dashscope.aliyuncs.com/compatible-mode/v1"),
          json.dumps(ARGS)[:-1], json.dumps(ARGS)),
    twin("glm-no-user-message", "MetaGLM/zhipuai-sdk-python-v4#14",
          "A history for GLM goes from the system prompt to a call, with no user message.",
          lambda asked: on_chat({"role": "system", "content": "You track parcels."}, *asked, calls(content=""), tool(),
                                url="https://open.bigmodel.cn/api/paas/v4", model="glm-4"),
          [], [user()]),
    twin("gemini-response-without-name", "router-for-me/CLIProxyAPI#2103",
          "A function response is forwarded to Gemini with an empty name.",
          lambda name: on_gemini(turn("user", ASK), turn("model", asks()), turn("user", answers(name=name))),
          "", NAME),
    twin("converse-name-of-68", "microsoft/mcp#842",
          "A server prefix takes a Converse tool name past 64 characters.",
          lambda name: on_converse(toolConfig=config(name=name)),
          "DepotServer-AllTools-logistics_regional_warehouse_parcel_find_status", "DepotServer-parcel_find_status"),
    twin("ollama-arguments-as-string", "neuron-core/neuron-ai#219",
          "A call is replayed to Ollama's own endpoint with its arguments as a JSON string.",
          on_ollama, json.dumps(ARGS), ARGS),
    twin("only-first-block-forwarded", "augmentcode/auggie#109",
          "Only the first text block of an MCP result reaches the model.",
          lambda kept: on_anthropic(user(), assistant([use()]), user([result([text(scan) for scan in kept])])),
          SCANS[:1], SCANS, {"tool": NAME, "text": SCANS[1]}),
    twin("png-labelled-jpeg", "anthropics/claude-code#11936",
          "A PNG screenshot in a result is labelled `image/jpeg`.",
          lambda kind: on_anthropic(user(), assistant([use()]), user([result([text("The label."), picture(kind)])])),
          "image/jpeg", "image/png"),
    twin("gemini-history-opens-with-call", "diegosouzapw/OmniRoute#13573",
          "A shortened Gemini history opens with a function call.",
          lambda first: on_gemini(*first, turn("model", asks()), turn("user", answers())),
          [], [turn("user", "Please go on.")]),
    twin("mistral-max-completion-tokens", "editor-code-assistant/eca#231",
          "An agent sends OpenAI's `max_completion_tokens` to Mistral.",
          lambda key: on_chat(url="https://api.mistral.ai/v1", model="labs-devstral-small-2512", **{key: 32000}),
          "max_completion_tokens", "max_tokens"),
    twin("claude-two-calls-one-id", "NachoSEO/claudegram#12",
          "Two calls in one assistant turn have the same id.",
          lambda id: on_anthropic(user("Where are 41 and 42?"), assistant([use(), use(id, input={"parcel": "42"})]),
                                  user([result(), result("On the van.", id)])),
          TOOLU, TOOLU_2),
    twin("gemini-required-not-defined", "probelabs/probe#569",
          "A Gemini declaration requires a property that it does not define.",
          lambda required: on_gemini(function=declared({**schema(), "required": required})),
          ["depot", "parcel"], ["parcel"]),
    twin("vertex-enum-format-without-values", "elastic/kibana#286302",
          "A free string is declared to Gemini 3 with the `enum` format and no values.",
          lambda more: on_gemini(function=declared(schema(depot={"type": "string", **more})), url=VERTEX,
                                 model="gemini-3-flash-preview"),
          {"format": "enum", "enum": []}, {}),
    twin("kimi-forced-tool-with-default-thinking", "can1357/oh-my-pi#1077",
          "A named tool is forced on Kimi K2.6, whose thinking is on unless switched off.",
          lambda fields: on_chat(url="https://api.moonshot.ai/v1", model="kimi-k2.6",
                                 tool_choice={"type": "function", "function": {"name": NAME}}, **fields),
          {}, {"thinking": {"type": "disabled"}}),
    twin("cut-leaves-lone-surrogate", "vertesia/llumiverse#462",
          "A result is shortened in the middle of an emoji, which leaves half a surrogate pair.",
          lambda half: on_gemini(turn("user", ASK), turn("model", asks()),
                                 turn("user", answers(f"{NOTE[:33]}{half} [shortened]")), url=VERTEX),
          chr(0xD83D), ""),
    twin("deepseek-image-from-vision-tool", "nesquena/hermes-webui#2297",
          "An image from a vision tool stays in the history sent to DeepSeek, which takes text only.",
          lambda part: on_chat(user(), calls(content="", reasoning_content="Look at the label."),
                               tool([text("The label."), part]), url="https://api.deepseek.com/v1",
                               model="deepseek-v4-pro"),
          {"type": "image_url", "image_url": {"url": PNG_URL}}, text("The label reads: north depot.")),
    twin("returned-failure-marked-success", "code-yeongyu/senpi#1548",
          "A tool that returns its failure instead of throwing is reported with `is_error` false.",
          lambda flag: on_anthropic(user(), assistant([use()]), user([result("Scanner 3 is offline.", is_error=flag)])),
          False, True, {"tool": NAME, "error": True}),
    twin("cache-mark-on-empty-text", "NousResearch/hermes-agent#1216",
          "A call made without a word gets an empty text block to carry the cache mark.",
          lambda blocks: on_anthropic(user(), assistant(blocks), user([result()])),
          [text("", **CACHE), use()], [use(**CACHE)]),
    twin("xai-empty-arguments", "spiceai/spiceai#4734",
          "A call that the client adds to the history has the empty string for arguments.",
          lambda arguments: on_chat(user(), calls(name="list_depots", arguments=arguments), tool("north, south"),
                                    function=declared({"type": "object", "properties": {}}, "list_depots"),
                                    url="https://api.x.ai/v1", model="grok-2-1212"),
          "", "{}"),
    twin("cohere-message-beside-results", "sigoden/aichat#605",
          "Cohere's first chat API is sent both a message and tool results.",
          on_cohere, ASK, ""),
    twin("strict-uri-format", "can1357/oh-my-pi#206",
          "A strict function has a string with the `uri` format.",
          lambda more: on_responses(url="https://api.githubcopilot.com", model="gpt-5.3-codex", function=declared(
              {**schema(parcel={"type": "string", **more}), "additionalProperties": False}, strict=True)),
          {"format": "uri"}, {}),
    twin("gemini-signature-sent-to-claude", "NoeFabris/opencode-antigravity-auth#70",
          "After a change of model, Gemini's thought and signature go to Claude as a thinking block.",
          after_gemini, [{"type": "thinking", "thinking": "The depot list will say.", "signature": SIGNATURE}], []),
]
# fmt: on
