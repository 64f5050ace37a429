import json

from tests.rules import providers as at
from tests.rules.judging import cases, verdicts
from wiretest.rules import examples as ex


def repeated(arguments, made='{"page": "cart", "zoom": null}'):
    example = ex.chat(ex.chat_turn(ex.chat_call(arguments=arguments)), ex.tool_message())
    return example.after(ex.chat_reply(ex.chat_call(arguments=made)))


SECOND = ex.chat_call("call_2", arguments='{"page": "cart"}')
MALFORMED = "malformed-arguments error rejected"


@cases(
    respaced=repeated('{ "zoom":null,"page":"cart" }'),
    defaults_added=repeated('{"page": "cart", "full": true}'),
    edited=(repeated('{"page": "home"}'), "arguments-changed warning lost"),
    emptied=(repeated(""), "arguments-changed error lost"),
    encoded_twice=(repeated(json.dumps('{"page": "cart"}')), "malformed-arguments error lost"),
    python_repr=(repeated("{'page': 'cart'}"), "malformed-arguments error lost"),
    glued=(repeated('{"page": "cart"}{"page": "home"}'), "malformed-arguments error lost"),
    broken_by_the_model=repeated('{"page": ', made='{"page": '),
    repaired_by_the_client=repeated("{}", made='{"page": '),
    object_on_chat=(ex.chat(ex.chat_turn(ex.chat_call(arguments={})), ex.tool_message()), MALFORMED),
    object_on_responses=(ex.responses(ex.function_call(arguments={}), ex.function_output()), MALFORMED),
    list_for_claude=(ex.anthropic(said=[ex.tool_use(input=[])]), MALFORMED),
    string_for_gemini=(ex.gemini(said=[ex.gemini_call(args="{}")]), MALFORMED),
    string_for_ollama=(at.ollama("{}"), MALFORMED),
    parallel_calls_as_turns=ex.chat(
        ex.chat_turn(content="Both."), ex.tool_message(), ex.chat_turn(SECOND), ex.tool_message(id="call_2")
    ).after(ex.chat_reply(ex.chat_call(), SECOND, content="Both.")),
    identical_calls_merged=ex.chat().after(ex.chat_reply(ex.chat_call(), ex.chat_call("call_2"))),
    old_turn_shortened=ex.chat(
        ex.chat_turn(), ex.tool_message(), {"role": "assistant", "content": "Fine."}, ex.user()
    ).after(ex.chat_reply(ex.chat_call(arguments='{"page": "cart"}'), SECOND, content="Both.")),
)
def test_the_models_calls(example, expected):
    assert verdicts(example) == expected
