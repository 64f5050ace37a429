"""Calls and results are found in any layout of a prompt, and missed when they are not there."""

import json

import pytest

from tests.rules.judging import encoded
from tests.stand_in.bridges import FORMAT, LAYOUTS, LISTED, Done, Layout, ask, run
from tests.support.pictures import PNG
from wiretest import Call, ProviderError, Session
from wiretest.rules.prompts import findings_at_end

PARIS, ROME, CLOCK = Call("get_weather", {"city": "Paris"}), Call("get_weather", {"city": "Rome"}), Call("clock")
every_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
NAMED = LAYOUTS["named results"]


def errors(layout, steps, results, fault):
    with pytest.raises(AssertionError), Session() as session:  # noqa: PT012
        session.script(*steps, "Done.")
        run(session, layout, results, fault)
    return {finding.rule for finding in session.findings if finding.severity == "error"}


def seen(session):
    return [(call.name, call.arguments, call.result and call.result.text) for call in session.tool_calls]


@every_layout
@pytest.mark.parametrize("window", [100, 1])
def test_each_result_pairs_with_its_call(layout, window):
    with Session() as session:
        session.script(PARIS, [ROME, CLOCK], PARIS, "Done.")
        run(session, layout, ["sunny in Paris", "rain", "12:30", "cloudy"], window=window)
        assert session.findings == []
    expected = [(PARIS, "sunny in Paris"), (ROME, "rain"), (CLOCK, "12:30"), (PARIS, "cloudy")]
    for (name, arguments, text), (call, result) in zip(seen(session), expected, strict=True):
        assert (name, arguments) == (call.name, call.arguments or {})
        assert text.endswith(result)
    assert len(session.exchanges[-1].tool_results) == (4 if window > 1 else 1)


@every_layout
def test_the_same_call_with_the_same_result_is_a_new_turn(layout):
    with Session() as session:
        session.script(PARIS, PARIS, PARIS, "Done.")
        run(session, layout, ["sunny"] * 3)
    assert [len(exchange.tool_results) for exchange in session.exchanges] == [0, 1, 2, 3]
    assert [call.result is not None for call in session.tool_calls] == [True] * 3


@every_layout
@pytest.mark.parametrize(
    "result",
    [
        "Sum\nResult: 5\nError: none\nlast line",
        '{"name": "Paris", "content": "warm"}',
        "Error: get_weather failed",
        json.dumps({"days": [{"high": 20}]}, indent=2),
        "<html>\n<p>Warm</p>\n</html>",
        "```sh\nls\n```",
        "[]",
        "200 OK\r\nWarm",
    ],
)
def test_a_result_that_looks_like_a_label_stays_whole(layout, result):
    with Session() as session:
        session.script(PARIS, "Done.")
        run(session, layout, [result])
        session.assert_survived("get_weather", text=result, arguments={"city": "Paris"})
        assert session.findings == []


@every_layout
@pytest.mark.parametrize("call", [PARIS, CLOCK], ids=["arguments", "none"])
def test_a_missing_result_fails(layout, call):
    assert errors(layout, [call], ["sunny"], "result") == {"call-without-result"}


@every_layout
@pytest.mark.parametrize("call", [PARIS, CLOCK], ids=["arguments", "none"])
def test_a_missing_call_fails_though_its_name_is_in_the_prompt(layout, call):
    assert "call-not-in-prompt" in errors(layout, [call], ["sunny in Paris"], "call")


@pytest.mark.parametrize("name", sorted(LAYOUTS.keys() - {"with a clock"}))
def test_a_missing_turn_fails(name):
    with pytest.raises(AssertionError, match="call-not-in-prompt"), Session() as session:  # noqa: PT012
        session.script(PARIS, "Done.")
        run(session, LAYOUTS[name], ["sunny"], "both")
    assert [(one.rule, one.exchange) for one in session.findings] == [("call-not-in-prompt", 1)]


@every_layout
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "backwards"])
@pytest.mark.parametrize("calls", [(PARIS, PARIS), (PARIS, ROME), (PARIS, CLOCK)], ids=["equal", "arguments", "tools"])
def test_runs_from_one_prompt_can_overlap(layout, calls, order):
    with Session() as session:
        session.script(*calls, *calls[::order], "Done.", "Done.")
        runs = [[], []]
        for round_, turns in [*((0, turns) for turns in runs), *((n, t) for n in (1, 2) for t in runs[::order])]:
            for call in ask(session, layout.prompt(turns)):
                turns.append([Done("", call.name, call.arguments, f"{call.arguments.get('city')} {round_}")])
    assert [*session.findings, *findings_at_end(session.exchanges, lambda rule: False, True)] == []
    for number, (_, arguments, text) in enumerate(seen(session)):
        assert text.endswith(f"{arguments.get('city')} {number // 2}")


@every_layout
def test_a_loss_among_parallel_calls_fails(layout):
    assert errors(layout, [[PARIS, CLOCK]], ["sunny", "noon"], "last result") == {"call-without-result"}
    assert errors(layout, [[PARIS, CLOCK]], ["sunny", "noon"], "last call") == {"call-dropped"}


@every_layout
def test_an_image_in_a_result_is_text(layout):
    assert errors(layout, [PARIS], [f"data:image/png;base64,{encoded(PNG)}"], "") == {"image-as-text"}


def test_a_call_and_its_result_on_one_line():
    for write in (
        lambda d: f"Result of {d.name}({d.text}): {d.result}",
        lambda d: f"{d.name}({d.text}) -> {d.result}",
        lambda d: json.dumps({**d.plain, "result": d.result}),
    ):
        with Session() as session:
            session.script(PARIS, [ROME, CLOCK], "Done.")
            run(
                session,
                Layout(lambda turn, write=write: "\n".join(map(write, turn)), lambda d: ""),
                ["sun", "rain", "noon"],
            )
        assert [text.split()[-1] for _, _, text in seen(session)] == ["sun", "rain", "noon"]


def test_a_nudge_is_no_result():
    layout = NAMED._replace(result=lambda done: "USER: Please continue.")
    assert errors(layout, [PARIS], ["sunny"], "") == {"call-without-result"}


def test_a_call_repeated_without_its_arguments_fails():
    layout = NAMED._replace(calls=lambda turn: f"ASSISTANT: [called {turn[0].name}]")
    assert errors(layout, [PARIS], ["sunny in Paris"], "") == {"arguments-changed"}


def test_the_words_around_a_call_are_no_result():
    reply = 'Let me look.\n{"tool_calls": [{"name": "clock"}]}\nThat should tell us.'
    with pytest.raises(AssertionError, match="the call has no result"), Session() as session:  # noqa: PT012
        session.script(reply, "Done.")
        ask(session, LISTED)
        ask(session, f"{LISTED}\nASSISTANT: {reply}")


def test_agents_that_take_turns_keep_their_own_results():
    prompts = {name: f"You are {name}.\n{NAMED.prompt([])}" for name in ("agent 1", "agent 2", "agent 3")}
    with Session() as session:
        session.script(PARIS, PARIS, PARIS, "Done.", "Done.")
        for prompt in prompts.values():
            ask(session, prompt)
        for name in ("agent 1", "agent 3"):
            ask(session, f"You are {name}.\n" + NAMED.prompt([[Done("", "get_weather", PARIS.arguments, name)]]))
    assert [text for _, _, text in seen(session)] == ["agent 1", None, "agent 3"]


def test_a_second_run_from_the_same_prompt_is_its_own():
    with Session() as session:
        session.script(PARIS, "Done.", PARIS, "Done.")
        run(session, NAMED, ["sunny"])
        run(session, NAMED, ["sunny"])
    assert [text for _, _, text in seen(session)] == ["sunny", "sunny"]


def test_a_later_question_keeps_the_history():
    with Session() as session:
        session.script(PARIS, "It is warm.", CLOCK, "Noon.")
        history = NAMED.prompt([[Done("", "get_weather", PARIS.arguments, "sunny")]])
        later = f"{history}ASSISTANT: It is warm.\nUSER: And the time?\n"
        for prompt in (NAMED.prompt([]), history, later, f"{later}ASSISTANT: clock()\nTOOL RESULT [clock]: noon\n"):
            ask(session, prompt)
    assert [text for _, _, text in seen(session)] == ["sunny", "noon"]


@pytest.mark.parametrize("name", ["tools last", "named results", "hermes", "json lines", "one json document"])
def test_history_from_before_the_run_is_read(name):
    with Session() as session:
        session.script(CLOCK)
        ask(session, LAYOUTS[name].prompt([[Done("call_0123456789", "get_weather", PARIS.arguments, "sunny")]]))
    assert seen(session) == [("get_weather", PARIS.arguments, "sunny"), ("clock", {}, None)]


def test_a_retry_after_a_name_that_was_never_offered_is_fine():
    with Session(allow=["tool-not-offered"]) as session:
        session.script(Call("launch"), "Done.")
        assert [call.name for call in ask(session, LISTED)] == ["launch"]
        ask(session, LISTED)


def test_a_resumed_conversation_needs_only_the_result():
    with Session() as session:
        session.script(PARIS, CLOCK, "Done.")
        ask(session, f"{LISTED}\n{FORMAT}", ["-p", "--session-id", "abc"])
        ask(session, "TOOL RESULT: sunny", ["-p", "--resume", "abc"])
        ask(session, "noon", ["-p", "--continue"])
    assert [text for _, _, text in seen(session)] == ["sunny", "noon"]


def test_a_react_tool_can_have_a_space_in_its_name():
    prompt = "> Web Search: Finds pages.\n\nAction: one of [Web Search, Mail]\nAction Input: text\nQuestion: Why?\n"
    with Session() as session:
        session.script(Call("Web Search", "warm cities"), "Done.")
        ask(session, prompt)
        ask(session, f"{prompt}Action: Web Search\nAction Input: warm cities\nObservation: Rome\nThought:")
    assert seen(session) == [("Web Search", "warm cities", "Rome")]
    assert [tool.name for tool in session.exchanges[0].prompt.tools] == ["Web Search"]


def test_examples_in_the_instructions_are_no_history():
    example = 'For example:\n{"name": "clock", "arguments": {}}\nObservation: noon\n'
    with Session() as session:
        session.script("Done.")
        ask(session, f"{example}\n{LISTED}\n\nUSER: Hello.")
    assert session.tool_calls == []


def test_a_retry_after_an_error_repeats_the_history():
    history = NAMED.prompt([[Done("", "get_weather", PARIS.arguments, "sunny")]])
    with Session() as session:
        session.script(PARIS, ProviderError(529), "Done.")
        for prompt in (NAMED.prompt([]), history, history):
            ask(session, prompt)
    assert seen(session) == [("get_weather", PARIS.arguments, "sunny")]
    assert [len(exchange.tool_results) for exchange in session.exchanges] == [0, 1, 1]


@pytest.mark.parametrize("argv", [["-p", "--input-format", "stream-json"], ["-p"]])
def test_an_image_block_is_an_image_only_in_json_input(argv):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded(PNG)}}
    with Session(allow=["image-as-text"]) as session:
        session.script(CLOCK, "Done.")
        for turns, media in (([], []), ([[Done("", "clock", {}, "noon")]], [image])):
            content = [{"type": "text", "text": NAMED.prompt(turns)}, *media]
            ask(session, json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n", argv)
    if "stream-json" in argv:
        session.assert_survived("clock", text="noon", image=PNG)
    else:
        with pytest.raises(AssertionError, match="reached the model as text"):
            session.assert_survived("clock", image=PNG)


@every_layout
def test_a_text_mode_pipe_on_windows_changes_nothing(layout):
    with Session() as session:
        session.script(PARIS, "Done.")
        for turns in ([], [[Done("", "get_weather", PARIS.arguments, "sunny\nand warm")]]):
            ask(session, layout.prompt(turns).replace("\n", "\r\n"))
    session.assert_survived("get_weather", text="sunny\nand warm")
