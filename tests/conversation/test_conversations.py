"""Which conversation a request belongs to, however its requests interleave with others'."""

from tests.support.bodies import read
from wiretest.wires.reader import Reader

URL = "https://api.openai.com/v1/chat/completions"


def user(text):
    return {"role": "user", "content": text}


def ask(reader, *messages, reply):
    body = {"model": "gpt-4.1", "messages": messages}
    return read(URL, body, reader, {"choices": [{"index": 0, "message": reply}]}).conversation


def calling(id):
    call = {"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
    return {"role": "assistant", "tool_calls": [call]}


def answering(id):
    return calling(id), {"role": "tool", "tool_call_id": id, "content": "Fine."}


DONE = {"role": "assistant", "content": "Done."}


def test_runs_of_one_prompt_are_told_apart_by_the_calls_that_they_answer():
    reader, prompt = Reader(), user("Look.")
    assert [
        ask(reader, prompt, reply=calling("call_a")),
        ask(reader, prompt, reply=calling("call_b")),
        ask(reader, prompt, *answering("call_a"), reply=DONE),
        ask(reader, user("Write a title."), reply=DONE),
        ask(reader, prompt, *answering("call_b"), reply=DONE),
        ask(reader, prompt, *answering("call_a"), DONE, user("Thanks."), reply=DONE),
    ] == [0, 1, 0, 3, 1, 0]


def test_chats_with_no_calls_are_told_apart_by_their_text():
    reader = Reader()
    assert [
        ask(reader, user("One."), reply=DONE),
        ask(reader, user("Two."), reply=DONE),
        ask(reader, user("One."), DONE, user("More."), reply=DONE),
        ask(reader, user("Two."), DONE, user("More."), reply=DONE),
        ask(reader, user("One."), DONE, user("More."), DONE, user("Bye."), reply=DONE),
    ] == [0, 1, 0, 1, 0]
