"""Each member of the SDKs' unions is read, or left out for a reason. After an upgrade this shows what is new."""

import typing

import pytest
from anthropic.types.beta import beta_tool_result_block_param
from openai.types.responses import ResponseInputItemParam, response_function_call_output_item_param

from wiretest.conversation.parts import Unknown
from wiretest.wires import WIRES
from wiretest.wires.labels import labels_in
from wiretest.wires.openai_responses.items import read_item

LEFT_OUT = {
    "the provider runs it": "clock_call clock_call_output code_interpreter_call file_search_call image_generation_call "
    "mcp_call mcp_list_tools program program_output web_search_call",
    "it is read as a change of tools": "additional_tools configuration_update",
    "it stands for history that the server holds": "compaction item_reference",
    "it steers the model and holds no result": "compaction_trigger current_time_reminder reasoning_deadline",
}
URL = "https://files.test/a"


def words_in(hint):
    if isinstance(hint, str):
        return {hint}
    if isinstance(hint, type) and issubclass(hint, dict):
        return words_in(typing.get_type_hints(hint)["type"])
    return {word for member in typing.get_args(hint) for word in words_in(member)}


@pytest.mark.parametrize("kind", sorted(words_in(beta_tool_result_block_param.Content)))
def test_a_block_of_an_anthropic_result_is_read(kind):
    block = {"type": kind, "text": "a", "title": "a", "tool_name": "a", "tabs": ["a"]}
    result = {"type": "tool_result", "content": [{**block, "source": {"type": "url", "url": URL}}]}
    [part] = WIRES["anthropic"].read_message({"content": [result]}, "m").parts[0].content
    assert not isinstance(part, Unknown) or "a" in labels_in("anthropic", result)


@pytest.mark.parametrize(
    "kind", sorted(words_in(response_function_call_output_item_param.ResponseFunctionCallOutputItemParam))
)
def test_a_block_of_a_responses_output_is_read(kind):
    item = {"type": "function_call_output", "output": [{"type": kind, "text": "a", "file_id": "f"}]}
    assert not isinstance(read_item(item, "i").parts[0].content[0], Unknown)


@pytest.mark.parametrize("kind", sorted(words_in(ResponseInputItemParam)))
def test_a_responses_item_is_read_or_left_out(kind):
    [part] = read_item({"type": kind, "role": "user", "content": "a", "call_id": "c"}, "i").parts
    assert isinstance(part, Unknown) == (kind in " ".join(LEFT_OUT.values()).split())
