"""Each step goes to the request that it fits."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import pytest

from tests.support.chat import ask, said
from tests.support.loopback import NOWHERE
from tests.support.project import AGENTS
from tests.support.sdks import PROMPT, Outcome, openai_chat
from tests.support.sdks.loop import chat_tools
from wiretest import Call, ProviderError, Session
from wiretest.session.script.stock import STOCK_TEXT


class Meanwhile(dict):
    """Tools for an agent, which does something else while it looks one up."""

    def __init__(self, names, action):
        super().__init__(dict.fromkeys(names, Outcome("Seen.")))
        self.action, self.heard = action, []

    def __getitem__(self, name):
        self.heard.append(self.action())
        return super().__getitem__(name)


def title():
    return said(ask(NOWHERE, "Give a title to: Check the checkout page."))


@pytest.mark.parametrize("wire", AGENTS)
def test_requests_with_no_tools_get_a_stock_answer_before_amid_and_after(wire):
    tools = Meanwhile(["look"], title)
    with Session() as session:
        # An error waits too. Gemini's SDK would not retry it.
        session.script(*[ProviderError(429)] * (wire != "gemini"), Call("look"), "Done.")
        assert (title(), AGENTS[wire].run(tools), title()) == (STOCK_TEXT, "Done.", STOCK_TEXT)
    assert set(tools.heard) == {STOCK_TEXT}
    session.assert_survived("look", text="Seen.")


def test_a_question_that_is_added_to_the_same_history_is_no_answer():
    messages = [{"role": "user", "content": text} for text in (PROMPT, "Give the above a title.")]
    tools = Meanwhile(["look"], lambda: said(ask(NOWHERE, messages=messages, model=openai_chat.MODEL)))
    with Session() as session:
        session.script(Call("look"), "Done.")
        assert (openai_chat.run(tools), set(tools.heard)) == ("Done.", {STOCK_TEXT})


def test_side_requests_leave_the_ids_as_they_are():
    def ids(first):
        with Session() as session:
            session.script(Call("screenshot"), "Done.")
            first(), openai_chat.run()
        return [call.id for call in session.tool_calls]

    assert ids(title) == ids(str)


@pytest.mark.parametrize("its_tools", [["remember"], ["look"]])
def test_side_answers_a_sub_agent_that_has_tools(its_tools):
    tools = Meanwhile(["look"], lambda: said(ask(NOWHERE, "Note what matters.", tools=chat_tools(its_tools))))
    with Session() as session:
        session.script(Call("look"), Call("look"), "Done.", side="Nothing to note.")
        assert openai_chat.run(tools) == "Done."
    assert set(tools.heard) == {"Nothing to note."}


def test_without_side_such_a_request_fails_and_takes_no_step():
    tools = Meanwhile(["look"], lambda: ask(NOWHERE, "Note what matters.", tools=chat_tools(["remember"])).status_code)
    message = r"(?s)for the request that answers request 1.*`side=`"
    with pytest.raises(AssertionError, match=message), Session() as session:  # noqa: PT012
        session.script(Call("look"), "Done.")
        answer = openai_chat.run(tools)
    assert (answer, set(tools.heard)) == ("Done.", {400})


def test_side_keeps_a_title_between_turns_from_the_next_turns_text():
    with Session() as session:
        session.script(Call("screenshot"), "First.", "Second.", side="A title")
        assert (openai_chat.run(), title(), openai_chat.run(prompt="Again.")) == ("First.", "A title", "Second.")


def test_calls_for_structured_output_need_no_answer():
    with Session() as session:
        session.script(Call("extract"), Call("extract"), "Plain.")
        ask(NOWHERE, "One.", tools=chat_tools(["extract"]))
        ask(NOWHERE, "Two.", tools=chat_tools(["extract"]), tool_choice="required")
        assert title() == "Plain."


@pytest.mark.parametrize("wire", AGENTS)
def test_when_gives_concurrent_conversations_their_own_steps(wire):
    fruits = ["apples", "apples and pears", "plums", "figs"]
    with Session() as session, ThreadPoolExecutor(4) as pool:
        for fruit in fruits:
            session.script(Call("screenshot", {"page": fruit}), f"No {fruit}.", when=fruit)
        answers = pool.map(lambda fruit: AGENTS[wire].run(prompt=f"Count the {fruit}."), fruits[::-1])
        assert list(answers) == [f"No {fruit}." for fruit in fruits[::-1]]


def test_when_follows_a_stateful_conversation_and_reads_instructions():
    with Session() as session:
        session.script("Bonjour.", "Encore.", when="French")
        session.script("Hello.")
        create = openai.OpenAI().responses.create
        first = create(model="gpt-4.1", instructions="Speak French.", input="Hi.")
        assert create(model="gpt-4.1", input="Hi.").output_text == "Hello."
        assert create(model="gpt-4.1", input="More.", previous_response_id=first.id).output_text == "Encore."


def test_a_parent_that_names_its_sub_agents_tasks_keeps_its_own_steps():
    with Session() as session:
        session.script("Parent.")
        session.script("Apples.", when="apples")
        session.script("Pears.", when="pears")
        answers = [said(ask(NOWHERE, text)) for text in ("Count apples and pears.", "Count pears.", "Count apples.")]
    assert answers == ["Parent.", "Pears.", "Apples."]


def test_a_when_that_no_prompt_holds_is_named():
    with pytest.raises(AssertionError, match="no prompt held 'plums'"), Session() as session:  # noqa: PT012
        session.script("Plums.", when="plums")
        title()


@pytest.mark.parametrize(
    "offered", ["mcp__shop__screenshot", "shop_screenshot", "mcp_shop_screenshot", "shop-screenshot"]
)
def test_a_call_finds_its_tool_under_a_prefix_and_assertions_know_either_name(offered):
    with Session() as session:
        session.script(Call("screenshot"), "Done.")
        openai_chat.run({offered: Outcome("Seen."), "screenshots": Outcome()})
    for name in ("screenshot", offered):
        session.assert_survived(name, text="Seen.")
        session.assert_reported([name])
    with pytest.raises(AssertionError, match="no call has that name"):
        session.assert_survived("shot", text="Seen.")


def test_an_ambiguous_prefix_is_refused_and_an_exact_name_wins():
    tools = {"a__look": Outcome(), "b__look": Outcome()}
    with pytest.raises(AssertionError, match="several names\n  sent  tools: a__look, b__look"), Session() as session:  # noqa: PT012
        session.script(Call("look"))
        with suppress(openai.BadRequestError):
            openai_chat.run(tools)
    with Session() as session:
        session.script(Call("look"), "Done.")
        openai_chat.run(tools | {"look": Outcome("Mine.")})
    assert [call.name for call in session.tool_calls] == ["look"]


@pytest.mark.parametrize("side", [None, "Aside."])
@pytest.mark.parametrize("asserts", [False, True])
def test_a_bridge_that_never_offers_the_tool_is_told_so_whatever_fails_first(side, asserts):
    with pytest.raises(AssertionError) as raised, Session() as session:  # noqa: PT012
        session.script(Call("screenshot"), "Done.", side=side)
        title()
        assert not asserts
    shown = "\n".join([str(raised.value), *getattr(raised.value, "__notes__", ())])
    assert "screenshot (openai-chat, request 1): the script calls a tool that was never offered" in shown


def test_a_client_that_asks_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr("wiretest.session.script.player._MOST_SIDE_REQUESTS", 3)
    with pytest.raises(AssertionError, match="over 3 requests fit no step"), Session() as session:  # noqa: PT012
        session.script()
        while ask(NOWHERE).is_success:
            pass


def test_the_summary_counts_side_requests_and_names_an_idle_quirk(project):
    project.write("""
        def test_it(wiretest):
            wiretest.script(SHOT, "Done.", quirks=["no-index", "split-bytes"])
            run({}), run(), run({}, prompt="Name it.")
    """)
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["`no-index` changed no reply*: 1 test", "2 side requests in 1 test fit no step*"])
    result.stdout.no_fnmatch_line("`split-bytes`*")
