"""The public API as users call it. mypy checks this file, and nothing runs it.

Strict mode reports an ignore that is not needed, so each one below asserts that the mistake is caught.
"""

import re
from pathlib import Path
from typing import assert_type

from wiretest import (
    Call,
    Exchange,
    Finding,
    FixtureSession,
    Output,
    ProviderError,
    Scenario,
    Server,
    Session,
    StandIn,
    ToolCall,
    Traffic,
    load,
)


def use_a_session() -> None:
    with Session(Path("c.json"), "record", allow=["image-as-text"], ignore=re.compile("id"), max_age=30) as session:
        assert_type(session, Session)
        session.script(Call("shot", {"page": "cart"}), [Call("a"), Call("b")], ProviderError(429), "Done.")
        with session.serve(upstreams={"openai": "http://127.0.0.1:8000/v1"}) as server:
            assert_type(server, Server)
            assert_type(server.env, dict[str, str])
        assert_type(session.cli("my-model", reads="--in", stdin_wait=0.5), StandIn)
    assert_type(session.exchanges, list[Exchange])
    assert_type(session.tool_calls, list[ToolCall])
    assert_type(session.findings, list[Finding])
    assert_type(load("c.json"), Traffic)
    load("c.json").assert_cache_stable()


async def use_a_session_in_a_task() -> None:
    async with Session() as session:
        assert_type(session, Session)


def use_the_fixture(wiretest: FixtureSession) -> None:
    @wiretest.spy(name="shot")
    def screenshot(page: str) -> bytes:
        return page.encode()

    assert_type(screenshot("cart"), bytes)
    wiretest.assert_survived("shot", text="timed out", image=b"", error=True, call=0)
    wiretest.assert_snapshot("shot")


def use_a_scenario(wiretest_scenario: Scenario) -> None:
    output = wiretest_scenario.call("shot", {"page": wiretest_scenario.turns[0].prompt})
    assert_type(output, Output)
    assert_type(output.images[0].data_url, str)
    assert_type(wiretest_scenario.functions(lambda output: output.text)[0].name, str)


def make_mistakes(session: Session, wiretest: FixtureSession, output: Output) -> None:
    Session(alow=["image-as-text"])  # type: ignore[call-arg]
    Session(mode="recrod")  # type: ignore[arg-type]
    Session(max_age="30")  # type: ignore[arg-type]
    session.serve(upstream={})  # type: ignore[call-arg]
    session.cli("my-model", read="--in")  # type: ignore[call-arg]
    session.script(429)  # type: ignore[arg-type]
    session.assert_snapshot()  # type: ignore[attr-defined]
    wiretest.assert_survived("shot", imgae=b"")  # type: ignore[call-arg]
    print(output.image)  # type: ignore[attr-defined]
