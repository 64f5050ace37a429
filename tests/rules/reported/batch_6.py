"""Thirty faults from public bug reports, each with its good twin. Composed and model-labelled."""

import json

from tests.rules.reported.cases import PNG_BASE64, PNG_URL, Case, Post, blank_picture, twin
from tests.rules.reported.parcels import (
    ASK,
    CACHE,
    CALL,
    CALL_2,
    IMAGE,
    NAME,
    SIGNATURE,
    THINKING,
    TOOLU,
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
    message,
    on_anthropic,
    on_chat,
    on_converse,
    on_gemini,
    on_responses,
    output,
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


def screenshots(height):
    turns = [user("Page through the depot list.")]
    for page in range(21):
        id = f"{TOOLU[:-2]}{page:02}"
        turns += [
            assistant([use(id, input={"parcel": str(page)})]),
            user([result([blank_picture(200 + page, height)], id)]),
        ]
    return on_anthropic(*turns)


def depots(count):
    return [declared(name=f"find_in_depot_{number}") for number in range(count)]


def signed(keep):
    said = calls()
    said["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": SIGNATURE}}
    fields = {"url": "https://generativelanguage.googleapis.com/v1beta/openai", "model": "gemini-3.5-flash"}
    return [on_chat(reply=completion(said), **fields), on_chat(user(), said if keep else calls(), tool(), **fields)]


def vertex_fallback(signature):
    asked, fields = turn("user", ASK), {"model": "gemini-3-flash-preview"}
    return [
        on_gemini(reply=candidate(turn("model", asks(thoughtSignature=SIGNATURE))), **fields),
        on_gemini(
            asked, turn("model", asks(thoughtSignature=signature)), turn("user", answers()), url=VERTEX, **fields
        ),
    ]


def computer(more):
    call = {
        "type": "computer_call",
        "id": "cu_" + "0a7c" * 12,
        "call_id": CALL,
        "status": "completed",
        "pending_safety_checks": [],
        "actions": [{"type": "screenshot"}],
        **more,
    }
    shot = {
        "type": "computer_call_output",
        "call_id": CALL,
        "output": {"type": "computer_screenshot", "image_url": PNG_URL},
    }
    return on_responses(user(), call, shot, tools=[{"type": "computer"}], model="gpt-5.4")


def on_ollama(properties):
    function = declared({"type": "object", "properties": properties, "required": []}, "list_depots")
    body = {"model": "llama3.2", "messages": [user()], "tools": [{"type": "function", "function": function}]}
    return Post("http://localhost:11434/api/chat", body)


DEEPSEEK = {"url": "https://api.deepseek.com", "model": "deepseek-v4-pro"}
DEEPSEEK_MESSAGES = {"url": "https://api.deepseek.com/anthropic", "model": "deepseek-v4-pro"}
KIMI = {"url": "https://openrouter.ai/api/v1", "model": "moonshotai/kimi-k2.5"}
THOUGHT = {"type": "thinking", "thinking": "The depot list will say.", "signature": "5f0c2a9e-41d7-4b1a-9c3e"}
REASONED = calls(content="", reasoning_content="The depot list will say.")
DETAILS = [{"type": "reasoning.text", "text": "The depot list will say.", "format": "unknown", "index": 0}]
PROMPT = "You track parcels."
STRINGS = {"type": "array", "items": {"type": "string"}}
PAGE = "Page: heading 'Parcel 41', button 'Redirect'."
SHOT = user([text("The tool's screenshot:"), {"type": "image_url", "image_url": {"url": PNG_URL}}])

# fmt: off
CASES = [
    twin("claude-aborted-call-unanswered", "earendil-works/pi#3344",
          "An aborted call stays in the history with no result.",
          lambda answer: on_anthropic(user(), assistant([use()]), user([*answer, text("Never mind, try 42.")])),
          [], [result("Aborted by the user.", is_error=True)]),
    twin("chat-result-outlives-its-call", "OpenMinis/OpenMinis#293",
          "After an interruption a tool message is left without the call it answers.",
          lambda call: on_chat(user(), *call, tool("Error: interrupted."), user("Please go on."), **DEEPSEEK),
          [], [REASONED]),
    twin("responses-call-id-of-94", "Blockether/vis#152",
          "A fallback replays another provider's call id of 94 characters to Azure.",
          lambda id: on_responses(user(), item(id), output(id=id), url="https://parcels.openai.azure.com/openai/v1",
                                  model="gpt-5.6-sol"),
          (CALL + CALL_2[5:] * 3)[:94], CALL),
    twin("converse-system-text-is-a-list", "Fast-Editor/Lynkr#76",
          "Cache marking turns the system prompt into blocks, which are then wrapped as Converse text.",
          lambda system: on_converse(system=[{"text": system}]), [text(PROMPT, **CACHE)], PROMPT),
    Case("converse-anthropic-cache-mark", "cline/cline#12928",
         "Converse is sent a stray `cache_control` and no cache point, so nothing is cached.",
         on_converse(user([{"text": ASK}]), assistant([tool_use()]), user([tool_result()]), **CACHE),
         on_converse(user([{"text": ASK}]), assistant([tool_use()]),
                     user([tool_result(), {"cachePoint": {"type": "default"}}])), "any"),
    twin("claude-type-in-typescript-notation", "s-stefanov/actual-mcp#26",
          "A schema for Claude names `string[]` as a type.",
          lambda depot: on_anthropic(tools=[declared(schema(depot=depot), key="input_schema")]),
          {"type": ["string", "string[]"]}, {"oneOf": [{"type": "string"}, STRINGS]}),
    twin("openrouter-kimi-reasoning-text-dropped", "earendil-works/pi#989",
          "Kimi's plain-text reasoning details are dropped, since only encrypted ones are kept.",
          lambda more: [on_chat(reply=completion(calls(reasoning_details=DETAILS)), **KIMI),
                        on_chat(user(), calls(**more), tool(), **KIMI)],
          {}, {"reasoning_details": DETAILS}),
    twin("mistral-text-beside-call", "github/copilot-cli#4884",
          "An assistant message for Mistral has both text and a call.",
          lambda words: on_chat(user(), calls("aB3dE6gH9", content=words), tool(id="aB3dE6gH9"),
                                url="https://api.mistral.ai/v1", model="devstral-latest"),
          "I will look it up.", "", "any"),
    twin("gemini-array-without-items", "weave-os/router#83",
          "An array in a Gemini declaration has no `items`.",
          lambda listed: on_gemini(function=declared(schema(depots=listed)), model="gemini-3.1-flash-lite-preview"),
          {"type": "array"}, STRINGS),
    twin("gemini-items-on-string", "NousResearch/hermes-agent#38972",
          "A string in a Gemini declaration has `items`.",
          lambda depot: on_gemini(function=declared(schema(depot=depot))),
          {**STRINGS, "type": "string"}, {"type": "string"}),
    twin("qwen-required-tool-with-thinking", "cloudwego/eino#994",
          "A tool call is required of Qwen while its thinking is on.",
          lambda choice: on_chat(url="https://dashscope.aliyuncs.com/compatible-mode/v1", model="qwen3.5-plus",
                                 enable_thinking=True, tool_choice=choice),
          "required", "auto"),
    twin("converse-forced-tool-with-thinking", "can1357/oh-my-pi#341",
          "A tool call is forced on Claude through Converse while thinking is on.",
          lambda choice: on_converse(toolConfig={**config(), "toolChoice": {choice: {}}},
                                     model="us.anthropic.claude-sonnet-4-6", inferenceConfig={"maxTokens": 4096},
                                     additionalModelRequestFields=THINKING),
          "any", "auto"),
    twin("claude-replayed-name-past-200", "anthropics/claude-code#2673",
          "A call whose made-up name is over 200 characters long is replayed as it came.",
          lambda name: on_anthropic(user(), assistant([use(name=name)]),
                                    user([result("No such tool.", is_error=True)])),
          NAME + "_then_the_next" * 15, NAME + "_then_the_next"),
    twin("deepseek-history-reasoning-switched-off", "rikkahub/rikkahub#1587",
          "A setting strips reasoning from the history, including DeepSeek's call turns.",
          lambda said: [on_chat(reply=completion(REASONED), **DEEPSEEK), on_chat(user(), said, tool(), **DEEPSEEK)],
          calls(content=""), REASONED),
    twin("deepseek-messages-thinking-dropped", "decolua/9router#2397",
          "On DeepSeek's Messages endpoint a call is replayed without its thinking block.",
          lambda kept: [on_anthropic(reply=message(THOUGHT, use(CALL)), **DEEPSEEK_MESSAGES, **THINKING),
                        on_anthropic(user(), assistant([*kept, use(CALL)]), user([result(id=CALL)]),
                                     **DEEPSEEK_MESSAGES, **THINKING)],
          [], [THOUGHT]),
    twin("gemini-signature-sent-to-vertex", "alphaXiv/agents#61",
          "A signature issued by the Gemini API is replayed to Vertex after a fallback.",
          vertex_fallback, SIGNATURE, "skip_thought_signature_validator", "any"),
    twin("gemini-chat-extra-content-dropped", "tinyhumansai/openhuman#3548",
          "On Gemini's Chat endpoint a call is replayed without the `extra_content` that held its signature.",
          signed, False, True),
    twin("responses-computer-call-action", "Yeachan-Heo/gajae-code#978",
          "A stored computer call is replayed with an `action` field that the input does not take.",
          computer, {"action": {"type": "screenshot"}}, {}, "any"),
    twin("whole-mcp-result-stringified", "sbluemin/fleet-harness#1134",
          "A result with a screenshot is serialised whole into one text block.",
          lambda block: on_anthropic(user(), assistant([use()]), user([result([block])])),
          text(json.dumps({"content": [{"type": "image", "data": PNG_BASE64, "mimeType": "image/png"}]})), IMAGE),
    twin("converse-error-status-not-passed", "langchain-ai/langchain-aws#146",
          "A failed tool's status is not passed on to Converse.",
          lambda status: on_converse(user([{"text": ASK}]), assistant([tool_use()]),
                                     user([tool_result({"text": "The depot list is locked."}, **status)])),
          {}, {"status": "error"}, {"tool": NAME, "error": True}),
    twin("chat-two-results-for-one-id", "charmbracelet/crush#3121",
          "Two calls that came with one id are both replayed, each with a result under that id.",
          lambda ids: on_chat(user(), calls(*ids), *[tool(id=id) for id in ids]), [CALL, CALL], [CALL], "any"),
    twin("strict-object-left-open", "Soju06/codex-lb#658",
          "A strict function's object does not set `additionalProperties` to false.",
          lambda more: on_responses(function=declared({**schema(), **more}, strict=True)),
          {}, {"additionalProperties": False}),
    twin("kimi-name-with-bad-first-character", "MoonshotAI/kimi-cli#2164",
          "A tool name for Kimi does not start with a letter.",
          lambda name: on_chat(function=declared(name=name), url="https://api.kimi.com/coding/v1",
                               model="kimi-for-coding"),
          "24h_find_parcel", "find_parcel_24h", "any"),
    twin("xai-695-tools", "router-for-me/CLIProxyAPI#5214",
          "Flattening tool namespaces gives xAI 695 functions.",
          lambda count: on_responses(tools=[{"type": "function", **function} for function in depots(count)],
                                     url="https://api.x.ai/v1", model="grok-4.5"),
          695, 47),
    twin("chat-325-tools", "vishalmysore/Tools4AI#16",
          "Every known action is offered to OpenAI at once, 325 in all.",
          lambda count: on_chat(tools=[{"type": "function", "function": function} for function in depots(count)],
                                model="gpt-4o"),
          325, 20),
    twin("ollama-properties-as-list", "ollama/ollama#10328",
          "A tool with no parameters has an empty list for `properties`.",
          on_ollama, [], {}),
    twin("only-last-block-forwarded", "openJiuwen-ai/agent-core#290",
          "Of a result with page text and a screenshot, only the last block reaches the model.",
          lambda words: on_chat(user(), calls(), tool(words), SHOT),
          "A screenshot follows.", f"{PAGE}\nA screenshot follows.", {"tool": NAME, "text": PAGE}),
    twin("gemini-stray-second-response", "google-gemini/gemini-cli#26956",
          "A function response with no call follows another function response.",
          lambda stray: on_gemini(turn("user", ASK), turn("model", asks(thoughtSignature=SIGNATURE)),
                                  turn("user", answers()), *stray, model="gemini-3.1-pro-preview-customtools"),
          [turn("user", answers("On the van.", id="k7d2m9qa"))], []),
    twin("joined-responses-ids-sent-to-claude", "huggingface/tau#385",
          "A Responses call id and item id, joined by a bar, are replayed to Claude.",
          lambda id: on_anthropic(user(), assistant([use(id)]), user([result(id=id)])),
          f"{CALL}|fc_{'0a7c' * 12}", CALL),
    twin("many-screenshots-over-2000-pixels", "gsd-build/gsd-2#3075",
          "A session gathers 21 screenshots that are each more than 2000 pixels tall.",
          screenshots, 2400, 1500),
]
# fmt: on
