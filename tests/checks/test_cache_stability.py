import copy
import json
import random
import re

import pytest

from tests.rules.test_judge import ODD_VALUES, slots_in
from tests.support.histories import AGENTS, Sent, conversation, traffic, verdicts
from tests.support.sdks import PROMPT
from wiretest import Call, Session
from wiretest.checks.cache_stability import check_cache_stable
from wiretest.conversation.http import Request, Response
from wiretest.rules import RULES, prefix_blocks
from wiretest.wires.reader import Reader

every_wire = pytest.mark.parametrize("wire", AGENTS)
UNSTABLE = "cache-prefix-unstable warning"
MARK = {"cache_control": {"type": "ephemeral"}}


def failure(*sent):
    with pytest.raises(AssertionError) as raised:
        traffic(*sent).assert_cache_stable()
    return str(raised.value)


def is_quiet(*sent):
    traffic(*sent).assert_cache_stable()
    return verdicts(*sent) == []


@every_wire
@pytest.mark.parametrize("stream", [False, True])
def test_a_real_sdks_loop_is_stable(wire, stream):
    with Session() as session:
        session.script(Call("screenshot"), Call("screenshot", {"page": "cart"}), "Done.")
        AGENTS[wire].run(stream=stream)
        session.assert_cache_stable()
    assert session.findings == []


@every_wire
def test_one_request_or_two_unrelated_ones_are_nothing_to_check(wire):
    first = conversation(wire)[0]
    assert failure().startswith("nothing to check: of 0 model requests")
    assert failure(first, first).startswith("nothing to check: of 2 model requests")


@every_wire
@pytest.mark.parametrize("where", ["system", "first message"])
def test_a_clock_fails_and_warns(wire, where):
    sent = conversation(wire)
    for second, one in enumerate(sent):
        if where == "system":
            one.instruct(f"Be brief. It is 2027-01-02T09:15:0{second}Z.")
        else:
            one.replace(PROMPT, f"{PROMPT} It is 9:1{second} AM.")
            one.cache_history()
    message = failure(*sent)
    assert message.startswith(f"{wire}, request 2 does not extend request 1: ")
    assert re.search(r"was .*(:00Z|:10 AM).*\n  sent .*(:01Z|:11 AM)", message)
    assert ("lost  the cache from the system prompt on" in message) == (where == "system")
    assert "the same happens in 1 later request" in message
    assert verdicts(*sent) == [UNSTABLE]


@every_wire
def test_a_meant_change_fails_and_does_not_warn(wire):
    sent = conversation(wire)
    sent[2].instruct("Be thorough.")
    assert "request 3 does not extend request 2: the system prompt was changed" in failure(*sent)
    assert verdicts(*sent) == []


def with_schema(wire, *schemas):
    sent = conversation(wire)
    for one, schema in zip(sent, schemas, strict=True):
        one.body = json.loads(re.sub(r'"properties": \{"page": \{[^{}]*\}\}', schema, json.dumps(one.body)))
    return sent


@every_wire
@pytest.mark.parametrize(
    "later",
    [
        '"properties": {"b": {}, "a": {}}, "required": ["a", "b"]',
        '"properties": {"a": {}, "b": {}}, "required": ["b", "a"]',
    ],
    ids=["keys", "required"],
)
def test_order_within_a_schema_counts(wire, later):
    first = '"properties": {"a": {}, "b": {}}, "required": ["a", "b"]'
    sent = with_schema(wire, first, first, later)
    assert re.search(r"a tool has the same .* order(?s:.*)lost  the whole cache", failure(*sent))
    assert UNSTABLE in verdicts(*sent)


@every_wire
def test_key_order_counts_in_a_calls_input(wire):
    sent = conversation(wire)
    as_text = wire in ("openai-chat", "openai-responses", "cohere")
    page, more = (r"\"page\":\"checkout\"", r"\"n\":1") if as_text else ('"page": "checkout"', '"n": 1')
    sent[1].replace(page, f"{page},{more}")
    sent[2].replace(page, f"{more},{page}")
    sent[2].cache_history()
    assert "keys in another order" in failure(*sent)
    assert verdicts(*sent) == [UNSTABLE]


def with_keys_reversed(value):
    if isinstance(value, list):
        return [*map(with_keys_reversed, value)]
    if not isinstance(value, dict):
        return value
    is_schema = "properties" in value
    return value if is_schema else {key: with_keys_reversed(value[key]) for key in reversed(value)}


@every_wire
def test_key_order_counts_nowhere_else(wire):
    sent = conversation(wire)
    sent[2].body = with_keys_reversed(sent[2].body)
    assert is_quiet(*sent)


@every_wire
def test_a_pruned_result_names_its_place(wire):
    sent = conversation(wire)
    sent[2].replace("timed out", "[cleared]")
    message = failure(*sent)
    assert re.search(
        r"an earlier message was changed\n  at    \w+\[\d\].*\n  was .*timed out.*\n  sent .*cleared", message
    )
    assert re.search(r"lost  the cache from \w+\[\d\] on: [12] of \d earlier messages", message)


def test_a_changed_image_is_shown_as_a_label():
    sent = conversation("anthropic")
    del sent[2].history[2]["content"][-1]
    assert re.search(r"was .*<image/png \d+x\d+", failure(*sent))


@pytest.mark.parametrize(
    ("wire", "fields", "lost"),
    [
        ("anthropic", {"model": "claude-opus-4-8"}, "the whole cache"),
        ("anthropic", {"speed": "fast"}, "the cache from the system prompt on"),
        ("anthropic", {"tool_choice": {"type": "any"}}, "the cache of 3 earlier messages"),
        ("anthropic", {"output_config": {"effort": "low"}}, "the cache of 3 earlier messages"),
        ("anthropic", {"thinking": {"type": "adaptive"}}, "the cache of 3 earlier messages"),
        ("anthropic", {"output_config": {"effort": "high"}, "tool_choice": {"type": "auto"}, "max_tokens": 9}, None),
        ("openai-chat", {"prompt_cache_key": "b"}, "the whole cache"),
        ("openai-chat", {"tool_choice": "none", "service_tier": "auto"}, None),
        ("openai-responses", {"reasoning": {"effort": "low"}}, "the whole cache"),
        ("openai-responses", {"text": {"verbosity": "low"}}, "the whole cache"),
    ],
)
def test_settings(wire, fields, lost):
    sent = conversation(wire)
    for one in sent:
        one.cache_history()
    sent[2].body |= fields
    assert f"lost  {lost}" in failure(*sent) if lost else is_quiet(*sent)


def test_a_setting_loses_nothing_where_no_message_is_cached():
    sent = conversation("anthropic")
    sent[2].body["tool_choice"] = {"type": "any"}
    assert is_quiet(*sent)


def test_a_clock_after_the_last_mark_does_not_warn():
    sent = conversation("anthropic")
    for second, one in enumerate(sent):
        one.body["system"].append({"type": "text", "text": f"It is 09:15:0{second}."})
    assert verdicts(*sent) == []
    sent[2].cache_history()
    assert verdicts(*sent) == [UNSTABLE]


def test_marks_move_and_strings_become_blocks():
    sent = conversation("anthropic")
    sent[0].history[0]["content"] = [{"type": "text", "text": PROMPT, **MARK}]
    sent[1].history[-1]["content"][0] |= MARK
    sent[1].body["system"] = "Be brief."
    sent[2].body["tools"] = [
        {**sent[2].body["tools"][0], **MARK},
        {"name": "later", "input_schema": {"type": "object"}, "defer_loading": True},
    ]
    sent[2].say("system", "Hurry.")
    assert is_quiet(*sent)
    sent = conversation("bedrock-converse")
    point = {"cachePoint": {"type": "default"}}
    sent[0].history[0]["content"].append(point)
    sent[1].history[-1]["content"].insert(1, point)
    sent[1].body["toolConfig"]["tools"].append(point)
    assert is_quiet(*sent)


def rounds(count, start=0, **fields):
    """A Chat conversation with a call in each round."""
    history, sent = [{"role": "user", "content": PROMPT}], []
    tools = [{"type": "function", "function": {"name": "look"}}]
    for number in range(start, start + count):
        call = {"id": f"call_{number}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        turn = {"role": "assistant", "tool_calls": [call]}
        body = copy.deepcopy({"model": "gpt-5", "tools": tools, **fields, "messages": history})
        sent.append(Sent("openai-chat", "https://api.openai.com/v1/chat/completions", body, reply_of(turn)))
        history += [turn, {"role": "tool", "tool_call_id": call["id"], "content": f"Page {number}."}]
    return sent


def reply_of(turn):
    return json.dumps({"choices": [{"message": turn}]}).encode()


def test_compaction_is_no_fault_and_a_sliding_window_is():
    sent = rounds(4)
    del sent[3].history[1:5]
    assert "earlier turns were dropped" in failure(*sent)
    assert verdicts(*sent) == []
    sent[3].history.insert(1, {"role": "user", "content": "So far: two pages."})
    assert is_quiet(*sent)
    sent[3].body["tools"] = [*sent[3].body["tools"], {"type": "function", "function": {"name": "pay"}}]
    assert "the tool pay was added" in failure(*sent)


def test_a_summary_may_be_a_turn_of_the_models():
    sent = rounds(3)
    sent[2].history[1:3] = [sent[2].message("assistant", "So far: a page."), sent[2].message("user", "Go on.")]
    assert is_quiet(*sent)


def test_a_clock_is_no_summary():
    sent = rounds(4)
    del sent[3].history[1:5]
    sent[2].history[0]["content"] = sent[1].history[0]["content"] = sent[0].history[0]["content"] = "At 10:00, go."
    sent[3].history[0]["content"] = "At 10:01, go."
    assert "request 4 does not extend request 3" in failure(*sent)


@pytest.mark.parametrize("seed", range(10))
def test_interleaved_conversations_are_told_apart(seed):
    rng = random.Random(seed)
    runs = [rounds(4, 10 * number, prompt_cache_key=str(number)) for number in range(3)]
    faulty = runs[0][-1]
    order = rng.sample([0, 1, 2], counts=[4] * 3, k=12)
    sent = [runs[number].pop(0) for number in order]
    assert is_quiet(*sent)
    faulty.history[2]["content"] = "Other."
    *_, before, last = (index + 1 for index, number in enumerate(order) if number == 0)
    assert f"request {last} does not extend request {before}:" in failure(*sent)


@every_wire
def test_side_requests_are_left_alone(wire):
    sent = conversation(wire)
    title, summary, question = copy.deepcopy([sent[0], sent[1], sent[1]])
    title.reply = summary.reply = question.reply = sent[1].reply
    title.replace(PROMPT, "Name this chat.")
    summary.body.pop("toolConfig", None)
    summary.body.pop("tools", None)
    for one in (title, summary, question):
        one.instruct("Sum up.")
        one.say("user", "Be quick.")
    traffic(sent[0], title, summary, sent[1], question, sent[2]).assert_cache_stable()


def test_a_chat_without_calls_is_linked_by_the_models_words():
    def chat(system, *words):
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(words[:-1])]
        body = {"model": "gpt-5", "messages": [{"role": "system", "content": system}, *messages]}
        return Sent("openai-chat", rounds(1)[0].url, body, reply_of({"role": "assistant", "content": words[-1]}))

    first, other = chat("A", "Hi.", "Hello."), chat("B", "Hi.", "Hello.")
    assert is_quiet(first, other, chat("A", "Hi.", "Hello.", "Bye.", "Bye."), chat("B", "Hi.", "Hello.", "So?", "No."))
    assert "an earlier message was changed" in failure(first, chat("A", "Hey.", "Hello.", "Bye.", "Bye."))
    assert "nothing to check" in failure(first, chat("C", "Hi.", "An example.", "Bye.", "Bye."))


@pytest.mark.parametrize("state", [{"previous_response_id": "resp_1"}, {"conversation": "conv_1"}])
def test_with_history_on_the_server_the_rest_is_compared(state):
    def asked(instructions, **fields):
        body = {"model": "gpt-5", "instructions": instructions, "input": f"Go on {len(fields)}.", **fields}
        return Sent("openai-responses", "https://api.openai.com/v1/responses", body, b'{"id": "resp_1", "output": []}')

    first = asked("Be brief.", **({} if "previous_response_id" in state else state))
    assert is_quiet(first, asked("Be brief.", **state, store=True))
    assert "the history that the server holds" in failure(first, asked("Be slow.", **state))


@pytest.mark.parametrize(("clock", "is_stable"), [("10:00:00", True), ("10:00:01", False)])
def test_a_flat_prompt(clock, is_stable):
    reader = Reader()
    for prompt, answer in [
        ("10:00:00\nUSER: Hi.\nASSISTANT:", "Hello."),
        (f"{clock}\nUSER: Hi.\nASSISTANT: Hello.\nUSER: Bye.\nASSISTANT:", "Bye."),
    ]:
        example = RULES["call-not-in-prompt"].good
        body = json.dumps({**example.body, "stdin": f"It is {prompt}"}).encode()
        reader.add(
            Request("POST", example.url, {}, body),
            Response(200, {}, json.dumps({"stdout": answer, "exit_code": 0}).encode()),
        )
    failures = check_cache_stable(reader.exchanges)
    assert failures == [] if is_stable else "was   It is 10:00:00" in failures[0]


def test_no_secret_is_shown_even_in_part(monkeypatch):
    key = "sk-proj-" + "Ab3" * 30
    monkeypatch.setenv("OPENAI_API_KEY", key)
    sent = rounds(2)
    sent[0].history[0]["content"], sent[1].history[0]["content"] = f"Use {key} now.", f"Use {key} later."
    assert "Ab3" not in failure(*sent)


def test_messages_that_are_sent_as_before_are_not_read_again(monkeypatch):
    read, message = [], prefix_blocks.Prefix.message
    monkeypatch.setattr(prefix_blocks.Prefix, "message", lambda self, at: read.append(at) or message(self, at))
    sent = rounds(30)
    for one in sent:
        one.history[-1] |= MARK
    assert is_quiet(*sent)
    assert 0 < len(read) < 10 * len(sent)


@every_wire
def test_damaged_requests_get_messages_that_can_be_shown(wire):
    rng, whole, failed = random.Random(0), conversation(wire), 0
    for _ in range(100):
        sent = copy.deepcopy(whole)
        for _ in range(rng.randint(1, 3)):
            owner, key = rng.choice([*slots_in(rng.choice(sent).body)])
            owner[key] = copy.deepcopy(rng.choice([*ODD_VALUES, "\x1b[2J", owner]))
        read = traffic(*sent)
        failures = check_cache_stable(read.exchanges)
        failed += bool(failures)
        assert "".join([*failures, *map(str, read.findings)]).replace("\n", "").isprintable()
    assert failed > 50
