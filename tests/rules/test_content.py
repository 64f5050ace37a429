import json

from tests.rules import providers as at
from tests.rules.judging import cases, then, verdicts
from tests.rules.providers import chat_result, claude_result, responses_result
from wiretest.rules import examples as ex

MALFORMED = "malformed-result error rejected"


@cases(
    whitespace_alone=(then(ex.anthropic(), ex.user(ex.text(" "))), "empty-text error rejected"),
    whitespace_beside_a_call=(ex.anthropic(said=[ex.text("\n\n"), ex.tool_use()]), "empty-text warning rejected"),
    blank_on_converse=(ex.converse(ex.converse_result(), {"text": " "}), "empty-text error rejected"),
    blank_converse_result=ex.converse(ex.converse_result({"text": ""})),
    empty_block_in_a_result=(claude_result([ex.text(""), ex.text("Done.")]), "empty-text warning rejected"),
    empty_gemini_part=(then(ex.gemini(), {"role": "user", "parts": [{"text": ""}]}), "empty-text warning rejected"),
    empty_prefill=then(ex.anthropic(), {"role": "assistant", "content": ""}),
    empty_success=claude_result(""),
    success_without_content=ex.anthropic({"type": "tool_result", "tool_use_id": "toolu_1"}),
    no_blocks=(then(ex.anthropic(), {"role": "user", "content": []}), "empty-message error rejected"),
    no_parts=(then(ex.gemini(), {"role": "user", "parts": []}), "empty-message error rejected"),
    null_assistant=(ex.chat({"role": "assistant", "content": None}, ex.user()), "empty-message error rejected"),
    empty_failure_on_converse=(
        ex.converse({"toolResult": {"toolUseId": "tooluse_1", "content": [], "status": "error"}}),
        "empty-error-result warning rejected",
    ),
    null_content=(chat_result(None), MALFORMED),
    null_output=(responses_result(None), MALFORMED),
    string_for_gemini=(ex.gemini([ex.gemini_response(response="Done.")]), MALFORMED),
    list_for_converse=(ex.converse(ex.converse_result({"json": [1]})), MALFORMED),
    empty_object_beside_parts=ex.gemini([ex.gemini_response(response={}, parts=[ex.inline_data()])]),
    whole_emoji=claude_result("Done \U0001f600"),
    half_an_emoji_in_json=(
        ex.gemini([ex.gemini_response(response={"a": "\udc80"})]),
        "lone-surrogate warning rejected",
    ),
    ref_to_a_part=ex.gemini(
        [
            ex.gemini_response(
                response={"image": {"$ref": "a.png"}},
                parts=[{"inlineData": {**ex.inline_data()["inlineData"], "displayName": "a.png"}}],
            )
        ]
    ),
)
def test_content(example, expected):
    assert verdicts(example) == expected


ESCAPED = "escaped-text warning lost"
WORDS = {"title": "買い物かごは空です"}


@cases(
    japanese=(at.chat_result(json.dumps(WORDS)), ESCAPED),
    inside_a_value=(ex.gemini([ex.gemini_response(response={"output": json.dumps(WORDS)})]), ESCAPED),
    as_a_value=ex.gemini([ex.gemini_response(response=WORDS)]),
    unescaped=at.chat_result(json.dumps(WORDS, ensure_ascii=False)),
    accents_and_emoji=at.chat_result(json.dumps("Café “crème” 🙂🙂🙂")),
    a_word_in_a_long_text=at.chat_result(json.dumps([WORDS, "The cart is empty. " * 50])),
    a_pattern=at.chat_result(r"[\u4e00-\u9fff\uac00-\ud7af]"),
)
def test_escapes(example, expected):
    assert verdicts(example) == expected
