"""Each real SDK on its WebSocket: scripted, replayed from a server that is then stopped, watched, and proxied."""

import pytest

import wiretest
from tests.support.loopback import NOWHERE
from tests.support.sockets import AGENTS, PNG, TEXT, WIRE_OF, provider
from wiretest import Call, Session

each_agent = pytest.mark.parametrize("name", AGENTS)
FAULTS = {"dropped": "image .* was lost", "stringified": "image reached the model as text"}
PLAIN = [name for name in AGENTS if name != "live"]


def run(name, url, session, fault=None):
    assert AGENTS[name](url, fault) == "Done."
    assert [exchange.wire for exchange in session.exchanges] == [WIRE_OF[name.split("-")[0]]] * 2
    session.assert_survived("screenshot", text=TEXT, image=PNG)


@each_agent
def test_a_script_passes_sound_code_and_fails_each_loss(name):
    with Session() as session:
        session.script(Call("screenshot"), "Done.")
        run(name, NOWHERE, session)
    assert session.findings == []
    for fault, message in FAULTS.items():
        with pytest.raises(AssertionError, match=message), Session() as session:  # noqa: PT012
            session.script(Call("screenshot"), "Done.")
            run(name, NOWHERE, session, fault)


@each_agent
def test_a_recording_replays_and_fails_each_loss_unasked(name, path):
    with provider(secure=name == "live") as url, Session(path, mode="record") as session:
        run(name, url, session)
    with Session(path) as session:
        run(name, url, session)
    wiretest.load(path).assert_survived("screenshot", text=TEXT, image=PNG)
    assert [file.read_bytes() for file in (path.parent / "_media").glob("*.png")] == [PNG]
    for fault in FAULTS:
        with pytest.raises(AssertionError, match=r"(?i)loss|lost|as text"), Session(path, drift="report"):
            AGENTS[name](url, fault)


@each_agent
def test_watching_judges_and_answers_nothing(name):
    with provider(secure=name == "live") as url:
        with Session(mode="watch") as session:
            run(name, url, session)
        with pytest.raises(AssertionError, match=FAULTS["stringified"]), Session(mode="watch"):
            AGENTS[name](url, "stringified")


@pytest.mark.parametrize("name", PLAIN)
def test_the_proxy_scripts_records_and_replays(name, path):
    with Session() as session:
        session.script(Call("screenshot"), "Done.")
        run(name, session.serve().url, session)
    with provider() as url, Session(path, mode="record") as session:
        run(name, session.serve(upstreams={"openai": url}).url, session)
    with Session(path) as session:
        run(name, session.serve().url, session)
