import socket
from contextlib import suppress

import anthropic as anthropic_sdk
import httpx2
import pytest

from tests.support.chat import ask, echo, said
from tests.support.loopback import NOWHERE
from tests.support.pictures import picture
from tests.support.project import AGENTS
from tests.support.sdks import Outcome, anthropic
from tests.support.server import Server
from wiretest import Call, ProviderError, Session, WiretestError
from wiretest.conversation.http import Response


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("wire", AGENTS)
def test_parallel_calls_over_several_rounds(wire, stream):
    tools = {name: Outcome(f"{name} is done", picture(name)) for name in ("first", "second", "third")}
    with Session() as session:
        session.script([Call("first", {"page": "é"}), Call("second")], Call("third"))
        session.script("All done.")
        assert AGENTS[wire].run(tools, stream=stream) == "All done."
    assert [(call.name, call.arguments) for call in session.tool_calls] == [
        ("first", {"page": "é"}),
        ("second", {}),
        ("third", {}),
    ]
    assert [len(exchange.tool_results) for exchange in session.exchanges] == [0, 2, 3]
    for name, outcome in tools.items():
        session.assert_survived(name, text=outcome.text, image=outcome.image, error=False)
    assert session.findings == []


def test_a_provider_error_is_retried_by_the_sdk_and_then_raised():
    with Session() as session:
        session.script(ProviderError(429), "Hello.", ProviderError(400, "Too long."))
        assert anthropic.run() == "Hello."
        with pytest.raises(anthropic_sdk.BadRequestError, match="Too long"):
            anthropic.run()


def test_a_call_that_lives_only_in_an_earlier_response_is_paired():
    @anthropic_sdk.beta_tool
    def screenshot(page: str) -> str:
        """Take a screenshot."""
        return f"{page} is fine"

    with Session() as session:
        session.script(Call("screenshot", {"page": "a"}), Call("screenshot", {"page": "b"}), "Done.")
        anthropic_sdk.Anthropic().beta.messages.tool_runner(
            model=anthropic.MODEL, max_tokens=99, tools=[screenshot], messages=[{"role": "user", "content": "Go."}]
        ).until_done()
    assert b'tool_use"' not in session.exchanges[2].request.body
    session.assert_survived("screenshot", text="b is fine", arguments={"page": "b"})
    assert [call.result.text for call in session.tool_calls] == ["a is fine", "b is fine"]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Call("screnshot"), "Done."], "never offered\n  sent  tools: screenshot"),
        ([Call("screenshot")], "no step left after 1"),
        (["Done.", "More."], "1 unused script step"),
    ],
)
def test_a_script_that_does_not_fit_fails(steps, message):
    with pytest.raises(AssertionError, match=message), Session() as session, suppress(Exception):  # noqa: PT012
        session.script(*steps)
        anthropic.run()


@pytest.mark.parametrize("step", [None, [], ["text"], {"name": "x"}, Call("x", ["a"]), Call("x", {"a": b""})])
def test_a_step_of_another_type_is_refused(step):
    with pytest.raises(TypeError, match=r"a script step is|the arguments of Call"):
        Session().script(step)


def test_side_endpoints_are_answered_without_a_step():
    with Session() as session:
        session.script()
        counted = anthropic_sdk.Anthropic().messages.count_tokens(model=anthropic.MODEL, messages=[])
    assert counted.input_tokens > 0


def test_other_outside_traffic_is_refused_by_name():
    with pytest.raises(AssertionError, match=r'passthrough=\["shop.invalid"\]'), Session() as session:  # noqa: PT012
        session.script()
        httpx2.get("https://shop.invalid/basket")
    with pytest.raises(AssertionError, match=r"shop\.invalid"), Session(), suppress(BaseException):
        socket.getaddrinfo("shop.invalid", 443)


def test_a_local_service_is_left_alone():
    with Server(lambda request: Response(200, {}, b"mine")) as server, Session() as session:
        assert httpx2.get(f"{server.url}/basket").text == "mine"
    assert session.exchanges == []


def test_passthrough_lets_one_port_through():
    with Server(echo) as gateway, Session(passthrough=gateway.url.removeprefix("http://")) as session:
        session.script("Scripted.")
        assert (said(ask(gateway.url)), said(ask(NOWHERE))) == ("Hello.", "Scripted.")


@pytest.mark.parametrize("options", [{"mode": "once"}, {"drift": "never"}, {"max_age": -1}])
def test_a_bad_option_is_named(options):
    with pytest.raises(WiretestError, match=next(iter(options))):
        Session(**options)
