import asyncio
import base64
import json

import pytest
from google import genai
from google.auth.credentials import AnonymousCredentials
from google.genai import errors, types
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import answered, any_json, failing, read, reply_to
from tests.support.pictures import PNG
from tests.support.sdks import gemini as agent
from tests.support.server import stand_in
from wiretest.conversation.http import Request
from wiretest.conversation.parts import Call, Data, Media, Reasoning, Text, Unknown
from wiretest.conversation.tool_calls import gather_tool_calls
from wiretest.wires import WIRES, streams
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader

WIRE = WIRES["gemini"]
URL = "/v1beta/models/gemini-3.5-flash:generateContent"
VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google/models"
ENCODED = base64.urlsafe_b64encode(PNG).decode()
ASK = {"role": "user", "parts": [{"text": "Go."}]}
CALL = Call("screenshot", {"page": "cart"})
JSON = any_json(
    "contents parts role model text thought thoughtSignature functionCall function_call functionResponse name id args "
    "response error inlineData inline_data fileData mimeType data fileUri tools functionDeclarations cachedContent "
    "partialArgs jsonPath stringValue numberValue willContinue $.a $.a[0] $[3].b candidates content index"
)


def said(*parts):
    return {"role": "model", "parts": list(parts)}


def sent(*parts):
    return {"role": "user", "parts": list(parts)}


def call(name="screenshot", **fields):
    return {"functionCall": {"name": name, **fields}}


def result(name="screenshot", **fields):
    return {"functionResponse": {"name": name, "response": {}, **fields}}


def chunks(*parts):
    return [{"candidates": [{"content": said(part)}]} for part in parts]


def parts_of(*parts):
    return WIRE.read_message(sent(*parts), "contents[0]").parts


@pytest.mark.parametrize(
    ("url", "model"),
    [
        (URL, "gemini-3.5-flash"),
        ("<API_BASE>/models/gemini-2.5-pro:streamGenerateContent?alt=sse", "gemini-2.5-pro"),
        ("models/gemini-2.5-pro%3AgenerateContent", "gemini-2.5-pro"),
        (f"{VERTEX}/gemini-3-pro:generateContent", "gemini-3-pro"),
        ("https://gateway.test/models/google/v1/tunedModels/mine:generateContent", "mine"),
        ("https://gateway.test/route:generateContent", ""),
    ],
)
def test_model_comes_from_the_path(url, model):
    exchange = read(url, {"contents": [ASK]})
    assert (exchange.wire, exchange.prompt.model) == ("gemini", model)


@pytest.mark.parametrize("path", ["models/m:countTokens", "models/m:embedContent", "cachedContents"])
def test_look_alikes_are_left_alone(path):
    assert read(f"/v1beta/{path}", {"contents": [ASK, said(call()), sent(result())]}).wire is None


def test_spellings_mix_and_paths_keep_them():
    response = {"inline_data": {"mimeType": "kept"}}
    image = {"inlineData": {"mime_type": "image/png", "data": ENCODED}, "file_data": None}
    (found,) = parts_of({"text": None, "function_response": {"name": "f", "response": response, "parts": [image]}})
    data, media = found.content
    assert (data.path, data.value) == ("contents[0].parts[0].function_response.response", response)
    assert (media.path, found.images) == ("contents[0].parts[0].function_response.parts[0]", [PNG])


def test_one_object_stands_for_a_list():
    body = {"contents": {"parts": {"text": "Go."}}, "tools": {"function_declarations": {"name": "f"}}}
    reader = Reader()
    prompt = read(URL, body, reader).prompt
    assert [(part.path, part.text) for part in prompt.messages[0].parts] == [("contents.parts", "Go.")]
    assert [(tool.path, tool.name) for tool in prompt.tools] == [("tools.function_declarations", "f")]
    assert read(URL, {"contents": [body["contents"]]}, reader).prompt.messages[0].path == "contents[0]"


@pytest.mark.parametrize("role", [None, "user", "USER", "function", "tool", "model"])
def test_results_end_the_models_turn_under_any_role(role):
    turn = [{"parts": [call()]}, {"role": role, "parts": [result()]}]
    steps = read(URL, {"contents": [ASK, *turn, *turn]}).steps
    assert [(len(step.calls), len(step.call_of)) for step in steps] == [(0, 0), (1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("error", "flagged"),
    [("no", True), ({"code": 1}, True), (True, True), (None, False), (False, False), ("", False), ({}, False)],
)
def test_only_a_meaningful_error_is_a_flag(error, flagged):
    assert parts_of(result(response={"error": error}))[0].is_error is flagged


def test_a_nested_error_is_the_tools_own_data():
    assert not parts_of(result(response={"output": {"error": "no"}}))[0].is_error


@pytest.mark.parametrize(
    ("media_type", "kind"), [("application/pdf", "document"), ("audio/wav", "audio"), ("video/mp4", "video")]
)
def test_files_are_references(media_type, kind):
    (part,) = parts_of({"fileData": {"mimeType": media_type, "fileUri": "gs://bucket/file"}})
    assert (part.kind, part.reference, part.data) == (kind, "gs://bucket/file", None)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}},
        {"inlineData": ENCODED},
        {"inlineData": {"data": ENCODED}},
        {"inlineData": {"mimeType": "image/png", "data": [137, 80]}},
        {"executableCode": {"code": "1"}},
        {"toolCall": {"id": "1"}},
        {"toolResponse": {"id": "1"}},
    ],
)
def test_foreign_malformed_and_provider_run_parts_are_unknown(part):
    assert [type(found) for found in parts_of(part)] == [Unknown]
    assert [type(found) for found in parts_of(result(parts=[part]))[0].content] == [Data, Unknown]


def test_signatures_stay_with_their_parts():
    thought, text, signature, use = parts_of(
        {"text": "Hm.", "thought": True},
        {"text": "Hi.", "thought_signature": "YQ=="},
        call() | {"thoughtSignature": "Yg=="},
    )
    assert [type(part) for part in (thought, text, signature)] == [Reasoning, Text, Reasoning]
    assert (signature.signature, use.signature, use.arguments) == ("YQ==", "Yg==", {})


def test_a_cache_hides_tools_and_sometimes_history():
    whole = read(URL, {"cached_content": "cachedContents/1", "contents": [ASK]}).prompt
    tail = read(URL, {"cachedContent": "cachedContents/1", "contents": [sent(result())]}).prompt
    assert (whole.tools_hidden, whole.stateful, tail.tools_hidden, tail.stateful) == (True, False, True, True)


def test_computer_use_hides_tools_and_search_does_not():
    assert read(URL, {"contents": [ASK], "tools": [{"computerUse": {}}]}).prompt.tools_hidden
    assert not read(URL, {"contents": [ASK], "tools": [{"googleSearch": {}}]}).prompt.tools_hidden


@pytest.mark.parametrize(
    ("made", "echoed", "answering"),
    [("", "", ""), ("", "own", "own"), ("", "", "own"), ("id", "", ""), ("id", "id", ""), ("id", "", "id")],
)
def test_calls_pair_however_ids_are_handled(made, echoed, answering):
    def numbered(write, prefix, key):
        return [write(**{key: {"n": n}}, **({"id": f"{prefix}{n}"} if prefix else {})) for n in (0, 1)]

    reader = Reader()
    reply = {"candidates": [{"content": said(*numbered(call, made, "args"))}]}
    read(URL, {"contents": [ASK]}, reader, reply)
    history = [ASK, said(*numbered(call, echoed, "args")), sent(*numbered(result, answering, "response"))]
    read(URL, {"contents": history}, reader)
    found = [(one.arguments, one.result.content[0].value) for one in gather_tool_calls(reader.exchanges)]
    assert found == [({"n": 0}, {"n": 0}), ({"n": 1}, {"n": 1})]


def test_streamed_text_is_joined_and_other_candidates_are_skipped():
    events = chunks({"text": "H", "thought": True}, {"text": "m.", "thought": True}, {"text": "Do"}, {"text": "ne."})
    events.insert(3, {"candidates": [{"index": 1, "content": said({"text": "Other."})}]})
    for body in (streams.write_sse(events).body.replace(b"\n", b"\r\n"), events):
        assert [part.text for part in reply_to(WIRE, body).parts] == ["Hm.", "Done."]


def test_a_cut_stream_gives_what_arrived():
    body = streams.write_sse(chunks(call("first"), call("second"))).body
    assert [one.name for one in reply_to(WIRE, body[:-20]).calls] == ["first"]


def test_vertex_streams_arguments_in_pieces():
    def piece(path, **value):
        return {"functionCall": {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}}

    events = chunks(
        call("book", willContinue=True) | {"thoughtSignature": "YQ=="},
        piece("$.trip.city", stringValue="Bos", willContinue=True),
        piece("$.trip.city", stringValue="ton", willContinue=True),
        piece("$.trip.city", stringValue=""),
        piece("$.seats[0].row", numberValue=0),
        piece("$.seats[1]['by window']", boolValue=False),
        piece("$.note", nullValue="NULL_VALUE"),
        {"functionCall": {}},
        call("pay", willContinue=True),
        {"functionCall": {}},
    )
    book, pay = reply_to(WIRE, events).parts
    assert book.arguments == {"trip": {"city": "Boston"}, "seats": [{"row": 0}, {"by window": False}], "note": None}
    assert (book.signature, pay.name, pay.arguments) == ("YQ==", "pay", {})


@pytest.mark.parametrize(
    ("url", "has_ids", "signed"),
    [
        (URL, True, True),
        ("/v1/models/gemini-flash-latest:generateContent", True, True),
        ("/v1/models/gemini-2.5-flash:generateContent", False, True),
        ("/v1/models/gemini-2.5-flash-lite:generateContent", False, False),
        ("/v1/models/gemini-2.0-flash:generateContent", False, False),
        (f"{VERTEX}/gemini-3-pro:generateContent", False, True),
    ],
)
def test_scripted_ids_and_signatures_follow_the_model(url, has_ids, signed):
    response = WIRE.write_reply(read(url, {"contents": [ASK]}), Draft(0, [CALL, CALL]))
    first, second = types.GenerateContentResponse.model_validate_json(response.body).parts
    assert (first.function_call.id != second.function_call.id) is has_ids
    assert (bool(first.thought_signature), second.thought_signature) == (signed, None)


def test_a_stream_without_alt_sse_is_a_json_array():
    exchange = read(URL.replace(":generate", ":streamGenerate"), {"contents": [ASK]})
    candidates = [chunk["candidates"][0] for chunk in json.loads(WIRE.write_reply(exchange, Draft(0, ["aaa"])).body)]
    assert [candidate.get("finishReason") for candidate in candidates] == [None, None, "STOP"]


@pytest.mark.parametrize("stream", [False, True])
def test_automatic_function_calling_in_a_chat(stream):
    def screenshot(page: str):
        raise TimeoutError(f"{page} timed out")

    with stand_in(CALL) as server, agent.connect(server.url) as client:
        config = {"tools": [screenshot], "thinking_config": {"include_thoughts": True}}
        chat = client.chats.create(model=agent.MODEL, config=config)
        replies = list(chat.send_message_stream("Go.")) if stream else [chat.send_message("Go.")]
    assert "".join(part.text for reply in replies for part in reply.parts if part.text and not part.thought) == "Done."
    (found,) = answered(server)
    assert found.is_error
    assert "cart timed out" in found.text


def test_vertex_through_the_sdk():
    credentials = AnonymousCredentials()
    credentials.token = "dummy"
    with stand_in(CALL) as server:
        options = {"project": "p", "location": "global", "http_options": {"base_url": server.url}}
        with genai.Client(vertexai=True, credentials=credentials, **options) as client:
            config = {"tools": [{"function_declarations": [{"name": "screenshot"}]}]}
            chat = client.chats.create(model=agent.MODEL, config=config)
            (made,) = chat.send_message("Go.").function_calls
            reply = chat.send_message(types.Part.from_function_response(name=made.name, response={"output": "ok"}))
    assert "/publishers/google/" in server.received[0].path
    assert (reply.text, [found.name for found in answered(server)]) == ("Done.", ["screenshot"])


def test_the_agent_moves_images_for_gemini_2():
    with stand_in(CALL) as server:
        assert asyncio.run(agent.arun(url=server.url, model="gemini-2.5-flash", stream=True)) == "Done."
    results, moved = Reader().add(server.received[-1]).steps[-1].answer
    assert (results.parts[0].media, [(type(part), part.data) for part in moved.parts]) == ([], [(Media, PNG)])


def test_errors_reach_the_sdk():
    with failing(429) as server, pytest.raises(errors.ClientError) as caught:
        agent.run(url=server.url)
    assert (caught.value.code, caught.value.status, caught.value.message) == (429, "RESOURCE_EXHAUSTED", "Scripted.")


def test_side_endpoints():
    with stand_in() as server, agent.connect(server.url) as client:
        assert client.models.count_tokens(model=agent.MODEL, contents="Go.").total_tokens > 0
        model = client.models.get(model=agent.MODEL)
    assert (model.name, model.input_token_limit > 0) == (f"models/{agent.MODEL}", True)
    assert WIRE.answer_side_request(Request("GET", "https://api.openai.com/v1/models/gpt-5")) is None


@given(st.lists(JSON, max_size=4), JSON)
def test_readers_accept_any_json(values, other):
    parts = [*values, call(), {"functionCall": {"partialArgs": values}}, result(parts=other)]
    exchange = read(URL, {"contents": [other, sent(*parts)], "tools": other}, reply=[other, *chunks(*parts)])
    assert exchange.tool_results
    assert exchange.reply.calls


@given(st.lists(st.lists(st.sampled_from([".a", ".b", "[0]", "[1]", "[7]"]), max_size=4), max_size=6), st.booleans())
def test_argument_paths_may_contradict_each_other(paths, more):
    pieces = [{"jsonPath": "$" + "".join(path), "stringValue": "x", "willContinue": more} for path in paths]
    (found,) = reply_to(WIRE, chunks(call(partialArgs=pieces))).calls
    assert bool(found.arguments) == any(paths)
